package redis

import (
	"cmp"
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// watch is Watch on the node, for a Ring or a Cluster. The Tx has that client's
// hooks, then the node's, and innermost guard.
func (s *shard) watch(ctx context.Context, of *baseClient, retries int, guard aroundJob, fn func(*Tx) error, keys []string) error {
	opt := *s.client.opt
	opt.MaxRetries, opt.Limiter = retries, cmp.Or(opt.Limiter, of.exec.limiter)
	hooks := slices.Concat(of.hooks(), s.client.hooks(), []Hook{guard})
	return (&Client{opt: &opt, backend: s.client.backend}).watch(ctx, hooks, fn, keys)
}

// aroundJob is a Hook that treats every kind of call alike. The commands have
// been looked up.
type aroundJob func(j job, next func() error) error

func (aroundJob) DialHook(next DialHook) DialHook { return next }

func (a aroundJob) ProcessHook(next ProcessHook) ProcessHook {
	return func(ctx context.Context, cmd Cmder) error {
		cmd.base().lookup()
		return a(job{cmd: cmd}, func() error { return next(ctx, cmd) })
	}
}

func (a aroundJob) ProcessPipelineHook(next ProcessPipelineHook) ProcessPipelineHook {
	return func(ctx context.Context, cmds []Cmder) error {
		j := job{kind: pipelineJob, cmds: cmds}
		for c := range j.all {
			c.lookup()
		}
		if len(cmds) > 1 && cmds[0].base().is(cmdinfo.BeginsTx) {
			j.kind = txJob
		}
		return a(j, func() error { return next(ctx, cmds) })
	}
}
