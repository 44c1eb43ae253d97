package sentinel

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/pubsub"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = DescribeTable("masterIn",
	func(payload, want string) {
		addr, ok := masterIn(payload, "main")
		Expect(addr).To(Equal(want))
		Expect(ok).To(Equal(want != ""))
	},
	Entry(nil, "master main 10.0.0.1 6379", "10.0.0.1:6379"),
	Entry(nil, "master main ::1 6379 #quorum 2/2", "[::1]:6379"),
	Entry(nil, "slave 10.0.0.2:6380 10.0.0.2 6380 @ main 10.0.0.1 6379", "10.0.0.1:6379"),
	Entry(nil, "master other main 6379", ""),
	Entry(nil, "slave main 10.0.0.2 6380 @ other 10.0.0.1 6379", ""),
	Entry(nil, "master main 10.0.0.1", ""),
	Entry(nil, "slave x @", ""),
	Entry(nil, "", ""),
)

var _ = Describe("the write hold", func() {
	announce := func(w *watcher, channel, host string) {
		w.noteFailover(&pubsub.Message{Channel: channel, Payload: "master main " + host + " 1"})
	}
	isHeld := func(g *group) bool { return g.hold.released.Load() != nil }
	wait := func(ctx context.Context, g *group, line string) (time.Duration, error) {
		began := time.Now()
		err := g.hold.wait(ctx, fakemember.One(line))
		return time.Since(began), err
	}

	groupIt("lets reads pass, and keeps writes and WATCH up to the limit", func(g *group, w []*watcher) {
		Expect(wait(ctx, g, "incr k")).To(BeZero())
		announce(w[0], "+try-failover", "old")
		Expect(wait(ctx, g, "get k")).To(BeZero())
		for _, line := range []string{"incr k", "watch k"} {
			took, err := wait(ctx, g, line)
			Expect(took).To(Equal(holdLimit))
			Expect(err).To(And(Satisfy(fault.IsTimeout), Satisfy(fault.IsShed)))
		}
	})

	groupIt("ends only after the client has moved", func(g *group, w []*watcher) {
		announce(w[0], "+try-failover", "old")
		var heldWhileMoving atomic.Bool
		g.updated = func() { heldWhileMoving.Store(isHeld(g)) }
		time.AfterFunc(time.Second, func() { g.report(w[1], says("s2", "new:1", 2), nil) })
		Expect(wait(ctx, g, "incr k")).To(Equal(time.Second))
		Expect(heldWhileMoving.Load()).To(BeTrue())
		Expect(g.servers().master).To(Equal("new:1"))
	})

	groupIt("ends with the report that follows an abort", func(g *group, w []*watcher) {
		announce(w[0], "+try-failover", "old")
		announce(w[0], "-failover-abort-no-good-slave", "old")
		Expect(isHeld(g)).To(BeTrue())
		g.report(w[0], says("s1", "old:1", 1), nil)
		Expect(isHeld(g)).To(BeFalse())
	})

	groupIt("outlasts an event only if the sentinel's record agrees", func(g *group, w []*watcher) {
		announce(w[0], "+elected-leader", "old")
		g.report(w[0], says("s1", "old:1", 1), nil)
		Expect(isHeld(g)).To(BeTrue())
		bubble.Pass(announcementLife)
		g.report(w[0], says("s1", "old:1", 1), nil)
		Expect(isHeld(g)).To(BeFalse())

		leading := says("s1", "old:1", 1)
		leading.replacing = "old:1"
		g.report(w[0], leading, nil)
		Expect(isHeld(g)).To(BeTrue())
		g.report(w[0], nil, io.EOF)
		Expect(isHeld(g)).To(BeFalse())
	})

	groupIt("ignores events about another master, and those of a sentinel with no view", func(g *group, w []*watcher) {
		announce(w[0], "+try-failover", "older")
		announce(w[2], "+try-failover", "old")
		Expect(isHeld(g)).To(BeFalse())
	})

	groupIt("does not come back with an earlier master", func(g *group, w []*watcher) {
		announce(w[0], "+try-failover", "old")
		g.report(w[0], says("s1", "new:1", 2), nil)
		g.report(w[0], says("s1", "old:1", 3), nil)
		Expect(g.servers().master).To(Equal("old:1"))
		Expect(isHeld(g)).To(BeFalse())
	})

	groupIt("fails a write whose context ends, or whose client closes", func(g *group, w []*watcher) {
		announce(w[0], "+try-failover", "old")
		limited, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		Expect(g.hold.wait(limited, fakemember.One("incr k"))).To(MatchError(context.DeadlineExceeded))
		time.AfterFunc(time.Second, g.close)
		Expect(g.hold.wait(ctx, fakemember.One("incr k"))).To(MatchError(pool.ErrClosed))
	})
})
