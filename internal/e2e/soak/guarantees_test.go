package soak_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/redwing-go/redis"
)

var _ = Describe("Counters and lists hold exactly the acknowledged operations, with no call in doubt,", func() {
	once := redis.Once(context.Background())
	// A promoted replica has none of its own until the killed master is back, so writes wait for that.
	replicated := redis.WithReplicas(once, 1, patience)

	It("with Once on a cluster, through reshards and failovers", func() {
		c := startCluster(5 * time.Second) // or a busy machine would cause failovers of its own
		newTrial(once, c.stage).run(slices.Concat(networkFaults, []fault{
			{name: "reshards", glitches: allGlitches, operate: c.reshard},
			{name: "failovers", glitches: allGlitches, operate: c.failOver, deposes: true},
		})...)
	})

	// SENTINEL FAILOVER does not stop the old master, which acknowledges writes and then discards
	// them. Without WithReplicas, a write is safe only if the client hears the sentinels and the
	// request is not held up. So the sentinels meet no glitches, and a failover meets only prompt ones.
	It("with Once under Sentinel, through failovers", func() {
		w := startSentinel()
		newTrial(once, w.stage).run(slices.Concat(networkFaults, []fault{
			{name: "failovers", glitches: promptGlitches, operate: w.failOver, deposes: true},
		})...)
	})

	It("with Once and WithReplicas on a cluster, whose masters are killed", func() {
		c := startCluster(2 * time.Second)
		reshards := fault{name: "reshards", glitches: allGlitches, operate: c.reshard}
		newTrial(replicated, c.stage).run(append(kills(c.replaceMaster), reshards)...)
	})

	It("with Once and WithReplicas under Sentinel, whose master is killed", func() {
		w := startSentinel()
		failovers := fault{name: "failovers", glitches: allGlitches, operate: w.failOver, deposes: true}
		newTrial(replicated, w.stage).run(append(kills(w.replaceMaster), failovers)...)
	})
})
