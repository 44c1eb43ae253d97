package pubsub_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = inBothProtocols("Receive", func() {
	It("gives confirmations and messages in order", func() {
		ps := rdb.Subscribe(ctx, "b", "a", "a")
		Expect(ps.PSubscribe(ctx, "p*")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", "b", 1)))
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 2)))
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 2)))
		Expect(next(ps)).To(Equal(subscription("psubscribe", "p*", 3)))
		Expect(ps.String()).To(Equal("PubSub(b, a, p*)"))

		publish(rdb, "a", "\x00\r\n")
		publish(rdb, "p1", "")
		Expect(next(ps)).To(Equal(message("a", "\x00\r\n")))
		Expect(next(ps)).To(Equal(&redis.Message{Channel: "p1", Pattern: "p*"}))
		Expect(ps.Gaps()).NotTo(Receive())
	})

	It("counts shard channels apart", func() {
		needsShardChannels()
		ps := confirmed(rdb.PSubscribe(ctx, "p*"), 1)
		Expect(ps.SSubscribe(ctx, "s", "t")).To(Succeed())
		Expect(ps.SUnsubscribe(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("ssubscribe", "s", 1)))
		Expect(next(ps)).To(Equal(subscription("ssubscribe", "t", 2)))
		Expect(next(ps)).To(Equal(subscription("sunsubscribe", "s", 1)))
		Expect(next(ps)).To(Equal(subscription("sunsubscribe", "t", 0)))
	})

	It("unsubscribes from all of one kind when given no names", func() {
		ps := confirmed(rdb.Subscribe(ctx, "a", "b"), 2)
		Expect(ps.PSubscribe(ctx, "p*")).To(Succeed())
		confirmed(ps, 1)
		Expect(ps.Unsubscribe(ctx, "never")).To(Succeed())
		Expect(ps.Unsubscribe(ctx)).To(Succeed())
		Expect(ps.Unsubscribe(ctx)).To(Succeed())
		Expect(ps.PUnsubscribe(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "never", 3)))
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "a", 2)))
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "b", 1)))
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "", 1)))
		Expect(next(ps)).To(Equal(subscription("punsubscribe", "p*", 0)))
		publish(rdb, "a", "unheard")
		expectNothingMore(ps)
	})

	It("starts with no channels, and answers pings with and without any", func() {
		ps := rdb.Subscribe(ctx)
		Expect(ps.Ping(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(&redis.Pong{Payload: "PONG"}))
		expectNothingMore(ps)

		Expect(ps.Subscribe(ctx)).To(Succeed())
		Expect(ps.Subscribe(ctx, "a")).To(Succeed())
		Expect(ps.Ping(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(next(ps)).To(Equal(&redis.Pong{Payload: map[int]string{2: "", 3: "PONG"}[protocol]}))
	})

	It("lets ReceiveMessage pass over all else", func() {
		ps := rdb.Subscribe(ctx, "only")
		Expect(ps.Ping(ctx)).To(Succeed())
		Eventually(func() int64 { return rdb.Publish(ctx, "only", "hi").Val() }).ShouldNot(BeZero())
		Expect(ps.ReceiveMessage(ctx)).To(Equal(message("only", "hi")))
	})

	It("times out with a net.Error, and goes on", func() {
		ps := confirmed(rdb.Subscribe(ctx, "a"), 1)
		_, err := ps.ReceiveTimeout(ctx, time.Millisecond)
		Expect(err).To(MatchError(os.ErrDeadlineExceeded))
		Expect(err.(net.Error).Timeout()).To(BeTrue()) //nolint:errorlint // as programs do
		publish(rdb, "a", "hi")
		Expect(next(ps)).To(Equal(message("a", "hi")))
	})

	It("outlasts ReadTimeout", func() {
		ps := confirmed(Connect(withDefaults(redis.Options{Addr: server.Addr(), ReadTimeout: 500 * time.Millisecond})).Subscribe(ctx, "a"), 1)
		Expect(ps.ReceiveTimeout(ctx, 600*time.Millisecond)).Error().To(MatchError(os.ErrDeadlineExceeded))
		expectNothingMore(ps)
	})

	It("ends with its context, and keeps the subscription", func() {
		ended, cancel := context.WithCancel(ctx)
		ps := confirmed(rdb.Subscribe(ended, "a"), 1)
		time.AfterFunc(10*time.Millisecond, cancel)
		Expect(ps.Receive(ended)).Error().To(BeIdenticalTo(context.Canceled))
		expiring, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(ps.ReceiveMessage(expiring)).Error().To(BeIdenticalTo(context.DeadlineExceeded))

		publish(rdb, "a", "hi")
		Expect(next(ps)).To(Equal(message("a", "hi")))
		Expect(ps.Unsubscribe(ended)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "a", 0)))
		Expect(confirmed(rdb.Subscribe(ended, "b"), 1).String()).To(Equal("PubSub(b)"))
	})

	It("loses nothing to contexts that expire as messages arrive", func() {
		const n = 300
		ps := confirmed(rdb.Subscribe(ctx, "a"), 1)
		padding := strings.Repeat("x", 40<<10)
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() {
			defer GinkgoRecover()
			for i := range n {
				publish(rdb, "a", strconv.Itoa(i)+padding)
			}
		})
		for i, tries := 0, 0; i < n; tries++ {
			brief, cancel := context.WithTimeout(ctx, time.Duration(tries%50)*10*time.Microsecond)
			m, err := ps.ReceiveMessage(brief)
			cancel()
			if err != nil {
				Expect(err).To(MatchError(context.DeadlineExceeded))
				continue
			}
			Expect(strings.TrimSuffix(m.Payload, padding)).To(Equal(strconv.Itoa(i)))
			i++
		}
	})

	It("takes subscriptions from many goroutines while it waits", func() {
		const callers, each = 8, 25
		ps := rdb.Subscribe(ctx)
		var wg sync.WaitGroup
		defer wg.Wait()
		for c := range callers {
			wg.Go(func() {
				defer GinkgoRecover()
				for _, name := range numbered(fmt.Sprint(c, "-"), each) {
					Expect(ps.Subscribe(ctx, name)).To(Succeed())
				}
			})
		}
		for i := range callers * each {
			Expect(next(ps)).To(HaveField("Count", i+1))
		}
		expectNothingMore(ps)
	})

	It("takes nothing from the pool, and holds up no call while unread", func() {
		small := Connect(withDefaults(redis.Options{Addr: server.Addr(), PoolSize: 1, MaxActiveConns: 1}))
		idle, reading := confirmed(small.Subscribe(ctx, "a"), 1), confirmed(small.Subscribe(ctx, "a"), 1)
		for _, payload := range numbered("", 200) {
			publish(small, "a", payload)
			Expect(next(reading)).To(Equal(message("a", payload)))
		}
		Expect(idle.Subscribe(ctx, "b")).To(Succeed())
		for _, payload := range numbered("", 200) {
			Expect(next(idle)).To(Equal(message("a", payload)))
		}
	})

	It("gives the keys that the server invalidates as a list", func() {
		if protocol == 3 {
			Skip("under RESP3 invalidations are pushes, not messages")
		}
		ps := rdb.Subscribe(ctx)
		Expect(ps.ClientSetName(ctx, "watcher")).To(Succeed())
		Expect(next(ps)).To(Equal(&redis.Pong{Payload: "OK"}))
		Expect(ps.Subscribe(ctx, "__redis__:invalidate")).To(Succeed())
		confirmed(ps, 1)
		conn := rdb.Conn()
		defer conn.Close()
		Expect(conn.Do(ctx, "client", "tracking", "on", "redirect", idOf(rdb, "watcher"), "bcast").Err()).To(Succeed())

		Expect(rdb.Set(ctx, "k", 1, 0).Err()).To(Succeed())
		Expect(next(ps)).To(Equal(&redis.Message{Channel: "__redis__:invalidate", PayloadSlice: []string{"k"}}))
		Expect(rdb.FlushAll(ctx).Err()).To(Succeed())
		Expect(next(ps)).To(Equal(&redis.Message{Channel: "__redis__:invalidate"}))
	})
})

// idOf returns the ID of the connection with the given name, or "".
func idOf(c *redis.Client, name string) string {
	list, _ := c.Do(ctx, "client", "list").Text()
	for line := range strings.Lines(list) {
		if strings.Contains(line, " name="+name+" ") {
			return strings.TrimPrefix(strings.Fields(line)[0], "id=")
		}
	}
	return ""
}

var _ = Describe("Close", func() {
	closers := []TableEntry{
		Entry("of the PubSub", func(ps *redis.PubSub, _ *redis.Client) error { return ps.Close() }),
		Entry("of the client", func(_ *redis.PubSub, c *redis.Client) error { return c.Close() }),
	}
	type closer = func(*redis.PubSub, *redis.Client) error

	DescribeTable("leaves no goroutine or connection, even with unread messages", func(closeOne closer) {
		before := testkit.Goroutines()
		client := Connect(withDefaults(redis.Options{Addr: server.Addr(), ClientName: "closing"}))
		ps := confirmed(client.Subscribe(ctx, "a"), 1)
		ch := ps.Channel(redis.WithChannelSize(1))
		for i := range 200 {
			publish(rdb, "a", i)
		}
		Eventually(ch).Should(HaveLen(1))

		Expect(closeOne(ps, client)).To(Succeed())
		before.ExpectNoLeaks()
		Expect(ch).To(Receive(Equal(message("a", "0"))))
		Expect(ch).To(BeClosed())
		Expect(ps.Gaps()).To(BeClosed())
		Eventually(idOf).WithArguments(rdb, "closing").Should(BeEmpty())
	}, closers)

	DescribeTable("ends a Receive that waits, and fails later calls", func(closeOne closer) {
		for _, channels := range [][]string{{"a"}, nil} {
			client := Connect(withDefaults(redis.Options{Addr: server.Addr()}))
			ps := confirmed(client.Subscribe(ctx, channels...), len(channels))
			time.AfterFunc(30*time.Millisecond, func() { _ = closeOne(ps, client) })
			Expect(failure(ps)).To(BeIdenticalTo(redis.ErrClosed))
			Expect(ps.Subscribe(ctx, "b")).To(BeIdenticalTo(redis.ErrClosed))
			Expect(ps.Ping(ctx)).To(BeIdenticalTo(redis.ErrClosed))
			Eventually(ps.Channel()).Should(BeClosed())
		}
	}, closers)

	It("succeeds once, also after the client's", func() {
		ps := confirmed(rdb.Subscribe(ctx, "a"), 1)
		Expect(rdb.Close()).To(Succeed())
		Expect(ps.Subscribe(ctx, "b")).To(BeIdenticalTo(redis.ErrClosed))
		Expect(ps.Close()).To(Succeed())
		Expect(ps.Close()).To(BeIdenticalTo(redis.ErrClosed))
		Expect(failure(rdb.Subscribe(ctx, "a"))).To(BeIdenticalTo(redis.ErrClosed))
	})
})

var _ = It("prints what Receive returns", func() {
	Expect(fmt.Sprint(message("a", "hi"), subscription("subscribe", "a", 1), &redis.Pong{}, &redis.Pong{Payload: "x"})).
		To(Equal("Message<a: hi> subscribe: a Pong Pong<x>"))
})
