package attempt_test

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func times(n int, outcomes ...outcome) []outcome { return slices.Repeat(outcomes, n) }

var _ = Describe("a call's budget", func() {
	simulate("has MaxRetries more attempts, and then gives the last error", plain, func(r *rig) {
		outcomes := append(times(3, refuse(loading)), refuse(readOnly))
		Expect(r.runOne(cmd("incr k", outcomes...))).To(Equal(readOnly))
		Expect(r.pauses()).To(Equal([]time.Duration{pause, pause, pause}))
	})

	simulate("may have no retries", attempt.Policy{}, func(r *rig) {
		Expect(r.runOne(told("get k", loading))).To(Equal(loading))
		Expect(r.jobs).To(HaveLen(1))
	})

	simulate("follows MaxRedirects in a row, the first two at once", cluster, func(r *rig) {
		Expect(r.runOne(cmd("incr k", times(9, refuse(moved))...))).To(Equal(moved))
		Expect(r.pauses()).To(Equal([]time.Duration{0, 0, pause, pause}))
	})

	simulate("spends no retries on redirects, and counts those afresh after a failure", cluster, func(r *rig) {
		round := append(times(4, refuse(moved)), refuse(loading))
		Expect(r.runOne(cmd("incr k", times(3, round...)...))).To(Succeed())
		Expect(r.jobs).To(HaveLen(16))
	})

	simulate("waits five seconds for a migration, however many attempts that takes", cluster, func(r *rig) {
		started := time.Now()
		Expect(r.runOne(cmd("mget a b", times(99, refuse(fault.Migrating))...))).To(Equal(fault.Migrating))
		Expect(time.Since(started)).To(Equal(5 * time.Second))
	})

	simulate("does not spin in a migration without a backoff", cluster, func(r *rig) {
		r.Policy.Backoff = attempt.Backoff{}
		Expect(r.runOne(cmd("mget a b", times(9, refuse(fault.Migrating))...))).To(Succeed())
		Expect(r.pauses()).To(HaveEach(time.Millisecond))
	})

	simulate("neither follows nor waits without MaxRedirects", cluster, func(r *rig) {
		r.Policy.MaxRedirects = 0
		Expect(r.runOne(told("get a", moved))).To(Equal(moved))
		Expect(r.runOne(told("mget a b", fault.Migrating))).To(Equal(fault.Migrating))
	})

	simulate("takes TRYAGAIN for any failure outside a cluster", plain, func(r *rig) {
		r.runOne(cmd("mget a b", times(9, refuse(fault.Migrating))...))
		Expect(r.jobs).To(HaveLen(4))
	})

	simulate("lets the commands of a pipeline go on that it still covers", cluster, func(r *rig) {
		r.Policy.MaxRetries = 1
		failing := cmd("get a", times(9, refuse(loading))...)
		redirected := cmd("get b", times(3, refuse(moved))...)
		Expect(r.runPipeline(failing, redirected)).To(Equal(loading))
		Expect(r.jobs).To(Equal([]string{"get a; get b", "get a; get b", "get b", "get b"}))
		Expect(redirected.Err).To(Succeed())
	})
})

var _ = Describe("a Backoff", func() {
	const least, most = 8 * time.Millisecond, 512 * time.Millisecond

	DescribeTable("is random, between the limits and longer each time",
		func(retries int, limit time.Duration) {
			seen := map[time.Duration]bool{}
			for range 400 {
				seen[attempt.Backoff{Min: least, Max: most}.After(retries)] = true
			}
			Expect(seen).To(HaveKey(BeNumerically(">", limit*3/4)))
			Expect(seen).NotTo(HaveKey(Or(BeNumerically("<", least), BeNumerically(">", limit))))
			Expect(len(seen)).To(BeNumerically(">", 100))
		},
		EntryDescription("after %d retries, up to %v"),
		Entry(nil, 0, 2*least),
		Entry(nil, 3, 9*least),
		Entry(nil, 6, most),
		Entry(nil, 1000, most),
	)

	It("is off if either limit is, and never passes its maximum", func() {
		Expect(attempt.Backoff{Max: most}.After(3)).To(BeZero())
		Expect(attempt.Backoff{Min: least}.After(3)).To(BeZero())
		Expect(attempt.Backoff{Min: most, Max: least}.After(3)).To(Equal(least))
	})
})

var _ = bubble.It("Sleep ends with its time or its context", func() {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	started := time.Now()
	attempt.Sleep(limited, time.Second)
	Expect(time.Since(started)).To(Equal(time.Second))
	attempt.Sleep(limited, time.Hour)
	Expect(time.Since(started)).To(Equal(time.Minute))
})

var _ = Describe("RetryFor", func() {
	patient := attempt.Policy{RetryFor: 1050 * time.Millisecond, Backoff: fixed}
	shed := []error{pool.ErrTimeout, pool.ErrExhausted, fault.Held("a failover", time.Second), fault.NotAnswering("a:1", io.EOF)}
	const busy = reply("BUSY Redis is busy running a script.")

	simulate("takes the place of MaxRetries, and ends with a try", patient, func(r *rig) {
		r.Policy.MaxRetries = 1000
		Expect(r.runOne(cmd("incr k", times(99, refuse(loading))...))).To(Equal(loading))
		Expect(r.pauses()).To(Equal(append(slices.Repeat([]time.Duration{pause}, 10), pause/2)))
	})

	simulate("does not spin without a backoff", patient, func(r *rig) {
		r.Policy.Backoff = attempt.Backoff{}
		Expect(r.runOne(cmd("get k", times(9, fail(io.EOF))...))).To(Succeed())
		Expect(r.pauses()).To(HaveEach(time.Millisecond))
	})

	simulate("never repeats a write in doubt", patient, func(r *rig) {
		Expect(r.runOne(cmd("incr k", lose(io.EOF)))).To(MatchError(fault.ErrOutcomeUnknown))
		Expect(r.jobs).To(HaveLen(1))
	})

	simulate("outlasts the client's own limits and a busy script, as counted retries do not", patient, func(r *rig) {
		outcomes := []outcome{refuse(busy)}
		for _, err := range shed {
			outcomes = append(outcomes, fail(err))
		}
		Expect(r.runOne(cmd("incr k", outcomes...))).To(Succeed())
		r.Policy = plain
		for _, once := range outcomes {
			Expect(r.runOne(cmd("incr k", once))).NotTo(Succeed())
		}
	})

	simulate("outlasts nodes that send a call back and forth", cluster, func(r *rig) {
		r.Policy.RetryFor = time.Minute
		Expect(r.runOne(cmd("incr k", times(99, refuse(moved))...))).To(Succeed())
	})
})

var _ = Describe("a blocking command", func() {
	const demoted = reply("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")

	simulate("is sent again at once after an interruption, whatever the limits", attempt.Policy{}, func(r *rig) {
		Expect(r.runOne(cmd("blpop k 0", times(9, fail(fault.ErrInterrupted))...))).To(Succeed())
		Expect(r.pauses()).To(HaveEach(BeZero()))
	})

	simulate("is forgiven its retries once it has waited again, but not for timeouts", plain, func(r *rig) {
		Expect(r.runOne(cmd("blpop k 0", times(9, refuse(demoted))...))).To(Equal(demoted))
		r.delay = time.Second
		Expect(r.runOne(cmd("blpop k 0", times(9, refuse(demoted))...))).To(Succeed())
		Expect(r.runOne(cmd("xread block 1 streams k 0", times(9, lose(os.ErrDeadlineExceeded))...))).NotTo(Succeed())
		Expect(r.runOne(cmd("incr k", times(9, refuse(loading))...))).To(Equal(loading))
	})
})
