package hooks_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = bubble.It("the slow log has a threshold of 250 ms by default", func() {
	out := NewLog()
	hook := redis.NewSlowLogHook(out.Logger, 0)
	for _, took := range []time.Duration{249 * time.Millisecond, 250 * time.Millisecond} {
		hook.ProcessHook(func(context.Context, redis.Cmder) error {
			bubble.Sleep(took)
			return nil
		})(ctx, redis.NewCmd(ctx, "ping"))
	}
	Expect(strings.Split(strings.TrimSpace(out.String()), "\n")).To(ConsistOf(ContainSubstring("duration=250ms")))
})

var _ = DescribeTable("the log keeps to its rate in a long outage",
	func(servers, linesPerInterval int) {
		bubble.Run(func() {
			out, addrs := NewLog(), map[string]string{}
			for i := range servers {
				addrs[fmt.Sprint(i)] = fmt.Sprintf("node%d:6379", i)
			}
			ring := redis.NewRing(&redis.RingOptions{
				Addrs: addrs, MaxRetries: -1, HeartbeatFrequency: -1, Logger: out.Logger,
				Dialer: func(context.Context, string, string) (net.Conn, error) { return nil, errUnreachable },
			})
			defer ring.Close()
			for started := time.Now(); time.Since(started) < 14*time.Second; {
				ring.Ping(ctx)
				bubble.Pass(time.Second)
			}
			Expect(out.Count("cannot connect")).To(Equal(3 * linesPerInterval))
			Expect(out.Count("suppressed=")).To(Equal(2))
		})
	},
	Entry("of one server", 1, 1),
	Entry("of a few", 3, 3),
	Entry("of many", 20, 8),
)
