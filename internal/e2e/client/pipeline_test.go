package client_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("a pipeline", func() {
	for kind, open := range map[string]func(*redis.Client) redis.Pipeliner{
		"plain": (*redis.Client).Pipeline, "transactional": (*redis.Client).TxPipeline,
	} {
		Describe("that is "+kind, func() {
			var pipe redis.Pipeliner
			BeforeEach(func() { pipe = open(rdb) })

			It("returns the commands that were queued, and can be used again", func() {
				for i := range 2 {
					incr, get := pipe.Incr(ctx, "k"), redis.NewStringCmd(ctx, "get", "k")
					Expect(pipe.Process(ctx, get)).To(Succeed())
					Expect(pipe.Len()).To(Equal(2))
					Expect(pipe.Exec(ctx)).To(HaveExactElements(BeIdenticalTo(incr), BeIdenticalTo(get)))
					Expect(get.Int()).To(Equal(i + 1))
				}
				Expect(pipe.Exec(ctx)).To(BeNil())
			})

			It("returns the first real error, and Nil only if there is none", func() {
				pipe.Get(ctx, "missing")
				Expect(ExecErr(pipe.Exec(ctx))).To(Equal(redis.Nil))
				miss := pipe.Get(ctx, "missing")
				pipe.RPush(ctx, "list", 1)
				pipe.Incr(ctx, "list")
				last := pipe.LLen(ctx, "list")
				_, err := pipe.Exec(ctx)
				Expect(err).To(MatchError(HavePrefix("WRONGTYPE")))
				Expect(miss.Err()).To(Equal(redis.Nil))
				Expect(last.Result()).To(BeEquivalentTo(1))
			})

			It("sends nothing after Discard, a bad argument or the callback's error", func() {
				pipe.Incr(ctx, "k")
				pipe.Discard()
				Expect(pipe.Exec(ctx)).To(BeNil())

				incr := pipe.Incr(ctx, "k")
				pipe.Set(ctx, "bad", make(chan int), 0)
				Expect(ExecErr(pipe.Exec(ctx))).To(MatchError(ContainSubstring("chan int")))
				Expect(incr.Err()).To(HaveOccurred())

				Expect(pipe.Pipelined(ctx, func(p redis.Pipeliner) error {
					p.Incr(ctx, "k")
					return errBoom
				})).Error().To(Equal(errBoom))
				Expect(rdb.DBSize(ctx).Result()).To(BeZero())
			})

			It("runs a script that is not loaded in its place", func() {
				Must(rdb.ScriptFlush(ctx))
				pipe.Incr(ctx, "k")
				script := redis.NewScript(`return redis.call("incr", KEYS[1])`).Run(ctx, pipe, []string{"k"})
				pipe.Incr(ctx, "k")
				Expect(pipe.Exec(ctx)).To(HaveLen(3))
				Expect(script.Int()).To(Equal(2))
			})

			It("stays whole among other callers", func() {
				Together(32, func(int) {
					pipe := open(rdb)
					first, second := pipe.Incr(ctx, "k"), pipe.Incr(ctx, "k")
					Expect(pipe.Exec(ctx)).To(HaveLen(2))
					Expect(second.Val()).To(BeNumerically(">", first.Val()))
				})
				Expect(rdb.Get(ctx, "k").Int()).To(Equal(64))
			})
		})
	}

	It("sets EXECABORT on all commands but the culprit", func() {
		cmds, err := rdb.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.Incr(ctx, "k")
			p.Do(ctx, "get")
			return nil
		})
		Expect([]error{err, cmds[0].Err()}).To(HaveEach(Satisfy(redis.IsExecAbortError)))
		Expect(cmds[1].Err()).To(MatchError(ContainSubstring("wrong number of arguments")))
		Expect(rdb.DBSize(ctx).Result()).To(BeZero())
	})

	It("refuses nil", func() {
		_, err := rdb.Pipelined(ctx, nil)
		Expect([]error{err, rdb.Process(ctx, nil), rdb.Pipeline().BatchProcess(ctx, nil), rdb.Watch(ctx, nil)}).
			To(HaveEach(MatchError(ContainSubstring("is nil"))))
	})
})

var _ = Describe("Watch", func() {
	write := func(tx *redis.Tx, value int) ([]redis.Cmder, error) {
		return tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "k", value, 0).Err() })
	}

	for _, protocol := range []int{2, 3} {
		It(fmt.Sprint("fails if the key has changed, in RESP", protocol), func() {
			err := Connect(redis.Options{Addr: server.Addr(), Protocol: protocol}).Watch(ctx, func(tx *redis.Tx) error {
				Must(rdb.Set(ctx, "k", 1, 0))
				cmds, err := write(tx, 2)
				Expect(cmds[0].Err()).To(Equal(redis.TxFailedErr))
				return err
			}, "k")
			Expect(err).To(And(Equal(redis.TxFailedErr), MatchError("redis: transaction failed")))
			Expect(rdb.Get(ctx, "k").Int()).To(Equal(1))
		})
	}

	It("loses no update among rivals", func() {
		Together(16, func(int) {
			Eventually(func() error {
				return rdb.Watch(ctx, func(tx *redis.Tx) error {
					n, _ := tx.Get(ctx, "k").Int()
					_, err := write(tx, n+1)
					return err
				}, "k")
			}).Should(Succeed())
		})
		Expect(rdb.Get(ctx, "k").Int()).To(Equal(16))
	})

	DescribeTable("leaves no watch behind if no EXEC ran",
		func(fn func(cancel func()) error, want OmegaMatcher) {
			client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 1})
			doomed, cancel := context.WithCancel(ctx)
			defer cancel()
			Expect(func() (outcome any) {
				defer func() { outcome = cmp.Or(recover(), outcome) }()
				return client.Watch(doomed, func(*redis.Tx) error { return fn(cancel) }, "k")
			}()).To(want)
			Must(rdb.Incr(ctx, "k"))
			Expect(client.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Ping(ctx).Err() })).To(HaveLen(1))
		},
		Entry("after an error", func(func()) error { return errBoom }, BeIdenticalTo(errBoom)),
		Entry("after its context's end", func(cancel func()) error { cancel(); return nil }, BeNil()),
		Entry("after a panic", func(func()) error { panic("boom") }, Equal("boom")),
	)

	It("never reconnects beneath a WATCH", func() {
		client, proxy := proxied(redis.Options{ReplayWrites: true})
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			proxy.DropNextReply()
			Expect(tx.Get(ctx, "k").Err()).To(MatchError(io.EOF))
			_, err := write(tx, 1)
			return err
		}, "k")
		Expect(err).To(MatchError(ContainSubstring("WATCH")))
		Expect(rdb.DBSize(ctx).Result()).To(BeZero())
	})
})

var _ = It("gives no command another's reply after a failed login in a pipeline", func() {
	Must(rdb.MSet(ctx, "a", "1", "b", "2"))
	pipe := rdb.WithTimeout(500 * time.Millisecond).Pipeline()
	pipe.Ping(ctx)
	auth, a := pipe.AuthACL(ctx, "nobody", "wrong"), pipe.Get(ctx, "a")
	pipe.Get(ctx, "b")
	pipe.Exec(ctx)
	Expect(auth.Err()).To(HaveOccurred())
	Expect(a.Err() != nil || a.Val() == "1").To(BeTrue(), "%v", a)
})
