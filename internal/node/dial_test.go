package node_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a dial that does not end", func() {
	hang := func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	// deaf connects to a server that takes everything and says nothing.
	deaf := func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go io.Copy(io.Discard, server)
		return client, nil
	}

	wrapping := func(ctx context.Context, network, addr string) (net.Conn, error) {
		_, err := hang(ctx, network, addr)
		return nil, fmt.Errorf("tunnel: %w", err)
	}
	asIs := func(*node.Config) {}
	withTLS := func(cfg *node.Config) { cfg.TLS = new(tls.Config) }
	untimed := func(cfg *node.Config) { cfg.Read = 0 }

	// outwait returns a command that has waited for DialTimeout or for its caller's limit.
	outwait := func(dial node.Dialer, apply change, callers time.Duration) *query {
		cfg := configOf("nowhere.invalid:1", apply)
		cfg.Dial = dial
		cfg.DialTimeout = 5 * time.Second
		n := node.New(cfg)
		defer n.Close(pool.ErrClosed)
		limited, cancel := context.WithTimeout(ctx, callers)
		defer cancel()

		started := time.Now()
		q := keyedGet("k")
		n.Send(limited, command.One(q.Item()))
		Expect(time.Since(started)).To(Equal(min(callers, cfg.DialTimeout)))
		Expect(q).To(And(haveFate(command.Unsent), Not(beFinal())))
		return q
	}

	DescribeTable("is blamed on whoever ran out of time",
		func(dial node.Dialer, apply change, callers time.Duration, want command.Blame) {
			bubble.Run(func() { Expect(outwait(dial, apply, callers).Blame()).To(Equal(want)) })
		},
		Entry("the node, at DialTimeout", hang, asIs, time.Hour, command.Node),
		Entry("the node, if the Dialer wraps the error", wrapping, asIs, time.Hour, command.Node),
		Entry("the node, in the TLS handshake", deaf, withTLS, time.Hour, command.Node),
		Entry("the node, in a handshake without ReadTimeout", deaf, untimed, time.Hour, command.Node),
		Entry("the caller, at an earlier deadline", hang, asIs, time.Second, command.Deadline),
	)

	DescribeTable("fails with a timeout",
		func(dial node.Dialer, apply change) {
			bubble.Run(func() { Expect(outwait(dial, apply, time.Hour).Err).To(MatchError(fault.IsTimeout, "IsTimeout")) })
		},
		Entry("at DialTimeout", hang, asIs),
		Entry("in a handshake without ReadTimeout", deaf, untimed),
		// The *net.OpError that the node puts around these hides that they are timeouts.
		Entry("if the Dialer wraps the error", wrapping, asIs),
		Entry("in the TLS handshake", deaf, withTLS),
	)
})

var _ = It("a Dialer that returns nothing fails the call for good", func() {
	n := open("nowhere.invalid:1", func(cfg *node.Config) {
		cfg.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, nil }
	})
	Expect(send(n, "ping")).To(And(beFinal(), failWith(ContainSubstring("neither a connection nor an error"))))
})
