package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/redistest"
)

const replicaTimeout = 5 * time.Second

var counters, _ = series("counter", keyCount, 0)

// writes compare the guarantees that a context can ask for with what a user of go-redis has.
func writes(l *lab) []workload {
	withReplica := func(ctx context.Context) context.Context { return redis.WithReplicas(ctx, 1, replicaTimeout) }
	return []workload{
		{name: "once64", title: "`Once` `Incr` against a plain one, 64 callers", goal: 1, entrants: []entrant{
			{name: "Redwing", load: callers(64), open: incrOn(l.near, redis.Once)},
			{name: "go-redis", load: callers(64), open: peerOn(l.near, plainIncr)},
		}},
		{name: "replicas64", title: "`WithReplicas` `Incr` against `Incr` and `Wait`, 64 callers", goal: 3, entrants: []entrant{
			{name: "Redwing", load: callers(64), open: incrOn(l.replicated, withReplica)},
			{name: "go-redis", load: callers(64), open: peerOn(l.replicated, incrAndWait)},
		}},
	}
}

func incrOn(t target, terms func(context.Context) context.Context) func() (call, func(), error) {
	return func() (call, func(), error) {
		to, err := t()
		if err != nil {
			return nil, nil, err
		}
		rdb := redis.NewClient(&redis.Options{Addr: to.addrs[0]})
		return func(ctx context.Context, n int) error {
			return rdb.Incr(terms(ctx), counters[n%keyCount]).Err()
		}, redwingClient{rdb}.close, nil
	}
}

func peerOn(t target, work func(context.Context, *goredis.Client, string) error) func() (call, func(), error) {
	return func() (call, func(), error) {
		to, err := t()
		if err != nil {
			return nil, nil, err
		}
		rdb := goredis.NewClient(&goredis.Options{Addr: to.addrs[0]})
		return func(ctx context.Context, n int) error {
			return work(ctx, rdb, counters[n%keyCount])
		}, goredisClient{rdb, rdb.Close}.close, nil
	}
}

func plainIncr(ctx context.Context, rdb *goredis.Client, key string) error {
	return rdb.Incr(ctx, key).Err()
}

func incrAndWait(ctx context.Context, rdb *goredis.Client, key string) error {
	p := rdb.Pipeline()
	p.Incr(ctx, key)
	wait := p.Do(ctx, "wait", 1, replicaTimeout.Milliseconds())
	if _, err := p.Exec(ctx); err != nil {
		return err
	}
	return expect("WAIT", fmt.Sprint(wait.Val()), "1")
}

// startReplicated returns a master whose replica has caught up.
func (l *lab) startReplicated() (endpoint, error) {
	master, err := redistest.Launch(redistest.WithArgs("--repl-diskless-sync-delay", "0"))
	if err != nil {
		return endpoint{}, err
	}
	l.closers = append(l.closers, master.Close)
	host, port, _ := net.SplitHostPort(master.Addr())
	replica, err := redistest.Launch(redistest.WithArgs("--replicaof", host, port))
	if err != nil {
		return endpoint{}, err
	}
	l.closers = append(l.closers, replica.Close)
	rdb := redis.NewClient(&redis.Options{Addr: master.Addr()})
	defer rdb.Close()
	return endpoint{addrs: []string{master.Addr()}}, rdb.Incr(redis.WithReplicas(context.Background(), 1, time.Minute), "ready").Err()
}

// receiptMemory writes for longer than a receipt lives, and looks at the server every 30 s.
func receiptMemory() (string, error) {
	const (
		rate, keys, writers = 50_000, 100_000, 64
		period, periods     = 30 * time.Second, 3
	)
	server, err := redistest.Launch()
	if err != nil {
		return "", err
	}
	defer server.Close()
	ctx := context.Background()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()
	names, _ := series("counter", keys, 0)
	_, err = rdb.Pipelined(ctx, func(p redis.Pipeliner) error {
		for _, name := range names {
			p.IncrBy(ctx, name, 1_000_000)
		}
		return nil
	})
	if err != nil {
		return "", err
	}

	var figures []string
	var sent atomic.Int64
	began := time.Now()
	for n := range periods {
		end := int64(n+1) * rate * int64(period/time.Second)
		err := together(writers, func() error {
			for i := sent.Add(1); i <= end; i = sent.Add(1) {
				time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / rate)))
				if err := rdb.Incr(redis.Once(ctx), names[i%keys]).Err(); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		figure, err := describeReceipts(ctx, rdb)
		if err != nil {
			return "", err
		}
		figures = append(figures, fmt.Sprintf("%s after %.0f s", figure, time.Since(began).Seconds()))
	}
	return strings.Join(figures, "; "), nil
}

// together returns the first error of n calls of work that run at once.
func together(n int, work func() error) error {
	errs := make(chan error, n)
	for range n {
		go func() { errs <- work() }()
	}
	var first error
	for range n {
		first = cmp.Or(first, <-errs)
	}
	return first
}

func describeReceipts(ctx context.Context, rdb *redis.Client) (string, error) {
	receipts, err := rdb.Keys(ctx, "*:redwing-once:*").Result()
	if err != nil {
		return "", err
	}
	p := rdb.Pipeline()
	for _, name := range receipts {
		p.MemoryUsage(ctx, name)
	}
	sizes, err := p.Exec(ctx)
	if err != nil && !errors.Is(err, redis.Nil) { // one may have expired meanwhile
		return "", err
	}
	var bytes int64
	for _, size := range sizes {
		bytes += size.(*redis.IntCmd).Val()
	}
	return fmt.Sprintf("%s receipts in %.1f MB", count(float64(len(receipts))), float64(bytes)/1e6), nil
}
