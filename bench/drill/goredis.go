package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
)

// This file and redwing.go are the same program, each on its library.

type goredisClient struct {
	rdb    redis.UniversalClient
	script *redis.Script
}

func openGoredis(to endpoint) client {
	opt := &redis.UniversalOptions{Addrs: to.addrs, MasterName: to.masterName, IsClusterMode: to.isCluster}
	if to.vault != nil {
		opt.StreamingCredentialsProvider = goredisProvider{to.vault}
	}
	return goredisClient{redis.NewUniversalClient(opt), redis.NewScript(pushScript)}
}

func (c goredisClient) set(ctx context.Context, key, value string) error {
	return c.rdb.Set(ctx, key, value, 0).Err()
}

func (c goredisClient) get(ctx context.Context, key string) (string, error) {
	return c.rdb.Get(ctx, key).Result()
}

func (c goredisClient) push(ctx context.Context, w write) error {
	return c.rdb.RPush(ctx, w.list, w.id).Err()
}

func (c goredisClient) pushAll(ctx context.Context, writes []write, atomically bool) (each []error, err error) {
	pipe := c.rdb.Pipeline()
	if atomically {
		pipe = c.rdb.TxPipeline()
	}
	var cmds []*redis.IntCmd
	for _, w := range writes {
		cmds = append(cmds, pipe.RPush(ctx, w.list, w.id))
	}
	_, err = pipe.Exec(ctx)
	for _, cmd := range cmds {
		each = append(each, cmd.Err())
	}
	return each, err
}

func (c goredisClient) pushByScript(ctx context.Context, w write) error {
	return c.script.Run(ctx, c.rdb, []string{w.list}, w.id).Err()
}

func (c goredisClient) pop(ctx context.Context, queue string, timeout time.Duration) (string, error) {
	popped, err := c.rdb.BLPop(ctx, timeout, queue).Result()
	switch {
	case err == redis.Nil:
		return "", nil
	case err != nil:
		return "", err
	}
	return popped[1], nil
}

func (c goredisClient) close() { _ = c.rdb.Close() } // every call has returned

type goredisProvider struct{ vault *vault }

func (p goredisProvider) Subscribe(listener auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	now, unsubscribe := p.vault.subscribe(func(next login) { listener.OnNext(next) })
	return now, unsubscribe, nil
}

func goredisVersion() string { return redis.Version() }
