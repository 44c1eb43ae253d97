package main

import (
	"context"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/auth"
)

// This file and goredis.go are the same program, each on its library.

type redwingClient struct {
	rdb    redis.UniversalClient
	script *redis.Script
}

func openRedwing(to endpoint) client {
	opt := &redis.UniversalOptions{Addrs: to.addrs, MasterName: to.masterName, IsClusterMode: to.isCluster}
	if to.vault != nil {
		opt.StreamingCredentialsProvider = redwingProvider{to.vault}
	}
	return redwingClient{redis.NewUniversalClient(opt), redis.NewScript(pushScript)}
}

func (c redwingClient) set(ctx context.Context, key, value string) error {
	return c.rdb.Set(ctx, key, value, 0).Err()
}

func (c redwingClient) get(ctx context.Context, key string) (string, error) {
	return c.rdb.Get(ctx, key).Result()
}

func (c redwingClient) push(ctx context.Context, w write) error {
	return c.rdb.RPush(ctx, w.list, w.id).Err()
}

func (c redwingClient) pushAll(ctx context.Context, writes []write, atomically bool) (each []error, err error) {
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

func (c redwingClient) pushByScript(ctx context.Context, w write) error {
	return c.script.Run(ctx, c.rdb, []string{w.list}, w.id).Err()
}

func (c redwingClient) pop(ctx context.Context, queue string, timeout time.Duration) (string, error) {
	popped, err := c.rdb.BLPop(ctx, timeout, queue).Result()
	switch {
	case err == redis.Nil:
		return "", nil
	case err != nil:
		return "", err
	}
	return popped[1], nil
}

func (c redwingClient) close() { _ = c.rdb.Close() } // every call has returned

type redwingProvider struct{ vault *vault }

func (p redwingProvider) Subscribe(listener auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	now, unsubscribe := p.vault.subscribe(func(next login) { listener.OnNext(next) })
	return now, unsubscribe, nil
}
