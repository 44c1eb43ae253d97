// Package sharded holds what the Ring and Cluster suites share: a write load, a
// recording hook, and the specs that hold for both.
package sharded

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
)

// Patience is how long a spec waits for what must happen.
const Patience = 30 * time.Second

// Client is a Ring or a ClusterClient.
type Client interface {
	redis.UniversalClient
	BatchStats() redis.BatchStats
	DoRaw(ctx context.Context, args ...any) *redis.RawCmd
	ForEachShard(ctx context.Context, fn func(context.Context, *redis.Client) error) error
}

// A Write is one call that increments a key of its own.
type Write struct {
	Key        string
	Err        error
	Began, End time.Time
}

// A Style is a way to increment a key.
type Style func(ctx context.Context, c Client, key string) error

// Styles are a command, a pipeline, a transaction and Watch. Each also checks that
// it reads what it wrote.
var Styles = []Style{
	func(ctx context.Context, c Client, key string) error { return c.Incr(ctx, key).Err() },
	func(ctx context.Context, c Client, key string) error { return incrThenGet(ctx, c.Pipeline(), key) },
	func(ctx context.Context, c Client, key string) error { return incrThenGet(ctx, c.TxPipeline(), key) },
	func(ctx context.Context, c Client, key string) error {
		return c.Watch(ctx, func(tx *redis.Tx) error {
			if err := tx.Exists(ctx, key).Err(); err != nil {
				return err
			}
			return incrThenGet(ctx, tx.TxPipeline(), key)
		}, key)
	},
}

func incrThenGet(ctx context.Context, p redis.Pipeliner, key string) error {
	incr := p.Incr(ctx, key)
	get := p.Get(ctx, key)
	if _, err := p.Exec(ctx); incr.Err() != nil {
		return errors.Join(incr.Err(), err)
	}
	missing := errors.Is(get.Err(), redis.Nil)
	wrong := get.Err() == nil && get.Val() != "1"
	if missing || wrong {
		return fmt.Errorf("wrote 1 and then got %v", get)
	}
	return nil
}

// A Load is two writers of each style.
type Load struct {
	stop func()

	mu     sync.Mutex
	writes []Write
}

// StartLoad writes keys that start with the prefixes, until Stop or the spec's end.
func StartLoad(c Client, prefixes ...string) *Load {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	l := &Load{stop: func() { cancel(); wg.Wait() }}
	for writer := range 2 * len(Styles) {
		wg.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				w := Write{Key: fmt.Sprintf("%s:%d:%d", prefixes[i%len(prefixes)], writer, i), Began: time.Now()}
				w.Err = Styles[writer%len(Styles)](context.WithoutCancel(ctx), c, w.Key)
				w.End = time.Now()
				l.mu.Lock()
				l.writes = append(l.writes, w)
				l.mu.Unlock()
				clientkit.Elapse(time.Millisecond)
			}
		})
	}
	DeferCleanup(l.stop)
	return l
}

// Writes returns the calls that have ended.
func (l *Load) Writes() []Write {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.writes)
}

// Await waits until n calls in a row that began after now have succeeded.
func (l *Load) Await(n int) {
	GinkgoHelper()
	now := time.Now()
	from := len(l.Writes())
	Eventually(func() (run int) {
		for _, w := range l.Writes()[from:] {
			if w.Err != nil {
				run = 0
			} else if w.Began.After(now) {
				run++
			}
		}
		return run
	}, Patience).Should(BeNumerically(">=", n))
}

// Stop ends the load, and returns its calls.
func (l *Load) Stop() []Write {
	l.stop()
	return l.Writes()
}

// Failed returns the writes that have an error.
func Failed(writes []Write) []Write {
	return slices.DeleteFunc(slices.Clone(writes), func(w Write) bool { return w.Err == nil })
}

// ExpectAtMostOnce checks each write against the sum of its key over the stores: 1
// if it succeeded, 0 if it failed, and either if its outcome is unknown or mayLose
// says that the server which took it was lost.
func ExpectAtMostOnce(writes []Write, mayLose func(Write) bool, stores ...redis.Cmdable) {
	GinkgoHelper()
	keys := make([]string, len(writes))
	counts := make([]int, len(writes))
	for i, w := range writes {
		keys[i] = w.Key
	}
	for _, store := range stores {
		values, err := store.MGet(context.Background(), keys...).Result()
		Expect(err).NotTo(HaveOccurred())
		for i, v := range values {
			n, _ := strconv.Atoi(fmt.Sprint(v)) // a missing key counts 0
			counts[i] += n
		}
	}
	for i, w := range writes {
		switch n := counts[i]; {
		case n == 1 && w.Err == nil, n == 0 && w.Err != nil:
		case n == 1 && errors.Is(w.Err, redis.ErrOutcomeUnknown), n == 0 && mayLose != nil && mayLose(w):
		default:
			Fail(fmt.Sprintf("%s was written %d times, and its error was %v", w.Key, n, w.Err))
		}
	}
}
