package main

import (
	"context"
	"errors"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis"
)

type tour struct {
	rdb    *redis.Client
	opt    redis.Options
	out    *log.Logger
	prefix string
	keys   []string      // that it has used
	race   time.Duration // how long each rate is measured
}

func (t *tour) key(name string) string {
	t.keys = append(t.keys, t.prefix+name)
	return t.prefix + name
}

func (t *tour) commands(ctx context.Context) error {
	type User struct {
		Name   string `redis:"name"`
		Visits int    `redis:"visits"`
	}
	key := t.key("user")
	if err := t.rdb.HSet(ctx, key, User{Name: "Ada", Visits: 41}).Err(); err != nil {
		return err
	}
	if err := t.rdb.HIncrBy(ctx, key, "visits", 1).Err(); err != nil {
		return err
	}
	user, err := redis.As[User](t.rdb.HGetAll(ctx, key))
	t.out.Printf("   a hash, read as a struct: %+v", user)
	t.out.Printf("   a missing key: %v", t.rdb.Get(ctx, t.key("missing")).Err())
	return err
}

// printer is a hook that shows each command.
type printer struct{ out *log.Logger }

func (p printer) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		started := time.Now()
		err := next(ctx, cmd)
		p.out.Printf("   %v (%v on %s)", cmd, time.Since(started).Round(time.Microsecond), redis.ExecutionOf(cmd).Addr)
		return err
	}
}

func (printer) DialHook(next redis.DialHook) redis.DialHook { return next }

func (printer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (t *tour) hook(ctx context.Context) error {
	watched := t.rdb.WithTimeout(time.Second) // the same connections, with hooks of its own
	watched.AddHook(printer{t.out})
	return watched.Set(ctx, t.key("greeting"), "hello", time.Minute).Err()
}

func (t *tour) pipeline(ctx context.Context) error {
	key := t.key("queue")
	pipe := t.rdb.Pipeline()
	pipe.RPush(ctx, key, "wash", "dry", "fold")
	first := pipe.LPop(ctx, key)
	rest := pipe.LRange(ctx, key, 0, -1)
	_, err := pipe.Exec(ctx)
	t.out.Printf("   three commands in one round trip: took %q, left %q", first.Val(), rest.Val())
	return err
}

func (t *tour) transaction(ctx context.Context) error {
	key := t.key("balance")
	if err := t.rdb.Set(ctx, key, 100, time.Minute).Err(); err != nil {
		return err
	}
	err := t.rdb.Watch(ctx, func(tx *redis.Tx) error {
		balance, err := tx.Get(ctx, key).Int()
		if err != nil {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.Set(ctx, key, balance-30, redis.KeepTTL) // only if no one has changed it
			return nil
		})
		return err
	}, key)
	t.out.Printf("   100 less 30 leaves %s", t.rdb.Get(ctx, key).Val())
	return err
}

func (t *tour) batching(ctx context.Context) error {
	key := t.key("hot")
	if err := t.rdb.Set(ctx, key, "value", time.Minute).Err(); err != nil {
		return err
	}
	on, err := t.rate(ctx, key, false)
	if err != nil {
		return err
	}
	off, err := t.rate(ctx, key, true)
	if err != nil {
		return err
	}
	t.out.Printf("   batching on:  %8.0f Gets a second\n   batching off: %8.0f Gets a second\n   %.1f times as many", on, off, on/off)
	return nil
}

func (t *tour) rate(ctx context.Context, key string, disableBatching bool) (float64, error) {
	opt := t.opt
	opt.DisableBatching = disableBatching
	rdb := redis.NewClient(&opt)
	defer rdb.Close()

	var calls atomic.Int64
	var wg sync.WaitGroup
	errs := make([]error, 64)
	started := time.Now()
	for i := range errs {
		wg.Go(func() {
			for errs[i] == nil && time.Since(started) < t.race {
				errs[i] = rdb.Get(ctx, key).Err()
				calls.Add(1)
			}
		})
	}
	wg.Wait()
	return float64(calls.Load()) / time.Since(started).Seconds(), errors.Join(errs...)
}
