package faults_test

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A popper pops from key on a client, and gives the means to end that.
type popper func(client *redis.Client, key string) (pop func() error, end func())

func byCancelling(client *redis.Client, key string) (func() error, func()) {
	limited, cancel := Cancellable()
	return func() error { return client.BLPop(limited, 0, key).Err() }, cancel
}

func byClosing(client *redis.Client, key string) (func() error, func()) {
	return func() error { return client.BLPop(ctx, 0, key).Err() }, func() { Expect(client.Close()).To(Succeed()) }
}

func byClosingConn(client *redis.Client, key string) (func() error, func()) {
	conn := client.Conn()
	return func() error { return conn.BLPop(ctx, 0, key).Err() }, func() { Expect(conn.Close()).To(Succeed()) }
}

func byClosingRing(client *redis.Client, key string) (func() error, func()) {
	opt := client.Options()
	ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": opt.Addr}, Username: opt.Username, Password: opt.Password})
	return func() error { return ring.BLPop(ctx, 0, key).Err() }, func() { Expect(ring.Close()).To(Succeed()) }
}

var _ = Describe("a blocking pop", func() {
	for _, user := range []string{"an administrator", "an ordinary user"} {
		DescribeTableSubtree("of "+user, func(start popper, cause error) {
			var pop <-chan error
			var end func()
			BeforeEach(func() {
				var opt redis.Options
				if user == "an ordinary user" {
					opt = ordinaryUser()
				}
				var run func() error
				run, end = start(Ready(Connect(viaProxy(opt))), "k")
				pop = Async(run)
				awaitBlocked(1)
			})

			It("returns the element that is on its way", func() {
				proxy.SetLatency(30 * time.Millisecond)
				Must(admin.RPush(ctx, "k", "v"))
				end()
				err := Await(pop)
				left := Must(admin.LLen(ctx, "k")).Val() // it may have been between two slices
				Expect([]any{err, left}).To(Or(Equal([]any{nil, int64(0)}), Equal([]any{cause, int64(1)})))
			})

			It("returns just the cause if there is none, and takes no later one", func() {
				end()
				Expect(Await(pop)).To(BeIdenticalTo(cause))
				Must(admin.RPush(ctx, "k", "v"))
				Expect(admin.LLen(ctx, "k").Result()).To(BeEquivalentTo(1))
			})
		},
			Entry("that is cancelled", byCancelling, context.Canceled),
			Entry("whose client is closed", byClosing, redis.ErrClosed),
			Entry("whose Conn is closed", byClosingConn, redis.ErrClosed),
			Entry("whose Ring is closed", byClosingRing, redis.ErrClosed),
		)
	}

	DescribeTable("that waits in slices is still one call with its own timeout", func(protocol int) {
		opt := ordinaryUser()
		opt.Protocol = protocol
		client := Ready(Connect(viaProxy(opt)))
		began := time.Now()
		missed := client.Do(ctx, "blpop", "k", 0.7)
		Expect(missed.Err()).To(Equal(redis.Nil))
		Expect(time.Since(began)).To(BeNumerically(">=", 690*time.Millisecond))
		Expect(missed.Args()).To(Equal([]any{"blpop", "k", 0.7}))
		Expect(redis.ExecutionOf(missed).Attempts).To(Equal(1))

		Must(admin.XGroupCreateMkStream(ctx, "s", "g", "$"))
		time.AfterFunc(600*time.Millisecond, func() { admin.XAdd(ctx, &redis.XAddArgs{Stream: "s", Values: []any{"a", 1}}) })
		pipe := client.Pipeline()
		before := pipe.Incr(ctx, "n")
		read := pipe.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: "c", Streams: []string{"s", ">"}})
		after := pipe.XLen(ctx, "s")
		Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
		Expect([]any{before.Val(), len(read.Val()), after.Val()}).To(Equal([]any{int64(1), 1, int64(1)}))
	}, Entry(nil, 2), Entry(nil, 3))

	It("loses nothing when a crowd is cancelled while elements arrive", func() {
		const crowd, elements = 1000, 200
		client := Ready(Connect(redis.Options{Addr: server.Addr()}))
		limited, cancel := Cancellable()
		var popped atomic.Int64
		done := Async(func() bool {
			Together(crowd, func(int) {
				err := client.BLPop(limited, 0, "k").Err()
				if err == nil {
					popped.Add(1)
				} else if !errors.Is(err, context.Canceled) {
					Fail(err.Error())
				}
			})
			return true
		})
		awaitBlocked(crowd)
		for i := range elements {
			if i == 10 {
				cancel()
			}
			Must(admin.RPush(ctx, "k", i))
		}
		Await(done)
		Expect(popped.Load() + Must(admin.LLen(ctx, "k")).Val()).To(BeEquivalentTo(elements))
	})
})
