// Package soak_test runs mixed work and checked histories under random faults: for a moment
// in make test, and for ten minutes in make soak.
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var length = flag.Duration("soak", 15*time.Second, "how long the soak runs")

// share returns how long one spec runs, if that is enough to meet each of its faults.
func share() time.Duration {
	const timedSpecs = 5 // the one below, and those in guarantees_test.go
	return *length / timedSpecs
}

func TestSoak(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Soak")
}

var _ = It("gives no wrong reply, doubles no write and stays flat, under cuts and restarts", func() {
	// Redis writes its log before it replies, so a kill loses nothing acknowledged.
	server := redistest.Start(GinkgoT(), redistest.WithArgs("--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-min-size", "8mb"))
	proxy := faultproxy.Start(GinkgoT(), server.Addr())
	before := testkit.Goroutines()

	judge := Connect(redis.Options{Addr: server.Addr(), MaxRetries: 1000})
	clients := []*redis.Client{judge}
	running, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	finish := func() {
		stop()
		workers.Wait()
		for _, rdb := range clients {
			_ = rdb.Close() // a failed spec closes them twice
		}
	}
	defer finish()

	counts := new(tally)
	for i, opt := range []redis.Options{{}, {ContextTimeoutEnabled: true, PoolSize: 2}, {Cache: &redis.CacheOptions{MaxBytes: 1 << 20}}, {Protocol: 2}} {
		opt.Addr = proxy.Addr()
		opt.ReadTimeout = 500 * time.Millisecond
		rdb := Connect(opt)
		clients = append(clients, rdb)
		for n := range 12 {
			w := &worker{rdb: rdb, judge: judge, name: fmt.Sprintf("%d:%d", i, n), counts: counts, random: seeded(100*i + n + 1)}
			workers.Go(func() {
				defer GinkgoRecover()
				if n == 0 {
					w.publishAndListen(running)
				} else {
					w.work(running)
				}
			})
		}
	}

	var heap, goroutines []int
	random, faults, started := seeded(0), 0, time.Now()
	goesOn := func() bool { return time.Since(started) < share() && !CurrentSpecReport().Failed() }
	for ; faults < len(faultKinds) || goesOn(); faults++ {
		Elapse(time.Duration(random.Int64N(int64(min(share()/8, 2*time.Second)))))
		heap = append(heap, int(testkit.LiveHeap()))
		goroutines = append(goroutines, runtime.NumGoroutine())
		faultKinds[faults%len(faultKinds)](server, proxy, random)
		if faults%30 == 29 {
			fmt.Printf("%v: %v, %d KiB of heap, %d goroutines\n", time.Since(started).Round(time.Second), counts, heap[faults]>>10, goroutines[faults])
		}
	}
	Eventually(counts.missing, time.Minute).Should(BeEmpty(), "kinds of work that never succeeded")
	finish()
	before.ExpectNoLeaks()

	earlyHeap, lateHeap := thirds(heap)
	early, late := thirds(goroutines)
	fmt.Printf("%d faults: %v. Medians of the first and the last third: %d and %d KiB of heap, %d and %d goroutines.\n",
		faults, counts, earlyHeap>>10, lateHeap>>10, early, late)
	if share() >= time.Minute { // a shorter run is all warm-up
		Expect(lateHeap).To(BeNumerically("<", earlyHeap*5/4))
		Expect(late).To(BeNumerically("<", early*5/4))
	}
})

var faultKinds = []func(*redistest.Server, *faultproxy.Proxy, *rand.Rand){
	func(_ *redistest.Server, proxy *faultproxy.Proxy, _ *rand.Rand) { proxy.CutAll() },
	func(_ *redistest.Server, proxy *faultproxy.Proxy, random *rand.Rand) {
		proxy.CutRandomly(random.Uint64(), 5000)
		Elapse(min(share()/10, time.Second))
		proxy.CutRandomly(0, 0)
	},
	func(_ *redistest.Server, proxy *faultproxy.Proxy, random *rand.Rand) {
		proxy.FreezeExisting()
		Elapse(time.Duration(random.IntN(1000)) * time.Millisecond)
		proxy.Thaw()
	},
	func(server *redistest.Server, _ *faultproxy.Proxy, _ *rand.Rand) {
		Expect(server.Restart()).To(Succeed())
	},
}

func seeded(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), uint64(stream)))
}

// thirds returns the medians of the first and the last third of the samples.
func thirds(samples []int) (first, last int) {
	n := len(samples) / 3
	return slices.Sorted(slices.Values(samples[:n]))[n/2], slices.Sorted(slices.Values(samples[len(samples)-n:]))[n/2]
}
