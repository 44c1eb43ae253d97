// Package difftest_test calls this client and go-redis alike, and compares what
// they send, what they return and where a Ring puts keys. The differences that
// it allows are in differences_test.go.
package difftest_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/redwing-go/redis"
)

var ctx = context.Background()

func TestDifferences(t *testing.T) {
	logging.Disable() // go-redis logs each duration that it rounds
	RegisterFailHandler(Fail)
	RunSpecs(t, "Differences from go-redis")
}

// A sink is a hook of either client that takes each command in place of a
// server, and tells onCommand its name.
type sink[Dial, Pipeline any, Cmder interface{ Name() string }, Process ~func(context.Context, Cmder) error] struct {
	onCommand func(name string)
}

type (
	ourSink  = sink[redis.DialHook, redis.ProcessPipelineHook, redis.Cmder, redis.ProcessHook]
	peerSink = sink[goredis.DialHook, goredis.ProcessPipelineHook, goredis.Cmder, goredis.ProcessHook]
)

func (sink[Dial, _, _, _]) DialHook(next Dial) Dial                        { return next }
func (sink[_, Pipeline, _, _]) ProcessPipelineHook(next Pipeline) Pipeline { return next }

func (s sink[_, _, Cmder, Process]) ProcessHook(Process) Process {
	return func(_ context.Context, cmd Cmder) error {
		if s.onCommand != nil {
			s.onCommand(cmd.Name())
		}
		return nil
	}
}
