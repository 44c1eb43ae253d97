package options_test

import (
	"context"
	"net"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var ctx = context.Background()

func TestOptions(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Options")
}

// dialingWith returns a hook that calls dial in place of the client's own dialer.
func dialingWith(dial redis.DialHook) Hook {
	return Hook{Dial: func(ctx context.Context, network, addr string, _ redis.DialHook) (net.Conn, error) {
		return dial(ctx, network, addr)
	}}
}

// hookedTo returns a client that has no Dialer, and whose dials a hook sends to dials.
func hookedTo(dials *DialLog, opt *redis.Options) *redis.Client {
	client := redis.NewClient(opt)
	client.AddHook(dialingWith(dials.Dial))
	return client
}
