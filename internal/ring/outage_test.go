package ring

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("during an outage", func() {
	// On the stand-ins, k0 is on record, k3 is left over, and no other key exists.
	standIns := func(_, line string) fakemember.Outcome {
		switch line {
		case "exists k0", "exists k3":
			return fakemember.Reply(fakemember.Int(1))
		case "smismember " + writtenKey + "c k0":
			return fakemember.Reply(fakemember.Array(fakemember.Int(1)))
		}
		if strings.HasPrefix(line, "smismember") {
			return fakemember.Reply(fakemember.Array(fakemember.Int(0)))
		}
		return fakemember.Reply(fakemember.Int(0))
	}
	try := func(r *Router, line string) error {
		force(r, outOfService, "c")
		loop := attempt.Loop{Router: r, Planner: r}
		return loop.Run(ctx, fakemember.One(line))
	}

	DescribeTable("a command is taken or refused",
		func(line string, verdict OmegaMatcher) { Expect(try(forSpec(standIns), line)).To(verdict) },
		func(line string, _ OmegaMatcher) string { return line },
		Entry(nil, "incr k2", Succeed()),
		Entry(nil, "get k0", Succeed()),
		Entry(nil, "get k1", Succeed()),
		Entry(nil, "set k3 v", Succeed()),
		Entry(nil, "del k0 k2", Succeed()),
		Entry(nil, "ping", Succeed()),
		Entry(nil, "get k3", MatchError(errLeftOver)),
		Entry(nil, "incr k0", MatchError(errValueAway)),
		Entry(nil, "set k0 v NX", MatchError(errValueAway)),
		Entry(nil, "set k0 v keepttl", MatchError(errValueAway)),
		Entry(nil, "rename k2 k0", MatchError(errValueAway)),
		Entry(nil, "eval x 1 k0", MatchError(errValueAway)),
		Entry(nil, "xread block 0 streams k0 0", MatchError(errValueAway)),
		Entry(nil, "keys *", MatchError(errShardOut)),
		Entry(nil, "scan 0", MatchError(errShardOut)),
		Entry(nil, "flushdb", MatchError(errShardOut)),
	)

	It("a full ledger refuses only the writes that it would have to record", func() {
		r := forSpec(standIns)
		r.servers[r.byName["a"]].report.entries = map[string]ledgerEntry{"c": {written: maxWrittenKeys}}
		Expect(try(r, "set k0 v")).To(MatchError(errLedgerFull))
		Expect(try(r, "set k2 v")).To(Succeed())
		Expect(try(r, "get k0")).To(Succeed())
	})

	It("a read fails if the stand-in's record cannot be had", func() {
		r := forSpec(func(string, string) fakemember.Outcome { return fakemember.Refuse("NOPERM no") })
		Expect(try(r, "get k0")).To(MatchError(ContainSubstring("a:1 cannot stand in")))
	})
})
