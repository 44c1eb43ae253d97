package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/redistest"
)

const (
	stalledCallers = 50_000
	// stallFor is long enough for every caller to have come to rest.
	stallFor = 2 * time.Second
)

func stalledCrowds() (string, error) {
	batched, err := stalledCrowd(false)
	if err != nil {
		return "", err
	}
	pooled, err := stalledCrowd(true)
	return fmt.Sprintf("%.1f KiB; with `DisableBatching`, %.1f KiB", batched/1024, pooled/1024), err
}

// stalledCrowd returns the bytes that each caller takes, when a busy client's server has stopped.
func stalledCrowd(disableBatching bool) (float64, error) {
	server, err := redistest.Launch()
	if err != nil {
		return 0, err
	}
	defer server.Close()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr(), DisableBatching: disableBatching, ReadTimeout: time.Minute})
	var crowd sync.WaitGroup
	defer crowd.Wait()
	defer rdb.Close() // ends their calls
	set := func(ctx context.Context, n int) error {
		return rdb.Set(ctx, keys[n%keyCount], values[n%keyCount], 0).Err()
	}
	if _, err := callers(512)(set, 100*time.Millisecond); err != nil {
		return 0, err
	}

	before := liveMemory()
	if err := server.Pause(); err != nil {
		return 0, err
	}
	for n := range stalledCallers {
		crowd.Go(func() { _ = set(context.Background(), n) })
	}
	time.Sleep(stallFor)
	return float64(liveMemory()-before) / stalledCallers, nil
}

func liveMemory() int64 {
	heap := liveHeap()
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	return heap + int64(mem.StackInuse)
}
