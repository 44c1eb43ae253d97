// Package pubsub_test tests PubSub through the public API.
package pubsub_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// patience is how long a spec waits for what must happen.
const patience = 20 * time.Second

var (
	ctx = context.Background()

	// server is shared. A spec that harms its server starts its own.
	server *redistest.Server

	// Each spec's own.
	protocol int
	logs     *Log
	rdb      *redis.Client // of server
)

func TestPubSub(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	RunSpecs(t, "Pub/Sub")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

var _ = BeforeEach(func() {
	DeferCleanup(testkit.Goroutines().ExpectNoLeaks)
	protocol = 3
	logs = NewLog()
})

var _ = JustBeforeEach(func() { rdb = Connect(withDefaults(redis.Options{Addr: server.Addr()})) })

// inBothProtocols is Describe, once for each protocol.
func inBothProtocols(text string, body func()) bool {
	for _, version := range []int{2, 3} {
		Describe(fmt.Sprintf("%s, RESP%d", text, version), Offset(1), func() {
			BeforeEach(func() { protocol = version })
			body()
		})
	}
	return true
}

// withDefaults gives opt the spec's protocol and log.
func withDefaults(opt redis.Options) redis.Options {
	opt.Protocol = protocol
	opt.Logger = logs.Logger
	return opt
}

func needsShardChannels() {
	if !server.AtLeast("7") {
		Skip("shard channels need Redis 7, and the server is "+server.Version(), 1)
	}
}

// next is Receive with a limit.
func next(ps *redis.PubSub) (any, error) { return ps.ReceiveTimeout(ctx, patience) }

// failure returns the error that must come next.
func failure(ps *redis.PubSub) error {
	GinkgoHelper()
	val, err := next(ps)
	Expect(val).To(BeNil())
	Expect(err).NotTo(MatchError(os.ErrDeadlineExceeded))
	return err
}

// nextAfterErrors is next for a time of outage.
func nextAfterErrors(ps *redis.PubSub) (val any, err error) {
	for began := time.Now(); time.Since(began) < patience; {
		val, err = next(ps)
		if err == nil || errors.Is(err, redis.ErrClosed) {
			break
		}
	}
	return val, err
}

// confirmed takes n confirmations off ps.
func confirmed(ps *redis.PubSub, n int) *redis.PubSub {
	GinkgoHelper()
	for range n {
		Expect(next(ps)).To(BeAssignableToTypeOf(&redis.Subscription{}))
	}
	return ps
}

// expectNothingMore checks that a ping overtakes nothing.
func expectNothingMore(ps *redis.PubSub) {
	GinkgoHelper()
	Expect(ps.Ping(ctx, "end")).To(Succeed())
	Expect(next(ps)).To(Equal(&redis.Pong{Payload: "end"}))
}

func subscription(kind, channel string, count int) *redis.Subscription {
	return &redis.Subscription{Kind: kind, Channel: channel, Count: count}
}

func message(channel, payload string) *redis.Message {
	return &redis.Message{Channel: channel, Payload: payload}
}

func publish(via redis.Cmdable, channel string, payload any) {
	GinkgoHelper()
	Expect(via.Publish(ctx, channel, payload).Err()).To(Succeed())
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}
