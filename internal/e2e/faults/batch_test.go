package faults_test

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

type panicky struct{}

func (panicky) MarshalBinary() ([]byte, error) { panic("boom") }

func panicAfterDecr(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
	err := next(ctx, cmd)
	if cmd.Name() == "decr" {
		panic("boom")
	}
	return err
}

var _ = Describe("a batch", func() {
	DescribeTable("keeps one caller's trouble from the others",
		func(trouble func(*redis.Client)) {
			client := Ready(Connect(redis.Options{Addr: proxy.Addr(), PoolSize: 2, ContextTimeoutEnabled: true, MaxRetries: -1}))
			client.AddHook(Hook{Process: panicAfterDecr})
			proxy.SetLatency(time.Millisecond)
			Together(32, func(i int) {
				for n := range 20 {
					if i%4 == 0 {
						trouble(client)
					} else {
						Expect(client.Incr(ctx, Key(i)).Result()).To(BeEquivalentTo(n + 1))
					}
				}
			})
			stats := client.BatchStats()
			Expect(stats.Batches).To(BeNumerically("<", stats.Calls))
		},
		Entry("a bad argument", func(c *redis.Client) { Expect(c.Set(ctx, "k", func() {}, 0).Err()).To(HaveOccurred()) }),
		Entry("a panic in MarshalBinary", func(c *redis.Client) { Expect(func() { c.Set(ctx, "k", panicky{}, 0) }).To(PanicWith("boom")) }),
		Entry("a panic in a hook", func(c *redis.Client) { Expect(func() { c.Decr(ctx, "k") }).To(PanicWith("boom")) }),
		Entry("a deadline", func(c *redis.Client) {
			limited, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			Expect(c.Incr(limited, "k").Err()).To(Or(Succeed(), MatchError(context.DeadlineExceeded)))
		}),
	)

	// The race detector is the main judge here.
	It("lets go of a command and its arguments when the call returns", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), PoolSize: 2, ContextTimeoutEnabled: true}))
		proxy.SetLatency(2 * time.Millisecond)
		var left atomic.Int32
		Together(32, func(i int) {
			var cmds []*redis.StatusCmd
			for n := range 20 {
				value := []byte("sent")
				limited, cancel := context.WithTimeout(ctx, time.Duration(n+1)*time.Millisecond)
				cmd := client.Set(limited, Key(i), value, 0)
				cancel()
				if cmd.Err() != nil {
					left.Add(1)
				}
				copy(value, "late")
				cmd.SetVal("mine")
				cmd.SetErr(nil)
				cmds = append(cmds, cmd)
			}
			Expect(client.Get(ctx, Key(i)).Val()).NotTo(Equal("late"))
			for _, cmd := range cmds {
				Expect(cmd.Result()).To(Equal("mine"))
			}
		})
		Expect(left.Load()).NotTo(BeZero())
	})

	It("is not held up by a command that the client does not know, and that blocks", func() {
		client, fake := scripted(redis.Options{ReadTimeout: -1}, "my.block", func(c *fakeserver.Conn, _ []string) { <-c.Done() })
		Together(32, func(i int) {
			if i%8 == 0 {
				go client.Do(ctx, "my.block")
			}
			for range 10 {
				Must(client.Ping(ctx))
			}
		})
		Eventually(fake.Count).WithArguments("my.block").Should(Equal(4))
	})
})
