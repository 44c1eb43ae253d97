package cache_test

import (
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a Store", func() {
	const budget = 64 << 10

	withBudget := func(text string, body func(*rig)) {
		It(text, Offset(1), func() { withRig(cache.NewStore(budget, 0), cache.SessionConfig{}, body) })
	}
	key := func(i int) string { return "key:" + strconv.Itoa(i) }

	withBudget("stays within its budget, and counts what it evicts", func(r *rig) {
		const reads = 300
		for i := range reads {
			r.answer("get "+key(i), bulk(strings.Repeat("x", 4*i)))
			r.load(key(i))
			Expect(r.store.Stats().Bytes).To(BeNumerically("<=", budget))
		}
		stats := r.store.Stats()
		Expect(stats.Bytes).To(BeNumerically(">", budget*3/4))
		Expect(stats.Evictions).To(BeEquivalentTo(reads - stats.Entries))
		Expect(stats.Invalidations).To(BeZero())
		Expect(r.has(key(0))).To(BeFalse())
		Expect(r.has(key(reads - 1))).To(BeTrue())
	})

	withBudget("keeps an entry that was used through a pass over cold keys", func(r *rig) {
		r.load("hot")
		r.load("cold")
		Expect(r.has("hot")).To(BeTrue())
		for i := range 600 {
			r.load(key(i))
		}
		Expect(r.has("hot")).To(BeTrue())
		Expect(r.has("cold")).To(BeFalse())
	})

	withBudget("sends a read past the cache for a minute, if its reply takes over an eighth of the budget", func(r *rig) {
		large := bulk(strings.Repeat("x", budget/8))
		r.load("small")
		r.answer("get large", large)
		Expect(r.load("large")).To(Equal(large))
		Expect(r.has("large")).To(BeFalse())
		Expect(r.has("small")).To(BeTrue())

		bubble.Pass(time.Minute - time.Nanosecond)
		Expect(r.bypasses("large")).To(BeTrue())
		bubble.Pass(time.Nanosecond)
		Expect(r.bypasses("large")).To(BeFalse())
	})

	simulate("finds its entries as it grows and shrinks", func(r *rig) {
		const entries, survivors = 400, 5
		for i := range entries {
			r.load(key(i))
		}
		full := r.store.Stats().Bytes
		for i := survivors; i < entries; i++ {
			Expect(r.has(key(i))).To(BeTrue())
			r.invalidate(key(i))
		}
		Expect(r.store.Stats().Bytes).To(BeNumerically("<", full/20))
		for i := range survivors {
			Expect(r.has(key(i))).To(BeTrue())
			r.invalidate(key(i))
			Expect(r.has(key(i))).To(BeFalse())
		}
	})

	simulate("is emptied by Clear, of replies that are on their way too", func(r *rig) {
		r.load("a")
		r.stall()
		f := r.begin("b")
		r.store.Clear()
		r.resume()
		Expect(replyOf(f)).To(Equal(bulk("b")))
		Expect(r.has("a")).To(BeFalse())
		Expect(r.has("b")).To(BeFalse())
		Expect(r.store.Stats()).To(And(HaveField("Entries", BeZero()), HaveField("Bytes", BeZero())))
	})
})
