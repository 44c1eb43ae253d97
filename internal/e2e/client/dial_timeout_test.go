package client_test

import (
	"context"
	"fmt"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = DescribeTable("DialTimeout gives a timeout",
	func(wrap func(error) error) {
		hang := func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, wrap(ctx.Err())
		}
		c := Connect(redis.Options{Dialer: hang, DialTimeout: time.Millisecond, MaxRetries: -1})
		err := c.Ping(ctx).Err()
		Expect(err).To(MatchError(context.DeadlineExceeded))
		Expect(err).To(HaveField("Timeout()", true))
	},
	Entry("if the Dialer returns its context's error", func(err error) error { return err }),
	Entry("if it wraps that", func(err error) error { return fmt.Errorf("tunnel: %w", err) }),
)
