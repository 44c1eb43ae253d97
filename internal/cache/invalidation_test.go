package cache_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
)

var _ = Describe("an invalidation", func() {
	simulate("removes every read of its keys, and no other", func(r *rig) {
		r.load("a")
		r.load("a", "b")
		r.load("b")
		r.load("c")
		r.invalidate("unknown", "a", "c")
		Expect(r.has("a")).To(BeFalse())
		Expect(r.has("a", "b")).To(BeFalse())
		Expect(r.has("c")).To(BeFalse())
		Expect(r.has("b")).To(BeTrue())
		Expect(r.store.Stats()).To(And(HaveField("Invalidations", uint64(3)), HaveField("Entries", int64(1))))
	})

	simulate("after a flush removes all that came from that server", func(r *rig) {
		other := startRig(r.store, cache.SessionConfig{})
		defer other.Close(errStopped)
		r.load("a")
		Expect(other.has("a")).To(BeFalse(), "entries belong to one Session")
		other.load("a")

		r.announceFlush()
		Expect(r.has("a")).To(BeFalse())
		Expect(other.has("a")).To(BeTrue())
		Expect(r.Ended()).To(BeFalse())
	})

	simulate("is not made of another kind of push", func(r *rig) {
		r.load("a")
		r.send(">3\r\n" + bulk("message") + bulk("a") + bulk("text"))
		Expect(r.has("a")).To(BeTrue())
		Expect(r.load("b")).To(Equal(bulk("b")))
	})

	simulate("spares a Fetch that the server has not begun to answer, which is newer", func(r *rig) {
		r.stall()
		r.begin("a")
		r.invalidate("a")
		r.resume()
		Expect(r.has("a")).To(BeTrue())
	})

	simulate("keeps out a Fetch that the server has begun to answer", func(r *rig) {
		r.stall()
		f := r.begin("a")
		r.deliver(len(noExpiry))
		r.invalidate("a")
		r.resume()
		Expect(replyOf(f)).To(Equal(bulk("a")))
		Expect(r.has("a")).To(BeFalse())
	})

	simulate("from another server keeps out a Fetch, since the two have no order", func(r *rig) {
		other := startRig(r.store, cache.SessionConfig{})
		defer other.Close(errStopped)
		r.stall()
		r.begin("a")
		other.invalidate("a")
		r.resume()
		Expect(r.has("a")).To(BeFalse())
	})
})

var _ = Describe("the client's own write", func() {
	a := []string{"a"}

	simulate("removes the reads of its keys, and keeps them out until it ends", func(r *rig) {
		r.load("a", "b")
		r.load("b")
		r.store.BeginWrite(a, false)
		Expect(r.has("a", "b")).To(BeFalse())
		Expect(r.bypasses("a", "b")).To(BeTrue())
		Expect(r.has("b")).To(BeTrue())
		Expect(r.bypasses("c")).To(BeFalse())

		r.store.EndWrite(a, false)
		r.load("a", "b")
		Expect(r.has("a", "b")).To(BeTrue())
	})

	DescribeTableSubtree("of", func(keys []string, all bool) {
		simulate("keeps reads out until the last of several has ended", func(r *rig) {
			r.load("a")
			r.store.BeginWrite(keys, all)
			r.store.BeginWrite(keys, all)
			r.store.EndWrite(keys, all)
			Expect(r.has("a")).To(BeFalse())
			Expect(r.bypasses("a")).To(BeTrue())
			r.store.EndWrite(keys, all)
			Expect(r.bypasses("a")).To(BeFalse())
		})

		simulate("keeps an earlier Fetch from later readers", func(r *rig) {
			r.answer("get a", bulk("old"))
			r.stall()
			early := r.begin("a")
			r.store.BeginWrite(keys, all)
			r.answer("get a", bulk("new"))
			r.store.EndWrite(keys, all)
			late := r.begin("a")

			r.deliver(len(noExpiry + bulk("old")))
			Expect(replyOf(early)).To(Equal(bulk("old")))
			Expect(r.has("a")).To(BeFalse())
			r.resume()
			Expect(replyOf(late)).To(Equal(bulk("new")))
			Expect(r.has("a")).To(BeTrue())
		})
	},
		Entry("a key", a, false),
		Entry("any key", nil, true),
	)
})
