package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// tracer returns a hook that writes down what it sees, after its name.
func tracer(name string, log *Journal[string]) Hook {
	return Hook{
		Dial: func(ctx context.Context, network, addr string, next redis.DialHook) (net.Conn, error) {
			log.Add(name + "dial")
			return next(ctx, network, addr)
		},
		Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			log.Add(name + cmd.Name())
			return next(ctx, cmd)
		},
		Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
			var names []string
			for _, cmd := range cmds {
				names = append(names, cmd.Name())
			}
			log.Add(name + fmt.Sprint(names))
			return next(ctx, cmds)
		},
	}
}

func traced(client *redis.Client) *Journal[string] {
	log := new(Journal[string])
	client.AddHook(tracer("", log))
	return log
}

// nilHook stays out of every kind of call by returning nil.
type nilHook struct{}

func (nilHook) DialHook(redis.DialHook) redis.DialHook                                  { return nil }
func (nilHook) ProcessHook(redis.ProcessHook) redis.ProcessHook                         { return nil }
func (nilHook) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook { return nil }

func queuePing(p redis.Pipeliner) error { return p.Ping(ctx).Err() }

var _ = Describe("hooks", func() {
	It("run outermost first, and see OnConnect but not the handshake", func() {
		client := Connect(redis.Options{Addr: server.Addr(), DB: 1, OnConnect: func(ctx context.Context, cn *redis.Conn) error { return cn.Time(ctx).Err() }})
		log := new(Journal[string])
		client.AddHook(tracer("1 ", log))
		client.AddHook(tracer("2 ", log))
		Must(client.Ping(ctx))
		Expect(log.All()).To(Equal([]string{"1 ping", "2 ping", "1 dial", "2 dial", "1 time", "2 time"}))
	})

	It("are passed over where they return nil", func() {
		client := Connect(redis.Options{Addr: server.Addr()})
		client.AddHook(nilHook{})
		log := traced(client)
		Must(client.Time(ctx))
		Expect(client.Pipelined(ctx, queuePing)).To(HaveLen(1))
		Expect(log.All()).To(Equal([]string{"time", "dial", "[ping]"}))
	})

	It("see pipelines and transactions, and pass to Conn, WithTimeout and Tx", func() {
		log := traced(rdb)
		Expect(rdb.Pipelined(ctx, queuePing)).To(HaveLen(1))
		Must(rdb.WithTimeout(time.Minute).Time(ctx))
		Expect(rdb.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, queuePing)
			return err
		}, "k")).To(Succeed())
		Must(rdb.Conn().DBSize(ctx))
		Expect(log.All()).To(Equal([]string{"[ping]", "time", "watch", "[multi ping exec]", "dbsize"}))
	})

	It("see a call once, however it is batched or retried", func() {
		client, proxy := proxied(redis.Options{})
		log := traced(client)
		proxy.DropNextReply()
		Together(32, func(int) { Must(client.Ping(ctx)) })
		Expect(slices.DeleteFunc(log.All(), func(s string) bool { return s == "dial" })).To(And(HaveLen(32), HaveEach("ping")))
	})

	It("get the caller's context, and decide the command's error", func() {
		callers := Within(time.Minute)
		rdb.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			Expect(ctx).To(BeIdenticalTo(callers))
			if next(ctx, cmd) == redis.Nil {
				return nil
			}
			return errBoom
		}})
		Expect(rdb.Get(callers, "missing").Err()).To(Succeed())
		Expect(rdb.Ping(callers).Err()).To(Equal(errBoom))
	})

	It("may answer in the server's place", func() {
		rdb.AddHook(Hook{Process: func(_ context.Context, cmd redis.Cmder, _ redis.ProcessHook) error {
			cmd.(*redis.StringCmd).SetVal("cached")
			return nil
		}})
		Expect(rdb.Get(ctx, "missing").Result()).To(Equal("cached"))
	})

	It("may edit the arguments, and call next twice", func() {
		client := Connect(redis.Options{Addr: server.Addr()})
		client.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			cmd.Args()[1] = "tenant:" + cmd.Args()[1].(string)
			return errors.Join(next(ctx, cmd), next(ctx, cmd))
		}})
		Expect(client.Incr(ctx, "k").Result()).To(BeEquivalentTo(2))
		Expect(client.Get(ctx, "k").Result()).To(Equal("2"))
		Expect(rdb.Keys(ctx, "*").Result()).To(Equal([]string{"tenant:k"}))
	})

	It("can be added while calls run", func() {
		log := new(Journal[string])
		Together(16, func(int) {
			rdb.AddHook(tracer("", log))
			Must(rdb.Ping(ctx))
		})
		Must(rdb.Time(ctx))
		Expect(slices.DeleteFunc(log.All(), func(s string) bool { return s != "time" })).To(HaveLen(16))
	})
})

type limiter struct {
	refusal error
	results Journal[error]
}

func (l *limiter) Allow() error              { return l.refusal }
func (l *limiter) ReportResult(result error) { l.results.Add(result) }

var _ = Describe("Limiter", func() {
	It("hears once of each command or pipeline, whatever the retries", func() {
		l := new(limiter)
		client, proxy := proxied(redis.Options{Limiter: l})
		proxy.DropNextReply()
		client.Get(ctx, "missing")
		Expect(client.TxPipelined(ctx, queuePing)).To(HaveLen(1))
		Expect(l.results.All()).To(Equal([]error{nil, redis.Nil, nil}))
	})

	It("refuses calls before they dial", func() {
		l := &limiter{refusal: errBoom}
		client := Connect(redis.Options{Addr: server.Addr(), Limiter: l})
		cmds, err := client.Pipelined(ctx, queuePing)
		Expect([]error{err, cmds[0].Err(), client.Ping(ctx).Err(), client.Conn().Ping(ctx).Err()}).To(HaveEach(errBoom))
		Expect(l.results.All()).To(BeEmpty())
		Expect(client.PoolStats().TotalConns).To(BeZero())
	})
})
