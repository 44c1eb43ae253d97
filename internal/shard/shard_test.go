package shard

import (
	"context"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a shard's health", func() {
	DescribeTable("follows the blame for its last command",
		func(outcome fakemember.Outcome, blame command.Blame, fromWorking, fromFailing bool) {
			for before, after := range map[bool]bool{false: fromWorking, true: fromFailing} {
				set := scriptedSet(always(outcome))
				DeferCleanup(set.Close)
				s := get(set, "a")
				s.SetFailing(before)
				j := fakemember.One("get k")
				s.Send(ctx, j)
				Expect(j.First().Blame()).To(Equal(blame))
				Expect(s.Failing()).To(Equal(after), "failing before: %v", before)
			}
		},
		Entry("a value", fakemember.OK(), command.Nobody, false, false),
		Entry("a miss", fakemember.Reply("_\r\n"), command.Nobody, false, false),
		Entry("a wrong type", fakemember.Refuse("WRONGTYPE no"), command.Nobody, false, false),
		Entry("a redirect", fakemember.Refuse("MOVED 1 b:1"), command.Topology, false, false),
		Entry("a cancelled call", fakemember.Lose(context.Canceled), command.Caller, false, true),
		Entry("a passed deadline", fakemember.Lose(context.DeadlineExceeded), command.Deadline, false, true),
		Entry("a full pool", fakemember.Fail(pool.ErrTimeout), command.Pool, false, true),
		Entry("a broken connection", fakemember.Lose(io.EOF), command.Connection, true, true),
		Entry("a failed dial", fakemember.Fail(fakemember.ErrUnreachable), command.Node, true, true),
		Entry("a dial's timeout", fakemember.Fail(&net.OpError{Op: "dial", Err: context.DeadlineExceeded}), command.Node, true, true),
		Entry("a server that is loading", fakemember.Refuse("LOADING Redis is loading the dataset in memory"), command.Node, true, true),
	)

	// slow lets callers run out of time, and has a ping end in pong after delay.
	slow := func(delay time.Duration, pong fakemember.Outcome) (*Set, *atomic.Int32) {
		set := scriptedSet(func(_, line string) fakemember.Outcome {
			if line != "ping" {
				return fakemember.Lose(context.DeadlineExceeded)
			}
			bubble.Sleep(delay)
			return pong
		})
		troubles := new(atomic.Int32)
		set.Troubled = func() { troubles.Add(1) }
		return set, troubles
	}

	bubble.It("is checked by spaced pings while callers run out of time", func() {
		set, troubles := slow(0, fakemember.OK())
		defer set.Close()
		s := get(set, "a")
		for _, pause := range []time.Duration{suspicionPause - 1, 1, 0} {
			s.Send(ctx, fakemember.One("get k"))
			bubble.Pass(pause)
		}
		Expect(fake(s).Sent()).To(Equal([]string{"get k", "ping", "get k", "get k", "ping"}))
		Expect(s.Failing()).To(BeFalse())
		Expect(troubles.Load()).To(BeZero())
	})

	bubble.It("is lost when that ping fails, with no second ping meanwhile", func() {
		set, troubles := slow(3*time.Second, fakemember.Lose(os.ErrDeadlineExceeded))
		defer set.Close()
		s := get(set, "a")
		s.Send(ctx, fakemember.One("get k"))
		bubble.Pass(2 * time.Second)
		s.Send(ctx, fakemember.One("get k"))
		Expect(s.Failing()).To(BeFalse())

		bubble.Pass(time.Second)
		Expect(s.Failing()).To(BeTrue())
		Expect(troubles.Load()).To(BeEquivalentTo(1))
		Expect(fake(s).Sent()).To(Equal([]string{"get k", "ping", "get k"}))
	})

	bubble.It("is kept when the server refuses that ping", func() {
		set, troubles := slow(0, fakemember.Refuse("NOPERM no"))
		defer set.Close()
		s := get(set, "a")
		s.Send(ctx, fakemember.One("get k"))
		bubble.Pass(0)
		Expect(fake(s).Sent()).To(ContainElement("ping"))
		Expect(s.Failing()).To(BeFalse())
		Expect(troubles.Load()).To(BeZero())
	})

	bubble.It("has the latency of the quickest of three pings", func() {
		delays := []time.Duration{90, 20, 30}
		set := scriptedSet(func(string, string) fakemember.Outcome {
			bubble.Sleep(delays[0])
			delays = delays[1:]
			return fakemember.OK()
		})
		defer set.Close()
		s := get(set, "a")
		s.Measure(ctx)
		Expect(s.Latency()).To(Equal(time.Duration(20)))
	})

	bubble.It("can be probed again after a check has panicked", func() {
		set := scriptedSet(always(fakemember.OK()))
		defer set.Close()
		s := get(set, "a")
		s.Probe(func(context.Context) { panic("a hook") })
		bubble.Pass(0)
		s.Probe(s.Measure)
		bubble.Pass(0)
		Expect(s.Latency()).To(BeNumerically(">", 0))
	})

	It("decides which one AnyOf returns", func() {
		shards := []*Shard{{}, {}, {}}
		shards[0].SetFailing(true)
		shards[2].SetFailing(true)
		for range 50 {
			Expect(AnyOf(shards)).To(BeIdenticalTo(shards[1]))
		}
		Expect(AnyOf(shards[:1])).To(BeIdenticalTo(shards[0]))
	})
})
