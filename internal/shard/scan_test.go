package shard

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/recent"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a scan's cursor", func() {
	It("comes back as it was packed, and needs a ticket only if it is wide", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		var tickets scanTickets
		cursors := []uint64{0, 1<<cursorBits - 1, 1 << cursorBits, math.MaxUint64}
		for range 2000 {
			cursors = append(cursors, random.Uint64()>>random.IntN(64))
		}
		for _, cursor := range cursors {
			c := scanCursor{digest: random.Uint64N(1 << digestBits), master: random.Uint64N(1 << masterBits), cursor: cursor}
			packed := tickets.pack(c)
			back, ok := tickets.unpack(packed)
			Expect(ok).To(BeTrue())
			Expect(back).To(Equal(c))
			_, worksElsewhere := new(scanTickets).unpack(packed)
			Expect(worksElsewhere).To(Equal(cursor < 1<<cursorBits))
		}
	})

	It("is forgotten after many later tickets", func() {
		var tickets scanTickets
		wide := scanCursor{cursor: math.MaxUint64}
		first := tickets.pack(wide)
		for range 2 * recent.Remembered {
			tickets.pack(wide)
		}
		_, ok := tickets.unpack(first)
		Expect(ok).To(BeFalse())
	})
})

var _ = Describe("a scan", func() {
	const wide = "18446744073709551615"
	page := func(next, key string) fakemember.Outcome {
		return fakemember.Reply(fakemember.Array("+"+next+"\r\n", fakemember.Bulks(key)))
	}
	pages := map[string]fakemember.Outcome{
		"a scan 0 count 1":            page("5", "a1"),
		"a scan 5 count 1":            page("0", "a2"),
		"b scan 0 count 1":            page(wide, "b1"),
		"b scan " + wide + " count 1": page("0", "b2"),
	}
	script := func(addr, line string) fakemember.Outcome { return pages[addr+" "+line] }

	var k *byInitial
	BeforeEach(func() { k = newKeyspace(script) })

	// walk returns the cursor and the keys after n pages.
	walk := func(n int) (cursor string, keys []any) {
		cursor = "0"
		for range n {
			val, err := k.do("scan " + cursor + " count 1")
			Expect(err).NotTo(HaveOccurred())
			reply := val.([]any)
			cursor = reply[0].(string)
			keys = append(keys, reply[1].([]any)...)
		}
		return cursor, keys
	}

	It("walks the masters in turn", func() {
		cursor, keys := walk(4)
		Expect(keys).To(HaveExactElements("a1", "a2", "b1", "b2"))
		Expect(cursor).To(Equal("0"))
	})

	It("begins at any spelling of 0 that a server takes", func() {
		for _, zero := range []string{"+0", "-0", "00"} {
			next, _ := walk(1)
			Expect(k.do("scan " + zero + " count 1")).To(HaveExactElements(next, ConsistOf("a1")))
		}
		Expect(parseCursor(" 0")).To(BeZero())
	})

	It("goes on in another client, unless its cursor is a ticket", func() {
		plain, _ := walk(1)
		ticket, _ := walk(3)
		other := newKeyspace(script)
		Expect(other.do("scan " + plain + " count 1")).To(ContainElement(ConsistOf("a2")))
		Expect(other.do("scan " + ticket + " count 1")).Error().To(MatchError(errScanTicket))
	})

	It("fails once the keys are divided differently", func() {
		cursor, _ := walk(1)
		k.digest++
		Expect(k.do("scan " + cursor + " count 1")).Error().To(MatchError(errScanMoved))
	})

	It("fails if its master is gone", func() {
		cursor, _ := walk(2)
		k.masters = k.masters[:1]
		Expect(k.do("scan " + cursor + " count 1")).Error().To(MatchError(errScanMoved))
	})

	It("fails if the keys move during its last page", func() {
		k = newKeyspace(func(string, string) fakemember.Outcome {
			k.digest++
			return page("0", "a1")
		})
		k.masters = k.masters[:1]
		Expect(k.do("scan 0")).Error().To(MatchError(errScanMoved))
	})

	It("refuses more masters than a cursor can name", func() {
		k.masters = slices.Repeat(k.masters[:1], 1<<masterBits+1)
		Expect(k.do("scan 0")).Error().To(MatchError(ContainSubstring("at most 1024 masters")))
	})
})
