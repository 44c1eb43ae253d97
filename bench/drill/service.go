package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	callers = 64
	// thinkTime is a caller's pause between two calls.
	thinkTime = 5 * time.Millisecond
	// accounts is the number of hash tags. Each has two lists and a string to read.
	accounts = 256

	// The workers of the busy queue are woken all the time. Those of the quiet one are blocked
	// through most of an operation.
	busyQueue       = "list:{busy}"
	quietQueue      = "list:{quiet}"
	quietOdds       = 1000 // one job in so many is for the quiet queue
	workersPerQueue = 2
	popTimeout      = time.Second
)

func debits(account int) string  { return fmt.Sprintf("list:{%d}:debits", account) }
func credits(account int) string { return fmt.Sprintf("list:{%d}:credits", account) }

// profile is a key whose value is its name, so that a reply to another call shows.
func profile(account int) string { return fmt.Sprintf("profile:{%d}", account) }

// A service is callers and queue workers that share a client. It retries nothing itself.
type service struct {
	client client
	ledger *ledger

	stopping atomic.Bool
	lull     sync.RWMutex // each call of a caller holds it for reading
	running  sync.WaitGroup
}

func startService(c client) (*service, error) {
	for account := range accounts {
		if err := c.set(context.Background(), profile(account), profile(account)); err != nil {
			return nil, err
		}
	}
	s := &service{client: c, ledger: newLedger()}
	for i := range callers {
		s.running.Go(func() { s.call(rand.New(rand.NewPCG(1, uint64(i)))) })
	}
	for range workersPerQueue {
		s.running.Go(func() { s.work(busyQueue) })
		s.running.Go(func() { s.work(quietQueue) })
	}
	return s, nil
}

// rest keeps the callers quiet for d. The workers go on waiting for jobs.
func (s *service) rest(d time.Duration) {
	s.lull.Lock()
	defer s.lull.Unlock()
	time.Sleep(d)
}

// stop returns once every call has.
func (s *service) stop() {
	s.stopping.Store(true)
	s.running.Wait()
}

// call is one caller. Its stall lasts from the start of a call until that or a later one
// succeeds, so failing fast does not shorten it.
func (s *service) call(random *rand.Rand) {
	kinds := []func(context.Context, *rand.Rand) error{s.append, s.read, s.pipeline, s.transact, s.script, s.enqueue}
	var waited time.Duration
	for !s.stopping.Load() {
		kind := kinds[random.IntN(len(kinds))]
		s.lull.RLock()
		began := time.Now()
		err := kind(context.Background(), random)
		waited += time.Since(began)
		s.lull.RUnlock()

		s.ledger.noteCall(err)
		s.ledger.noteWait(waited)
		waited += thinkTime
		if err == nil {
			waited = 0
		}
		time.Sleep(thinkTime)
	}
}

func (s *service) append(ctx context.Context, random *rand.Rand) error {
	return s.push(ctx, debits(random.IntN(accounts)))
}

func (s *service) enqueue(ctx context.Context, random *rand.Rand) error {
	if random.IntN(quietOdds) == 0 {
		return s.push(ctx, quietQueue)
	}
	return s.push(ctx, busyQueue)
}

func (s *service) push(ctx context.Context, list string) error {
	w := s.ledger.newWrite(list)
	err := s.client.push(ctx, w)
	s.ledger.noteWrite(w, err)
	return err
}

func (s *service) read(ctx context.Context, random *rand.Rand) error {
	key := profile(random.IntN(accounts))
	value, err := s.client.get(ctx, key)
	if err == nil && value != key {
		return fmt.Errorf("%s has the wrong value %q", key, value)
	}
	return err
}

// pipeline writes to several accounts, which in a cluster are on several nodes.
func (s *service) pipeline(ctx context.Context, random *rand.Rand) error {
	writes := make([]write, 4)
	for i := range writes {
		writes[i] = s.ledger.newWrite(credits(random.IntN(accounts)))
	}
	return s.pushAll(ctx, writes, false)
}

// transact writes to two keys of one slot, which a migration can split.
func (s *service) transact(ctx context.Context, random *rand.Rand) error {
	account := random.IntN(accounts)
	return s.pushAll(ctx, []write{s.ledger.newWrite(debits(account)), s.ledger.newWrite(credits(account))}, true)
}

func (s *service) pushAll(ctx context.Context, writes []write, atomically bool) error {
	each, err := s.client.pushAll(ctx, writes, atomically)
	for i, w := range writes {
		s.ledger.noteWrite(w, each[i])
	}
	return cmp.Or(err, cmp.Or(each...))
}

func (s *service) script(ctx context.Context, random *rand.Rand) error {
	w := s.ledger.newWrite(debits(random.IntN(accounts)))
	err := s.client.pushByScript(ctx, w)
	s.ledger.noteWrite(w, err)
	return err
}

// work is one queue worker.
func (s *service) work(queue string) {
	for !s.stopping.Load() {
		id, err := s.client.pop(context.Background(), queue, popTimeout)
		s.ledger.noteCall(err)
		if id != "" {
			s.ledger.noteTaken(write{queue, id})
		}
		if err != nil {
			time.Sleep(thinkTime)
		}
	}
}
