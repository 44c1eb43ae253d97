package clientkit

import (
	"context"
	"net"

	"github.com/redwing-go/redis"
)

// Hook is a redis.Hook made of functions. Each stands around one kind of call, which
// goes on only if it calls next. A nil function leaves its kind alone.
type Hook struct {
	Dial     func(ctx context.Context, network, addr string, next redis.DialHook) (net.Conn, error)
	Process  func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error
	Pipeline func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error
}

// DialHook implements redis.Hook.
func (h Hook) DialHook(next redis.DialHook) redis.DialHook {
	if h.Dial == nil {
		return next
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		return h.Dial(ctx, network, addr, next)
	}
}

// ProcessHook implements redis.Hook.
func (h Hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	if h.Process == nil {
		return next
	}
	return func(ctx context.Context, cmd redis.Cmder) error { return h.Process(ctx, cmd, next) }
}

// ProcessPipelineHook implements redis.Hook.
func (h Hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	if h.Pipeline == nil {
		return next
	}
	return func(ctx context.Context, cmds []redis.Cmder) error { return h.Pipeline(ctx, cmds, next) }
}

// Around returns a Hook that treats a single command as a pipeline of one.
func Around(fn func(cmds []redis.Cmder, next func() error) error) Hook {
	return Hook{
		Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			return fn([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
		},
		Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
			return fn(cmds, func() error { return next(ctx, cmds) })
		},
	}
}
