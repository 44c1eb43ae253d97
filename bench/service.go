package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

// callsPerRequest is what request makes.
const callsPerRequest = 3

// services are requests that come on their own schedule, however slowly they are answered.
func services(l *lab) []workload {
	all := append([]library{redwing}, peers...)
	// redigo cannot keep up with the heavy rate, and would open connections until the server refused.
	bounded := append([]library{redwing}, clusterPeers...)
	return grouped(onSchedule, []workload{
		{name: "light", stretch: slow, title: "Light: 1,000 a second", entrants: field(l.near, arrivals(1_000), request, all...)},
		{name: "steady", stretch: slow, title: "Steady: 8,000 a second", entrants: field(l.near, arrivals(8_000), request, all...)},
		{name: "heavy", stretch: slow, title: "Heavy: 25,000 a second", entrants: field(l.near, arrivals(25_000), request, bounded...)},
	})
}

// request computes a little, and makes three calls, each after the last one's reply.
func request(ctx context.Context, c client, n int) error {
	compute()
	if err := get(ctx, c, n); err != nil {
		return err
	}
	if err := get(ctx, c, n*callerStride); err != nil {
		return err
	}
	return c.set(ctx, keys[n%keyCount], values[n%keyCount])
}

var page [4 << 10]byte

// compute keeps a processor busy for a few microseconds.
func compute() { sha256.Sum256(page[:]) }

// arrivals returns a load that starts each call in a new goroutine, at random times that are the
// same for every client. Latency counts from when a call was due, so falling behind shows.
func arrivals(perSecond float64) load {
	return func(c call, length time.Duration) (sample, error) {
		clock, err := newAlarm()
		if err != nil {
			return sample{}, err
		}
		defer clock.close()
		random := rand.New(rand.NewPCG(1, 1))
		var mu sync.Mutex // guards seen
		seen := make([]tally, 1)
		var wg sync.WaitGroup
		defer wg.Wait()

		runtime.GC()
		before := usageNow()
		var offset time.Duration
		for n := 0; offset <= length; n++ {
			due := before.at.Add(offset)
			if err := clock.sleepUntil(due); err != nil {
				return sample{}, err
			}
			wg.Go(func() {
				ctx, cancel := context.WithCancel(context.Background())
				defer cancel()
				err := c(ctx, n)
				took := time.Since(due)
				mu.Lock()
				defer mu.Unlock()
				seen[0].calls++
				seen[0].err = cmp.Or(seen[0].err, err)
				seen[0].latency.add(took)
			})
			offset += time.Duration(random.ExpFloat64() / perSecond * float64(time.Second))
		}
		wg.Wait()
		return summarize(seen, callsPerRequest, before)
	}
}
