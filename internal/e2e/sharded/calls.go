package sharded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
)

// ErrOverQuota is the refusal of a Quota.
var ErrOverQuota = errors.New("over quota")

// A Quota is a Limiter that allows so many calls, and keeps their results.
type Quota struct {
	Left    atomic.Int32
	Results clientkit.Journal[error]
}

// NewQuota returns a Quota of n calls.
func NewQuota(n int32) *Quota {
	q := new(Quota)
	q.Left.Store(n)
	return q
}

// Allow implements redis.Limiter.
func (q *Quota) Allow() error {
	if q.Left.Add(-1) < 0 {
		return ErrOverQuota
	}
	return nil
}

// ReportResult implements redis.Limiter.
func (q *Quota) ReportResult(err error) { q.Results.Add(err) }

// counted is an argument that counts how often it is marshaled.
type counted struct {
	text  string
	calls *atomic.Int32
}

func (c counted) MarshalBinary() ([]byte, error) {
	c.calls.Add(1)
	return []byte(c.text), nil
}

// prefixing puts prefix before the key of each single command that has one.
func prefixing(prefix string) clientkit.Hook {
	return clientkit.Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
		if keys := redis.KeysOf(cmd); len(keys) == 1 {
			cmd.Args()[1] = prefix + keys[0]
		}
		return next(ctx, cmd)
	}}
}

// Copying passes copies of the commands on in their place, and takes over their errors.
func Copying() clientkit.Hook {
	copyOf := func(ctx context.Context, cmd redis.Cmder) redis.Cmder { return redis.NewCmd(ctx, cmd.Args()...) }
	return clientkit.Hook{
		Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			if _, ok := cmd.(*redis.IntCmd); ok { // the client needs the values of its own questions
				cmd = copyOf(ctx, cmd)
			}
			return next(ctx, cmd)
		},
		Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
			copies := make([]redis.Cmder, len(cmds))
			for i, cmd := range cmds {
				copies[i] = copyOf(ctx, cmd)
			}
			err := next(ctx, copies)
			for i, cmd := range cmds {
				cmd.SetErr(copies[i].Err())
			}
			return err
		},
	}
}

// countingHook counts how often it is asked to wrap a step.
type countingHook struct {
	clientkit.Hook
	wraps *atomic.Int32
}

func (h countingHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	h.wraps.Add(1)
	return next
}

// callSpecs declare that a call is one call, however many nodes and attempts it takes.
func callSpecs(connect func(Setup) Client) {
	It("marshals each argument once, and leaves the caller's values in the commands", func(ctx context.Context) {
		const keys = 20
		var calls atomic.Int32
		c := connect(Setup{})
		pipe := c.Pipeline()
		mget := []any{"mget"}
		var want []any
		for i := range keys {
			key := counted{clientkit.Key(i), &calls}
			pipe.Do(ctx, "set", key, counted{fmt.Sprint(i), &calls})
			mget = append(mget, key)
			want = append(want, fmt.Sprint(i))
		}
		values := pipe.Do(ctx, mget...)
		Expect(ExecErr(ctx, pipe)).To(Succeed())
		Expect(calls.Load()).To(BeEquivalentTo(3 * keys))
		Expect(values.Val()).To(Equal(want))
		Expect(values.Args()[1]).To(BeAssignableToTypeOf(counted{}))
	})

	It("marshals once for all attempts", func(ctx context.Context) {
		var calls, attempts atomic.Int32
		c := connect(Setup{OnNode: func(node *redis.Client) {
			node.AddHook(clientkit.Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				err := next(ctx, cmd)
				if cmd.Name() == "set" && attempts.Add(1) == 1 {
					return Loading
				}
				return err
			}})
		}})
		Expect(c.Set(ctx, "k", counted{"v", &calls}, 0).Err()).To(Succeed())
		Expect(attempts.Load()).To(BeEquivalentTo(2))
		Expect(calls.Load()).To(BeEquivalentTo(1))
	})

	It("tells the Limiter of a call that fails before it is spread", func(ctx context.Context) {
		quota := NewQuota(1)
		c := connect(Setup{Limiter: quota})
		const foreignTicket = 1 << 63
		err := c.Scan(ctx, foreignTicket, "", 0).Err()
		Expect(err).To(MatchError(ContainSubstring("from another client")))
		Expect(quota.Results.All()).To(Equal([]error{err}))
	})

	It("wraps a node's steps when a hook is added, and not in a call", func(ctx context.Context) {
		var wraps atomic.Int32
		c := connect(Setup{})
		Expect(c.ForEachShard(ctx, func(_ context.Context, node *redis.Client) error {
			node.AddHook(countingHook{wraps: &wraps})
			return nil
		})).To(Succeed())
		added := wraps.Load()
		Fill(ctx, c, 20)
		Expect(wraps.Load()).To(Equal(added))
	})

	It("fails the commands that a node's hook keeps back with an error", func(ctx context.Context) {
		c := connect(Setup{OnNode: func(node *redis.Client) {
			node.AddHook(clientkit.Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
				return cmp.Or(next(ctx, cmds[:1]), ErrOverQuota)
			}})
		}})
		incrTwice := func(on redis.Cmdable) error {
			cmds, err := on.Pipelined(ctx, func(p redis.Pipeliner) error {
				p.Incr(ctx, "n")
				p.Incr(ctx, "n")
				return nil
			})
			Expect(cmds).To(HaveExactElements(HaveField("Err()", BeNil()), HaveField("Err()", MatchError(ErrOverQuota))))
			return err
		}
		Expect(incrTwice(c)).To(MatchError(ErrOverQuota))
		Expect(c.Watch(ctx, func(tx *redis.Tx) error { return incrTwice(tx) }, "n")).To(MatchError(ErrOverQuota))
		Expect(c.Get(ctx, "n").Int()).To(Equal(2))
	})

	Describe("a miss and a write through a node's hook", func() {
		missThenIncr := func(ctx context.Context, hook clientkit.Hook) (*redis.IntCmd, error) {
			c := connect(Setup{OnNode: func(node *redis.Client) { node.AddHook(hook) }})
			pipe := c.Pipeline()
			pipe.Get(ctx, "{n}missing")
			incr := pipe.Incr(ctx, "n")
			_, err := pipe.Exec(ctx)
			return incr, err
		}

		It("fail if the hook stops at the miss", func(ctx context.Context) {
			incr, err := missThenIncr(ctx, clientkit.Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
				return next(ctx, cmds[:1])
			}})
			Expect(err).To(MatchError(ContainSubstring("without a result")))
			Expect(err).NotTo(MatchError(redis.Nil))
			Expect(incr.Err()).To(Equal(err))
		})

		It("leave the write in doubt if the hook has run copies and kept their results", func(ctx context.Context) {
			incr, _ := missThenIncr(ctx, clientkit.Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
				return next(ctx, []redis.Cmder{redis.NewCmd(ctx, cmds[0].Args()...), redis.NewCmd(ctx, cmds[1].Args()...)})
			}})
			Expect(incr.Err()).To(MatchError(redis.ErrOutcomeUnknown))
			Expect(incr.Err()).NotTo(MatchError(redis.Nil))
		})

		It("keep the value that the hook has supplied", func(ctx context.Context) {
			incr, err := missThenIncr(ctx, clientkit.Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
				cmds[1].(*redis.IntCmd).SetVal(7)
				return fmt.Errorf("node: %s", next(ctx, cmds[:1]).Error())
			}})
			Expect(err).To(Equal(redis.Nil))
			Expect(incr.Result()).To(BeEquivalentTo(7))
		})
	})

	It("watches the key as a hook has left it", func(ctx context.Context) {
		c := connect(Setup{})
		plain := connect(Setup{})
		c.AddHook(prefixing("app:"))
		for i := range 10 {
			key := clientkit.Key(i)
			Expect(c.Set(ctx, key, "old", 0).Err()).To(Succeed())
			runs := 0
			err := c.Watch(ctx, func(tx *redis.Tx) error {
				runs++
				Expect(tx.Get(ctx, key).Result()).To(Equal("old"))
				Expect(plain.Set(ctx, "app:"+key, "new", 0).Err()).To(Succeed())
				return clientkit.ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Del(ctx, "app:"+key).Err() }))
			}, key)
			Expect(err).To(Equal(redis.TxFailedErr))
			Expect(runs).To(Equal(1))
		}
	})

	It("shows no hook a failure when Script.Run has to send the source", func(ctx context.Context) {
		var failures clientkit.Journal[error]
		noting := clientkit.Around(func(_ []redis.Cmder, next func() error) error {
			err := next()
			if err != nil {
				failures.Add(err)
			}
			return err
		})
		c := connect(Setup{OnNode: func(node *redis.Client) { node.AddHook(noting) }})
		c.AddHook(noting)
		script := redis.NewScript("return redis.call('incr', KEYS[1])")
		keys := []string{"n"}

		Expect(c.ScriptFlush(ctx).Err()).To(Succeed())
		Expect(script.Run(ctx, c, keys).Int()).To(Equal(1))
		Expect(c.ScriptFlush(ctx).Err()).To(Succeed())
		Expect(c.Watch(ctx, func(tx *redis.Tx) error { return script.Run(ctx, tx, keys).Err() }, "n")).To(Succeed())
		Expect(c.Get(ctx, "n").Int()).To(Equal(2))
		Expect(failures.All()).To(BeEmpty())
	})
}

// A Reply is an error that a hook passes off as a server's.
type Reply string

// Loading is a refusal that is retried.
const Loading = Reply("LOADING Redis is loading the dataset in memory")

func (r Reply) Error() string { return string(r) }

// RedisError implements redis.Error.
func (Reply) RedisError() {}
