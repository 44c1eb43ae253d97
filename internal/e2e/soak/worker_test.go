package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

const taskKinds = 7

var tasks = [taskKinds]struct {
	name string
	run  func(*worker, context.Context) error
}{
	{"command", (*worker).command},
	{"echo", (*worker).echo},
	{"pipeline", func(w *worker, ctx context.Context) error { return w.several(ctx, w.rdb.Pipeline(), false) }},
	{"transaction", func(w *worker, ctx context.Context) error { return w.several(ctx, w.rdb.TxPipeline(), true) }},
	{"watch", (*worker).watch},
	{"blocking", (*worker).blocking},
	{"reread", (*worker).reread},
}

type tally struct {
	succeeded                 [taskKinds]atomic.Int64
	failed, inDoubt, messages atomic.Int64
}

func (t *tally) missing() (names []string) {
	for i, task := range tasks {
		if t.succeeded[i].Load() == 0 {
			names = append(names, task.name)
		}
	}
	if t.messages.Load() == 0 {
		names = append(names, "pub/sub")
	}
	return names
}

func (t *tally) String() string {
	var succeeded int64
	for i := range t.succeeded {
		succeeded += t.succeeded[i].Load()
	}
	return fmt.Sprintf("%d tasks done, %d failed, %d writes in doubt, %d messages", succeeded, t.failed.Load(), t.inDoubt.Load(), t.messages.Load())
}

// A worker uses each key for one write, so that a lost or a doubled one shows.
type worker struct {
	rdb    *redis.Client
	judge  *redis.Client // meets no cuts, and waits out restarts
	name   string
	serial int
	random *rand.Rand
	counts *tally
}

func (w *worker) newKey() string {
	w.serial++
	return w.name + ":" + strconv.Itoa(w.serial)
}

func (w *worker) work(running context.Context) {
	for running.Err() == nil {
		patience := time.Minute
		if w.random.IntN(10) == 0 {
			patience = time.Duration(w.random.IntN(5000)) * time.Microsecond
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		if i := w.random.IntN(len(tasks)); tasks[i].run(w, ctx) == nil {
			w.counts.succeeded[i].Add(1)
		} else {
			w.counts.failed.Add(1)
		}
		cancel()
	}
}

// audit checks each increment of a new key against what the server holds, and
// returns that.
func (w *worker) audit(keys []string, cmds ...*redis.IntCmd) []any {
	ctx := context.Background()
	held, err := w.judge.MGet(ctx, keys...).Result()
	Expect(err).NotTo(HaveOccurred())
	for i, cmd := range cmds {
		switch err := cmd.Err(); {
		case err == nil:
			Expect([]any{cmd.Val(), held[i]}).To(Equal([]any{int64(1), "1"}), "%v", cmd)
		case errors.Is(err, redis.ErrOutcomeUnknown):
			w.counts.inDoubt.Add(1)
			Expect(held[i]).To(Or(BeNil(), Equal("1")), "%v", cmd)
		default:
			Expect(held[i]).To(BeNil(), "%v", cmd)
		}
	}
	w.judge.Del(ctx, keys...)
	return held
}

func (w *worker) command(ctx context.Context) error {
	key := w.newKey()
	cmd := w.rdb.Incr(ctx, key)
	w.audit([]string{key}, cmd)
	return cmd.Err()
}

func (w *worker) echo(ctx context.Context) error {
	text := strings.Repeat(w.newKey(), 1<<w.random.IntN(15))
	got, err := w.rdb.Echo(ctx, text).Result()
	Expect(err != nil || got == text).To(BeTrue(), "sent %.30q, got %.30q", text, got)
	return err
}

func (w *worker) several(ctx context.Context, p redis.Pipeliner, atomically bool) error {
	var keys []string
	var writes []*redis.IntCmd
	var echoes []*redis.StringCmd
	for range 1 + w.random.IntN(30) {
		key := w.newKey()
		keys = append(keys, key)
		writes = append(writes, p.Incr(ctx, key))
		echoes = append(echoes, p.Echo(ctx, key))
	}
	_, err := p.Exec(ctx)
	held := w.audit(keys, writes...)
	for i, echo := range echoes {
		Expect(echo.Err() != nil || echo.Val() == keys[i]).To(BeTrue(), "%v", echo)
		Expect(!atomically || held[i] == held[0]).To(BeTrue(), "a part of a transaction ran: %v", held)
	}
	return err
}

func (w *worker) watch(ctx context.Context) error {
	return w.rdb.Watch(ctx, func(tx *redis.Tx) error { return w.several(ctx, tx.TxPipeline(), true) }, w.newKey())
}

// blocking pops an element that is pushed meanwhile.
func (w *worker) blocking(ctx context.Context) error {
	key, pushed := w.newKey(), make(chan struct{})
	time.AfterFunc(time.Duration(w.random.IntN(3000))*time.Microsecond, func() {
		defer close(pushed)
		w.judge.RPush(context.Background(), key, key)
	})
	popped, err := w.rdb.BLPop(ctx, time.Second, key).Result()
	<-pushed
	if err == nil {
		Expect(popped).To(Equal([]string{key, key}))
	}
	w.judge.Del(context.Background(), key)
	return err
}

// reread reads its own writes, which in one client come from the cache.
func (w *worker) reread(ctx context.Context) error {
	key := w.newKey()
	defer w.judge.Del(context.Background(), key)
	for version := range 3 {
		if err := w.rdb.Set(ctx, key, version, time.Minute).Err(); err != nil {
			return err
		}
		for range 2 {
			got, err := w.rdb.Get(ctx, key).Int()
			Expect(err).NotTo(Equal(redis.Nil), "key %s", key)
			if err != nil {
				return err
			}
			Expect(got).To(Equal(version), "key %s", key)
		}
	}
	return nil
}

// publishAndListen checks that each message is its own, and comes at most once.
func (w *worker) publishAndListen(running context.Context) {
	sub := w.rdb.Subscribe(running, w.name)
	listened := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(listened)
		var recent [4096]int
		for msg := range sub.Channel() {
			n, err := strconv.Atoi(strings.TrimPrefix(msg.Payload, w.name+":"))
			Expect(err).NotTo(HaveOccurred())
			Expect(recent[n%len(recent)]).NotTo(Equal(n), "a message came twice")
			recent[n%len(recent)] = n
			w.counts.messages.Add(1)
		}
	}()
	for running.Err() == nil {
		w.rdb.Publish(running, w.name, w.newKey())
		Elapse(time.Millisecond)
	}
	Expect(sub.Close()).To(Succeed())
	<-listened
}
