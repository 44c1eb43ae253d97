package cache_test

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a Fetch", func() {
	simulate("asks for each key's expiry first, and leaves its reply for later reads", func(r *rig) {
		Expect(r.has("a", "b")).To(BeFalse())
		reply := r.load("a", "b")
		Expect(reply).To(Equal("*2\r\n" + bulk("a") + bulk("b")))
		Expect(r.commands()).To(Equal([]string{"info commandstats", "pttl a", "pttl b", "mget a b"}))

		id, _ := idOf([]string{"a", "b"})
		stored, _ := r.Get(id)
		Expect(stored).To(BeEquivalentTo(reply))
		Expect(r.store.Stats()).To(And(HaveField("Hits", uint64(1)), HaveField("Misses", uint64(1)), HaveField("Entries", int64(1))))
	})

	simulate("answers only its own command", func(r *rig) {
		r.load("a")
		_, hit := r.Get(cache.ID{Command: "strlen", Rest: "a"})
		Expect(hit).To(BeFalse())
	})

	simulate("is shared by the callers that miss while it is under way", func(r *rig) {
		r.stall()
		first := r.begin("a")
		second, own := ask(r.Session, "a")
		Expect(second).To(BeIdenticalTo(first))
		Expect(own).To(BeFalse())
		Expect(first.Done()).NotTo(BeClosed())
		Expect(r.has("a")).To(BeFalse())

		r.resume()
		Expect(replyOf(first)).To(Equal(bulk("a")))
		Expect(r.count("get a")).To(Equal(1))
	})

	simulate("is not sent for a reply that was stored since the caller looked", func(r *rig) {
		r.load("a")
		late, own := ask(r.Session, "a")
		Expect(own).To(BeFalse())
		Expect(replyOf(late)).To(Equal(bulk("a")))
		Expect(r.count("get a")).To(Equal(1))
	})

	simulate("gets its own reply among several", func(r *rig) {
		r.stall()
		a, b := r.begin("a"), r.begin("b")
		r.deliver(len(noExpiry))
		Expect(a.Begun()).To(BeTrue())
		Expect(b.Begun()).To(BeFalse())
		r.resume()
		Expect(replyOf(a)).To(Equal(bulk("a")))
		Expect(replyOf(b)).To(Equal(bulk("b")))
	})

	simulate("passes on an error reply, and does not store it", func(r *rig) {
		for _, reply := range []string{"-WRONGTYPE no\r\n", "!6\r\nERR no\r\n"} {
			r.answer("get a", reply)
			Expect(r.load("a")).To(Equal(reply))
			Expect(r.has("a")).To(BeFalse())
		}
	})
})

var _ = Describe("an entry's life", func() {
	const absent = ":-2\r\n"

	simulate("ends with its first key to expire, counted from the request", func(r *rig) {
		r.answer("pttl a", ":900\r\n")
		r.answer("pttl b", ":500\r\n")
		r.stall()
		r.begin("a", "b", "c")
		bubble.Pass(200 * time.Millisecond)
		r.resume()
		r.expectToLast(300*time.Millisecond, "a", "b", "c")

		r.load("a", "b", "c")
		Expect(r.store.Stats().Entries).To(BeEquivalentTo(1), "the new entry replaces the expired one")
	})

	DescribeTable("is limited",
		func(pttl string, maxAge, absentFor, want time.Duration) {
			withRig(cache.NewStore(roomy, maxAge), cache.SessionConfig{AbsentFor: absentFor}, func(r *rig) {
				r.answer("pttl a", pttl)
				r.load("a")
				r.expectToLast(want, "a")
			})
		},
		Entry("by MaxAge", noExpiry, time.Minute, time.Second, time.Minute),
		Entry("by MaxAge before the key's expiry", ":90000\r\n", time.Minute, time.Second, time.Minute),
		Entry("by the key's expiry before MaxAge", ":2000\r\n", time.Minute, time.Second, 2*time.Second),
		Entry("by AbsentFor if the key does not exist", absent, time.Minute, time.Second, time.Second),
		Entry("by MaxAge before AbsentFor", absent, time.Second, time.Minute, time.Second),
	)

	DescribeTable("is not limited",
		func(pttl string, maxAge time.Duration) {
			withRig(cache.NewStore(roomy, maxAge), cache.SessionConfig{}, func(r *rig) {
				r.answer("pttl a", pttl)
				r.load("a")
				bubble.Pass(10 * time.Minute)
				Expect(r.has("a")).To(BeTrue())
			})
		},
		Entry("for a key without expiry", noExpiry, time.Duration(0)),
		Entry("for an absent key, without AbsentFor", absent, time.Duration(0)),
		Entry("by an expiry too far away for a Duration", ":9223372036854775807\r\n", time.Duration(0)),
		Entry("by the largest MaxAge", noExpiry, time.Duration(math.MaxInt64)),
	)

	simulate("does not begin if the server withholds the expiry", func(r *rig) {
		r.answer("pttl a", "-NOPERM no\r\n")
		Expect(r.load("a")).To(Equal(bulk("a")))
		Expect(r.has("a")).To(BeFalse())
	})
})
