package sentinel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A write is one INCR of a key of its own, so that its loss or repetition shows.
type write struct {
	key        string
	start, end time.Time
	err        error
}

// load writes from several goroutines until it is stopped.
type load struct {
	stop func()

	mu     sync.Mutex
	writes []write
}

func startLoad(c doer) *load {
	GinkgoHelper()
	var wg sync.WaitGroup
	running, cancel := context.WithCancel(ctx)
	l := &load{stop: func() {
		cancel()
		wg.Wait()
	}}
	DeferCleanup(l.stop)
	for writer := range 8 {
		wg.Go(func() {
			for i := 0; running.Err() == nil; i++ {
				w := write{key: fmt.Sprintf("w%d:%d", writer, i), start: time.Now()}
				w.err = c.Do(ctx, "incr", w.key).Err()
				w.end = time.Now()
				l.mu.Lock()
				l.writes = append(l.writes, w)
				l.mu.Unlock()
				Elapse(2 * time.Millisecond)
			}
		})
	}
	l.await()
	return l
}

// await waits until 100 more writes have succeeded.
func (l *load) await() {
	GinkgoHelper()
	since := time.Now()
	Eventually(func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(slices.DeleteFunc(slices.Clone(l.writes), func(w write) bool { return w.err != nil || w.start.Before(since) }))
	}).Should(BeNumerically(">=", 100))
}

// An audit is what became of a load's writes.
type audit struct {
	Writes, Lost, Unknown, Failed int
	// LastBad is when the last write that failed or was lost began.
	LastBad time.Time
}

// settle lets the load run on for a while, stops it, and checks on the final
// master that no write ran twice, that none ran which was reported as not sent,
// and that all which began after the client had moved are there.
func (l *load) settle(master *redis.Client) (a audit) {
	GinkgoHelper()
	moved := time.Now()
	l.await()
	l.stop()
	args := []any{"mget"}
	for _, w := range l.writes {
		args = append(args, w.key)
	}
	values, err := master.Do(ctx, args...).Slice()
	Expect(err).NotTo(HaveOccurred())
	for i, w := range l.writes {
		a.Writes++
		Expect(values[i]).To(Or(BeNil(), Equal("1")), "%s ran twice", w.key)
		switch {
		case w.err == nil && values[i] != nil:
			continue
		case w.err == nil:
			a.Lost++
		case errors.Is(w.err, redis.ErrOutcomeUnknown):
			a.Unknown++
		default:
			a.Failed++
			Expect(values[i]).To(BeNil(), "%s ran, and failed with %v", w.key, w.err)
		}
		Expect(w.start).To(BeTemporally("<", moved), "%s is missing, with the error %v", w.key, w.err)
		if w.start.After(a.LastBad) {
			a.LastBad = w.start
		}
	}
	return a
}
