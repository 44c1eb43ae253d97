package clientkit

import (
	"slices"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Async runs fn in the background, and delivers its result.
func Async[T any](fn func() T) <-chan T {
	result := make(chan T, 1)
	go func() {
		defer close(result)
		defer ginkgo.GinkgoRecover()
		result <- fn()
	}()
	return result
}

// Await returns the next value from result, and fails the spec if that takes too long.
func Await[T any](result <-chan T) (v T) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(result).Should(gomega.Receive(&v))
	return v
}

// Together runs fn in n goroutines, and waits for them.
func Together(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			defer ginkgo.GinkgoRecover()
			fn(i)
		})
	}
	wg.Wait()
}

// Elapse lets real time go by, where that time is the spec's input: a slow server
// or handler, the length of a fault, the pace of a load. Never use it to wait for
// something to happen. That takes Eventually, or package bubble.
func Elapse(d time.Duration) { time.Sleep(d) }

// A Journal is a list that goroutines may add to. Its zero value is empty.
type Journal[T any] struct {
	mu      sync.Mutex // guards entries
	entries []T
}

// Add appends an entry.
func (j *Journal[T]) Add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

// All returns a copy of the entries so far.
func (j *Journal[T]) All() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}
