package attempt_test

import (
	"errors"
	"io"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A verdict is the pauses that follow a failed attempt.
type verdict = []time.Duration

var (
	stop       verdict
	retryNow   = verdict{0}
	retryLater = verdict{pause}
)

func ran(line string) command.Item              { return cmd(line) }
func cut(line string) command.Item              { return cmd(line, lose(io.EOF)) }
func told(line string, text reply) command.Item { return cmd(line, refuse(text)) }
func notSent(err error) command.Item            { return cmd("incr k", fail(err)) }

var _ = Describe("the retry decision", func() {
	DescribeTable("for a command",
		func(p attempt.Policy, c command.Item, want verdict) {
			withRig(p, func(r *rig) {
				r.runOne(c)
				Expect(r.pauses()).To(Equal(want))
			})
		},
		Entry("success", plain, ran("get k"), stop),
		Entry("a miss", plain, told("get k", proto.Nil), stop),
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
		Entry("a read cut by Close", plain, cmd("get k", lose(pool.ErrClosed)), stop),
		Entry("a failed dial", plain, notSent(errors.New("connection refused")), retryLater),
		Entry("a refused handshake", plain, notSent(loading), retryLater),
		Entry("a wrong password", plain, notSent(reply("WRONGPASS no")), stop),
		Entry("a pool timeout", plain, notSent(pool.ErrTimeout), stop),
		Entry("an exhausted pool", plain, notSent(pool.ErrExhausted), stop),
		Entry("a closed client", plain, notSent(pool.ErrClosed), stop),
		Entry("a final error", plain, notSent(fault.Final(io.EOF)), stop),
		Entry("a write cut by Close, with ReplayWrites", replaying, cmd("incr k", lose(pool.ErrClosed)), stop),
	)

	DescribeTable("for a pipeline",
		func(items []command.Item, again ...int) {
			withRig(plain, func(r *rig) {
				r.runPipeline(items...)
				lines := strings.Split(r.jobs[0], "; ")
				var want []string
				for _, at := range again {
					want = append(want, lines[at])
				}
				Expect(r.jobs).To(HaveLen(1 + min(len(again), 1)))
				Expect(strings.Join(r.jobs[1:], "")).To(Equal(strings.Join(want, "; ")))
			})
		},
		Entry("only what failed", []command.Item{ran("incr a"), cut("get a"), cut("incr b"), cut("get b")}, 1, 3),
		Entry("refused writes, in order", []command.Item{told("set a 1", loading), told("set a 2", loading)}, 0, 1),
		Entry("no write after a later write", []command.Item{told("set a 1", loading), ran("set a 2")}),
		Entry("no write after a later read", []command.Item{told("set a 1", loading), ran("mget b a")}),
		Entry("no read after a write that may have run", []command.Item{cut("get a"), cut("del a")}),
		Entry("a read after a later read", []command.Item{told("get a", loading), ran("get a")}, 0),
		Entry("a write after one on another key", []command.Item{told("set a 1", loading), ran("set b 2")}, 0),
		Entry("nothing after a later flush", []command.Item{cut("get a"), cut("flushdb")}),
		Entry("no flush after a later write", []command.Item{told("flushdb", loading), ran("set a 1")}),
	)

	DescribeTable("for a transaction",
		func(p attempt.Policy, want verdict, items ...command.Item) {
			withRig(p, func(r *rig) {
				r.Run(ctx, command.Job{Kind: command.Transaction, Many: append([]command.Item{ran("multi")}, items...)})
				Expect(r.pauses()).To(Equal(want))
				Expect(r.jobs).To(HaveEach(r.jobs[0]), "it is one unit")
			})
		},
		Entry("it ran, with an error inside", plain, stop, told("incr a", loading), ran("exec")),
		Entry("a watched key changed", plain, stop, told("incr a", fault.TxFailed), told("exec", fault.TxFailed)),
		Entry("its reply was lost", plain, stop, cut("incr a"), cut("exec")),
		Entry("the same with ReplayWrites", replaying, retryLater, cut("incr a"), cut("exec")),
		Entry("a command was refused", plain, retryLater, told("incr a", loading), told("exec", aborted)),
		Entry("another was wrong", plain, stop, told("incr a", loading), told("incr", "ERR wrong"), told("exec", aborted)),
		Entry("a command was redirected", cluster, retryNow, told("incr a", moved), told("exec", aborted)),
		Entry("EXEC was refused", plain, retryLater, told("exec", "EXECABORT Transaction discarded because of: "+loading)),
		Entry("it only read, and its reply was lost", plain, retryLater, cut("get a"), cmd("exec", func(c command.Item) { c.Lose(io.EOF) })),
		Entry("Close cut it, with ReplayWrites", replaying, stop, cut("incr a"), cmd("exec", lose(pool.ErrClosed))),
		Entry("it was not sent", plain, retryLater, notSent(io.EOF), cmd("exec", fail(io.EOF))),
		Entry("a command is final", plain, stop, notSent(fault.Final(io.EOF)), cmd("exec", fail(io.EOF))),
	)
})
