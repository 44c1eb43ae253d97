package redisprometheus

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis"
)

// other stands for a label's value that is not from a fixed set.
const other = "other"

var _ redis.Hook = (*Collector)(nil)

// DialHook implements redis.Hook, and leaves dials alone.
func (c *Collector) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessHook implements redis.Hook.
func (c *Collector) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		started := time.Now()
		err := next(ctx, cmd)
		c.observe(commandOf(cmd), originOf(cmd), time.Since(started))
		c.countError(cmd, err)
		return err
	}
}

// ProcessPipelineHook implements redis.Hook.
func (c *Collector) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, all []redis.Cmder) error {
		started := time.Now()
		err := next(ctx, all)
		took := time.Since(started)
		if len(all) == 0 {
			return err
		}
		command := "pipeline"
		cmds := all
		last := len(all) - 1
		isTransaction := last > 1 && commandOf(all[0]) == "multi" && commandOf(all[last]) == "exec"
		if isTransaction {
			command = "transaction"
			cmds = all[1:last]
		}
		from := originOf(cmds[0])
		isSpread := slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return originOf(cmd) != from })
		if isSpread {
			from = origin{name: "several"}
		}
		c.observe(command, from, took)

		// When an inner hook refuses the batch, the commands get its error only later.
		var refusal error
		anyFailed := slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return cmd.Err() != nil })
		if !anyFailed {
			refusal = err
		}
		for _, cmd := range cmds {
			c.countError(cmd, cmp.Or(cmd.Err(), refusal))
		}
		return err
	}
}

// An origin is where a result came from: a server, or else what name says.
type origin struct{ addr, name string }

func originOf(cmd redis.Cmder) origin {
	switch e := redis.ExecutionOf(cmd); {
	case e.Cached:
		return origin{name: "cache"}
	case e.Addr == "":
		return origin{name: "none"}
	default:
		return origin{addr: e.Addr}
	}
}

func commandOf(cmd redis.Cmder) string { return cmp.Or(redis.OperationOf(cmd), other) }

func (c *Collector) withLabel(from origin, record func(server string)) {
	if from.addr == "" {
		record(from.name)
	} else {
		c.servers.with(from.addr, record)
	}
}

func (c *Collector) observe(command string, from origin, took time.Duration) {
	c.withLabel(from, func(server string) { c.duration.WithLabelValues(command, server).Observe(took.Seconds()) })
}

func (c *Collector) countError(cmd redis.Cmder, err error) {
	if err != nil && !errors.Is(err, redis.Nil) {
		c.withLabel(originOf(cmd), func(server string) { c.errors.WithLabelValues(commandOf(cmd), server, kindOf(err)).Inc() })
	}
}

// kindOf is redis.ErrorKindOf with one name for all replies, and one for the pool's errors.
func kindOf(err error) string {
	kind := redis.ErrorKindOf(err)
	switch {
	case kind == "outcome_unknown", kind == "tx_failed":
		return kind
	case errors.As(err, new(redis.Error)):
		return "reply"
	case kind == "pool_timeout", kind == "pool_exhausted":
		return "pool"
	}
	return cmp.Or(kind, other)
}
