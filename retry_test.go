package redis

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

func TestRedis(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "redis")
}

// attempted returns a command as an attempt would leave it.
func attempted(command string, f fate, err error) Cmder {
	cmd := NewCmd(context.Background(), withStrings(strings.Fields(command))...)
	cmd.lookup()
	if cmd.fate, cmd.err = f, err; f == lost && !cmd.is(cmdinfo.ReadOnly) {
		cmd.marks |= markMaybeRan
	}
	return cmd
}

var _ = Describe("the retry decision", func() {
	type reply = proto.RedisError
	const (
		loading = reply("LOADING Redis is loading the dataset in memory")
		moved   = reply("MOVED 1 10.0.0.1:6379")
		aborted = reply("EXECABORT Transaction discarded because of previous errors.")
	)
	var (
		ran     = func(command string) Cmder { return attempted(command, answered, nil) }
		cut     = func(command string) Cmder { return attempted(command, lost, io.EOF) }
		told    = func(command string, text reply) Cmder { return attempted(command, answered, text) }
		notSent = func(err error) Cmder { return attempted("incr k", unsent, err) }

		plain     = retryPolicy{}
		replaying = retryPolicy{replayWrites: true}
		cluster   = retryPolicy{followRedirects: true}
	)

	DescribeTable("for a command",
		func(p retryPolicy, cmd Cmder, want verdict) { Expect(p.judge(cmd.base())).To(Equal(want)) },
		Entry("success", plain, ran("get k"), stop),
		Entry("a miss", plain, told("get k", Nil), stop),
		Entry("an error reply", plain, told("get k", "WRONGTYPE no"), stop),
		Entry("BUSY", plain, told("get k", "BUSY Redis is busy"), stop),
		Entry("OOM", plain, told("incr k", "OOM no"), stop),
		Entry("LOADING", plain, told("incr k", loading), retryLater),
		Entry("READONLY", plain, told("incr k", "READONLY no"), retryLater),
		Entry("TRYAGAIN", plain, told("incr k", "TRYAGAIN no"), retryLater),
		Entry("CLUSTERDOWN", plain, told("incr k", "CLUSTERDOWN no"), retryLater),
		Entry("MASTERDOWN", plain, told("incr k", "MASTERDOWN no"), retryLater),
		Entry("NOREPLICAS", plain, told("incr k", "NOREPLICAS no"), retryLater),
		Entry("max clients", plain, told("incr k", "ERR max number of clients reached"), retryLater),
		Entry("MOVED on one server", plain, told("incr k", moved), stop),
		Entry("MOVED in a cluster", cluster, told("incr k", moved), retryNow),
		Entry("ASK in a cluster", cluster, told("incr k", "ASK 1 10.0.0.1:6379"), retryNow),
		Entry("a script that the server refused", plain, told("eval s 0", loading), retryLater),
		Entry("a script's own TRYAGAIN", plain, told("eval s 0", "TRYAGAIN later"), stop),
		Entry("a script's own max clients", plain, told("eval s 0", "ERR max number of clients in this room"), stop),
		Entry("a refusal from within a script", plain, told("eval s 0", "LOADING Redis is loading. script: 1f"), stop),
		Entry("a script's first write", plain, told("eval redis.call('set') 0", readOnly), retryLater),
		Entry("the same with too few replicas", plain, told("eval redis.call('set') 0", "NOREPLICAS Not enough good replicas."), retryLater),
		Entry("the same after a message", plain, told("eval redis.call('publish') 0", readOnly), stop),
		Entry("the same of a script that is not known", plain, told("evalsha 1f 0", readOnly), stop),
		Entry("a function that would write", plain, told("fcall f 0", readOnly), retryLater),
		Entry("a lost read", plain, cut("get k"), retryLater),
		Entry("a lost read-only script", plain, cut("eval_ro s 0"), retryLater),
		Entry("a lost write", plain, cut("incr k"), stop),
		Entry("a lost script", plain, cut("eval s 0"), stop),
		Entry("a lost PUBLISH", plain, cut("publish c m"), stop),
		Entry("a lost unknown command", plain, cut("my.command k"), stop),
		Entry("a lost write with ReplayWrites", replaying, cut("incr k"), retryLater),
		Entry("a read cut by Close", plain, attempted("get k", lost, ErrClosed), stop),
		Entry("a failed dial", plain, notSent(errors.New("connection refused")), retryLater),
		Entry("a refused handshake", plain, notSent(loading), retryLater),
		Entry("a wrong password", plain, notSent(reply("WRONGPASS no")), stop),
		Entry("a pool timeout", plain, notSent(ErrPoolTimeout), stop),
		Entry("an exhausted pool", plain, notSent(ErrPoolExhausted), stop),
		Entry("a closed client", plain, notSent(ErrClosed), stop),
	)

	DescribeTable("for a pipeline",
		func(cmds []Cmder, again ...int) {
			rest, next := plain.remainder(job{kind: pipelineJob, cmds: cmds})
			if Expect(next == stop).To(Equal(len(again) == 0)); next != stop {
				Expect(rest.cmds).To(HaveLen(len(again)))
			}
			for i, at := range again {
				Expect(rest.cmds[i]).To(BeIdenticalTo(cmds[at]))
			}
		},
		Entry("only what failed", []Cmder{ran("incr a"), cut("get a"), cut("incr b"), cut("get b")}, 1, 3),
		Entry("refused writes, in order", []Cmder{told("set a 1", loading), told("set a 2", loading)}, 0, 1),
		Entry("no write after a later write", []Cmder{told("set a 1", loading), ran("set a 2")}),
		Entry("no write after a later read", []Cmder{told("set a 1", loading), ran("mget b a")}),
		Entry("no read after a write that may have run", []Cmder{cut("get a"), cut("del a")}),
		Entry("a read after a later read", []Cmder{told("get a", loading), ran("get a")}, 0),
		Entry("a write after one on another key", []Cmder{told("set a 1", loading), ran("set b 2")}, 0),
		Entry("nothing after a later flush", []Cmder{cut("get a"), cut("flushdb")}),
		Entry("no flush after a later write", []Cmder{told("flushdb", loading), ran("set a 1")}),
	)

	DescribeTable("for a transaction",
		func(p retryPolicy, want verdict, cmds ...Cmder) {
			Expect(p.judgeTx(append([]Cmder{ran("multi")}, cmds...))).To(Equal(want))
		},
		Entry("it ran, with an error inside", plain, stop, told("incr a", loading), ran("exec")),
		Entry("a watched key changed", plain, stop, told("incr a", TxFailedErr), told("exec", TxFailedErr)),
		Entry("its reply was lost", plain, stop, cut("incr a"), cut("exec")),
		Entry("the same with ReplayWrites", replaying, retryLater, cut("incr a"), cut("exec")),
		Entry("a command was refused", plain, retryLater, told("incr a", loading), told("exec", aborted)),
		Entry("another was wrong", plain, stop, told("incr a", loading), told("incr", "ERR wrong"), told("exec", aborted)),
		Entry("a command was redirected", cluster, retryNow, told("incr a", moved), told("exec", aborted)),
		Entry("EXEC was refused", plain, retryLater, told("exec", "EXECABORT Transaction discarded because of: "+loading)),
	)

	It("backs off at random, between the limits and for longer each time", func() {
		const least, most = 8 * time.Millisecond, 512 * time.Millisecond
		p := retryPolicy{minBackoff: least, maxBackoff: most}
		for retries, limit := range map[int]time.Duration{0: 2 * least, 3: 9 * least, 6: most, 1000: most} {
			seen := map[time.Duration]bool{}
			for range 200 {
				seen[p.backoff(retries)] = true
			}
			Expect(seen).To(HaveKey(BeNumerically(">", limit*3/4)))
			Expect(seen).NotTo(HaveKey(Or(BeNumerically("<", least), BeNumerically(">", limit))))
			Expect(len(seen)).To(BeNumerically(">", 100))
		}
		Expect((&retryPolicy{maxBackoff: most}).backoff(3)).To(BeZero())
		Expect((&retryPolicy{minBackoff: most, maxBackoff: least}).backoff(3)).To(Equal(least))
	})
})

const readOnly = "READONLY You can't write against a read only replica. script: 1f"
