package ring

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("the phases of a shard", func() {
	var r *Router
	it := func(text string, body func()) {
		bubble.It(text, func() {
			r = scripted(alwaysOK)
			defer r.Close()
			r.absences["c"].cleaning = true // so that none is started
			body()
		})
	}
	beats := func(name string, alive bool, n int) {
		r.cfg.Heartbeat = func(context.Context, shard.Member) bool { return alive }
		for range n {
			r.beat(ctx, r.byName[name])
		}
	}
	// polled lets time pass, has a's ledger read, and returns the phase of c.
	polled := func(after time.Duration, entries map[string]ledgerEntry) phase {
		bubble.Pass(after)
		r.update(func() { r.servers[r.byName["a"]].report = ledgerReport{entries, time.Now()} })
		return r.absences["c"].phase
	}
	down := map[string]ledgerEntry{"c": {down: true}}
	listed := map[string]ledgerEntry{"c": {}}
	takeOut := func() {
		polled(0, down)
		Expect(polled(r.settleTime(), down)).To(Equal(outOfService))
	}

	it("begin to change only after missed heartbeats in a row", func() {
		beats("c", false, missesForDown-1)
		beats("c", true, 1)
		beats("c", false, missesForDown-1)
		Expect(polled(0, nil)).To(Equal(inService))
		beats("c", false, 1)
		Expect(polled(0, nil)).To(Equal(leaving))
	})

	it("go no further than leaving until a ledger has it", func() {
		beats("c", false, missesForDown)
		Expect(polled(time.Hour, nil)).To(Equal(leaving))
		beats("c", true, 1)
		Expect(polled(0, nil)).To(Equal(inService))
	})

	it("follow another process's report, once all have had time to see it", func() {
		Expect(polled(0, down)).To(Equal(leaving))
		Expect(polled(r.settleTime()-1, down)).To(Equal(leaving))
		Expect(polled(1, down)).To(Equal(outOfService))
		Expect(r.view.Load().out).To(Equal([]string{"c"}))
	})

	it("do not go by a report that is old", func() {
		takeOut()
		bubble.Pass(r.reportLife())
		r.update(func() {})
		Expect(r.absences["c"].phase).To(Equal(returning))
	})

	it("end in service only when the ledger has let it go", func() {
		takeOut()
		Expect(polled(0, listed)).To(Equal(returning))
		Expect(polled(time.Hour, listed)).To(Equal(returning))
		Expect(polled(1, nil)).To(Equal(inService))
		Expect(r.Len()).To(Equal(3))
	})

	it("wait out the return also if the entry is gone at once", func() {
		takeOut()
		Expect(polled(0, nil)).To(Equal(returning))
		Expect(polled(r.settleTime()-1, nil)).To(Equal(returning))
		Expect(polled(1, nil)).To(Equal(inService))
	})

	it("wait to hear from every holder of a ledger", func() {
		takeOut()
		polled(0, map[string]ledgerEntry{"c": {holders: []string{"b"}}})
		Expect(polled(time.Hour, nil)).To(Equal(returning))
		r.servers[r.byName["b"]].report.began = time.Now()
		Expect(polled(0, nil)).To(Equal(inService))
	})

	it("keep it out while a holder is down", func() {
		takeOut()
		beats("a", false, missesForDown)
		Expect(polled(time.Hour, listed)).To(Equal(outOfService))
		r.SetAddrs(map[string]string{"b": "b:1", "c": "c:1"})
		Expect(r.absences["c"].phase).To(Equal(returning))
	})

	it("start again if it fails while it returns", func() {
		takeOut()
		Expect(polled(0, listed)).To(Equal(returning))
		Expect(polled(time.Hour, down)).To(Equal(leaving))
	})

	it("ignore a poll that began before it was cleaned", func() {
		r.absences["c"].cleaned = time.Now().Add(1)
		Expect(polled(0, down)).To(Equal(inService))
	})
})
