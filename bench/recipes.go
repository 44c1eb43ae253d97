package main

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/go-redis/redis_rate/v10"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/delayqueue"
	"github.com/redwing-go/redis/ratelimit"
	"github.com/redwing-go/redis/redistest"
)

// hourlyLimit is more than a run asks of one key, so every call is allowed and stored.
const hourlyLimit = 100_000

var errRefused = errors.New("the limiter refused a call")

func recipes(l *lab) []workload {
	limiters := func(opts ...ratelimit.Option) []entrant {
		return []entrant{
			{name: "Redwing", load: callers(64), open: func() (call, func(), error) { return l.openGCRA(opts) }},
			{name: "redis_rate", load: callers(64), open: l.openRedisRate},
		}
	}
	return []workload{
		{name: "gcra64", title: "GCRA limiter, 64 callers", goal: 2, entrants: limiters()},
		{name: "gcrabare64", title: "GCRA limiter `WithoutReceipts`, 64 callers", goal: 2, entrants: limiters(ratelimit.WithoutReceipts())},
		{name: "queue1m", stretch: slow, title: "Delay queue jobs, 1,000,000 waiting", group: againstItself, entrants: []entrant{
			{name: "1,000,000 waiting", load: callers(64), open: func() (call, func(), error) { return openQueue(1_000_000) }},
			{name: "100,000 waiting", load: callers(64), open: func() (call, func(), error) { return openQueue(100_000) }},
		}},
	}
}

func (l *lab) openGCRA(opts []ratelimit.Option) (call, func(), error) {
	rdb := l.client()
	limiter := ratelimit.NewGCRA(rdb, hourlyLimit, time.Hour, opts...)
	return func(ctx context.Context, n int) error {
		res, err := limiter.Allow(ctx, keys[n%keyCount])
		if err == nil && !res.Allowed {
			return errRefused
		}
		return err
	}, redwingClient{rdb}.close, nil
}

func (l *lab) openRedisRate() (call, func(), error) {
	rdb := goredis.NewClient(&goredis.Options{Addr: l.server.Addr()})
	limiter := redis_rate.NewLimiter(rdb)
	return func(ctx context.Context, n int) error {
		res, err := limiter.Allow(ctx, keys[n%keyCount], redis_rate.PerHour(hourlyLimit))
		if err == nil && res.Allowed != 1 {
			return errRefused
		}
		return err
	}, goredisClient{rdb, rdb.Close}.close, nil
}

// openQueue starts a server with a backlog of later jobs. A call adds a job that
// is due, and waits until a worker has it.
func openQueue(backlog int) (call, func(), error) {
	server, err := redistest.Launch()
	if err != nil {
		return nil, nil, err
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	q := delayqueue.New(rdb, "bench", delayqueue.WithConcurrency(64), delayqueue.WithPollInterval(time.Millisecond))
	running, stop := context.WithCancelCause(context.Background())
	var worker sync.WaitGroup
	closeIt := func() {
		stop(nil)
		worker.Wait()
		redwingClient{rdb}.close()
		server.Close()
	}
	if err := addLater(running, q, backlog); err != nil {
		closeIt()
		return nil, nil, err
	}

	var awaited sync.Map // by payload
	worker.Go(func() {
		stop(q.Run(running, func(_ context.Context, job delayqueue.Job) error {
			if done, ok := awaited.LoadAndDelete(string(job.Payload)); ok {
				close(done.(chan struct{}))
			} else {
				stop(errors.New("a job ran early, or twice"))
			}
			return nil
		}))
	})
	return func(ctx context.Context, n int) error {
		payload := strconv.Itoa(n)
		done := make(chan struct{})
		for {
			if _, taken := awaited.LoadOrStore(payload, done); !taken {
				break
			}
			payload += "+" // another caller has come as far
		}
		if _, err := q.AddAfter(ctx, []byte(payload), 0); err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-running.Done():
			return context.Cause(running)
		}
	}, closeIt, nil
}

func addLater(ctx context.Context, q *delayqueue.Queue, jobs int) error {
	errs := make([]error, 100)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			for n := i; n < jobs && errs[i] == nil; n += len(errs) {
				_, errs[i] = q.AddAfter(ctx, []byte(values[n%keyCount]), time.Hour+time.Duration(n)*time.Millisecond)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
