package client_test

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

// opaqueConn hides its socket and refuses deadlines, as an SSH tunnel does.
type opaqueConn struct{ net.Conn }

func (opaqueConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (opaqueConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

var _ = Describe("timeouts", func() {
	const brief = 100 * time.Millisecond

	It("ends a dial at DialTimeout", func() {
		client := Connect(redis.Options{Addr: server.Addr(), DialTimeout: brief, MaxRetries: -1, Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}})
		Expect(client.Ping(ctx).Err()).To(beTimeout())
	})

	It("ends a silent handshake at DialTimeout if there is no ReadTimeout", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		proxy.Freeze()
		client := Connect(redis.Options{Addr: proxy.Addr(), DialTimeout: brief, ReadTimeout: -1, MaxRetries: -1})
		Expect(client.Ping(ctx).Err()).To(beTimeout())
	})

	It("ends a read at the timeout of WithTimeout, which leaves its parent alone", func() {
		client, proxy := proxied(redis.Options{MaxRetries: -1})
		hasty := client.WithTimeout(brief)
		proxy.FreezeExisting()
		err := hasty.Incr(ctx, "k").Err()
		Expect(err).To(And(beTimeout(), MatchError(redis.ErrOutcomeUnknown), MatchError(os.ErrDeadlineExceeded)))
		Expect(hasty.Options().ReadTimeout).To(Equal(brief))

		Must(client.Ping(ctx))
		proxy.SetLatency(brief)
		Expect(client.Ping(ctx).Result()).To(Equal("PONG"))
		Expect(hasty.Close()).To(Succeed())
		Expect(client.Ping(ctx).Err()).To(Equal(redis.ErrClosed))
	})

	It("ends a write at WriteTimeout", func() {
		client, proxy := proxied(redis.Options{WriteTimeout: brief, ReadTimeout: -1})
		proxy.Freeze()
		Expect(client.Set(ctx, "k", make([]byte, 16<<20), 0).Err()).To(beTimeout())
	})

	It("sets no deadline with -2", func() {
		client := Connect(redis.Options{Addr: server.Addr(), ReadTimeout: -2, Dialer: func(_ context.Context, network, addr string) (net.Conn, error) {
			conn, err := net.Dial(network, addr)
			return opaqueConn{conn}, err
		}})
		Together(8, func(int) { Must(client.Incr(ctx, "k")) })
		Expect(client.BLPop(Within(time.Minute), time.Second, "k").Err()).To(MatchError(HavePrefix("WRONGTYPE")))
		Expect(client.Get(ctx, "k").Int()).To(Equal(8))
	})

	It("lets a blocking command outlast ReadTimeout, typed or not", func() {
		client := rdb.WithTimeout(brief)
		Together(2, func(i int) {
			if i == 0 {
				Expect(client.BLPop(ctx, time.Second, "k").Err()).To(Equal(redis.Nil))
			} else {
				Expect(client.Do(ctx, "BLPOP", "k", 0.3).Err()).To(Equal(redis.Nil))
			}
		})
	})
})

var _ = Describe("a context", func() {
	It("sends nothing once it has ended", func() {
		Expect(rdb.Incr(Cancelled(), "k").Err()).To(Equal(context.Canceled))
		pipe := rdb.TxPipeline()
		incr := pipe.Incr(ctx, "k")
		Expect(ExecErr(pipe.Exec(Cancelled()))).To(Equal(context.Canceled))
		Expect(incr.Err()).To(Equal(context.Canceled))
		Expect(rdb.DBSize(ctx).Result()).To(BeZero())
	})

	DescribeTable("that ends after the call was sent",
		func(enabled bool, want OmegaMatcher) {
			doomed, cancel := context.WithCancel(ctx)
			defer cancel()
			fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
				if args[0] != "incr" {
					return false
				}
				cancel()
				if !enabled {
					Elapse(50 * time.Millisecond)
					c.Write(":1\r\n")
				}
				return true
			})
			client := Connect(redis.Options{Addr: fake.Addr(), ContextTimeoutEnabled: enabled, ReadTimeout: -1})
			Expect(client.Incr(doomed, "k").Err()).To(want)
		},
		Entry("lets it finish", false, Succeed()),
		Entry("ends it with ContextTimeoutEnabled", true, And(MatchError(context.Canceled), MatchError(redis.ErrOutcomeUnknown))),
	)

	It("ends the wait for a dial", func() {
		client := Connect(redis.Options{Addr: server.Addr(), DialTimeout: time.Hour, Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}})
		Together(4, func(int) {
			Expect(client.Incr(Within(20*time.Millisecond), "k").Err()).To(Equal(context.DeadlineExceeded))
		})
	})

	It("ends backoff", func() {
		client := Connect(redis.Options{Addr: server.Addr(), Dialer: NoDial, MinRetryBackoff: time.Hour, MaxRetryBackoff: time.Hour})
		Expect(client.Incr(Within(20*time.Millisecond), "k").Err()).To(Equal(context.DeadlineExceeded))
	})
})
