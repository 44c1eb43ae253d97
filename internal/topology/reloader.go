package topology

import (
	"context"
	"sync"
	"time"
)

// Spacing is the least time between a load and one that Request asks for.
const Spacing = 100 * time.Millisecond

// A Reloader runs a load function on demand and at intervals, one at a time:
// however many ask while one runs, they share the next. Its goroutine starts
// with the first demand.
type Reloader struct {
	ctx  context.Context
	load func(context.Context) (next time.Duration, err error)

	start        sync.Once
	asked, urged chan struct{} // each holds a token only while next is set

	mu            sync.Mutex // guards the fields below
	running, next *round
}

// A round is one load, which any number of callers may wait for.
type round struct {
	done chan struct{}
	err  error
}

// NewReloader returns a Reloader that works until ctx ends. load tells how soon
// it is to run again unasked, or 0 for never.
func NewReloader(ctx context.Context, load func(context.Context) (next time.Duration, err error)) *Reloader {
	return &Reloader{ctx: ctx, load: load, asked: make(chan struct{}, 1), urged: make(chan struct{}, 1)}
}

// Request asks for a load soon, and does not wait.
func (r *Reloader) Request() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schedule(false)
}

// Urge is Request without Spacing.
func (r *Reloader) Urge() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schedule(true)
}

// Refresh waits for a load that starts after this call, without Spacing.
func (r *Reloader) Refresh(ctx context.Context) error {
	r.mu.Lock()
	next := r.schedule(true)
	r.mu.Unlock()
	return r.wait(ctx, next)
}

// Join waits for the load that is running. If none is, it does as Refresh does.
func (r *Reloader) Join(ctx context.Context) error {
	r.mu.Lock()
	current := r.running
	if current == nil {
		current = r.schedule(true)
	}
	r.mu.Unlock()
	return r.wait(ctx, current)
}

// Settle waits for the loads that have been asked for, if there are any.
func (r *Reloader) Settle(ctx context.Context) {
	r.mu.Lock()
	last := r.next
	if last == nil {
		last = r.running
	}
	r.mu.Unlock()
	if last != nil {
		_ = r.wait(ctx, last) // the caller goes on with whatever is known
	}
}

// schedule returns the next round, asking for one if need be. An urgent one does not
// wait for Spacing. r.mu is held.
func (r *Reloader) schedule(urgent bool) *round {
	r.start.Do(func() { go r.run() })
	if r.next == nil {
		r.next = &round{done: make(chan struct{})}
		r.asked <- struct{}{}
	}
	if urgent && len(r.urged) == 0 {
		r.urged <- struct{}{}
	}
	return r.next
}

func (r *Reloader) wait(ctx context.Context, until *round) error {
	select {
	case <-until.done:
		return until.err
	case <-ctx.Done():
		return ctx.Err()
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

func (r *Reloader) run() {
	spaced := time.After(0)
	var due <-chan time.Time
	for {
		select {
		case <-due:
			r.Request()
			continue
		case <-r.asked:
		case <-r.ctx.Done():
			return
		}
		select {
		case <-spaced:
		case <-r.urged:
		case <-r.ctx.Done():
		}
		if r.ctx.Err() != nil {
			return
		}
		next := r.loadOnce()
		spaced = time.After(Spacing)
		due = nil
		if next > 0 {
			due = time.After(next)
		}
	}
}

func (r *Reloader) loadOnce() (next time.Duration) {
	r.mu.Lock()
	current := r.next
	r.running = current
	r.next = nil
	select {
	case <-r.urged: // it was about this round, and must not hurry the next
	default:
	}
	r.mu.Unlock()

	next, current.err = r.load(r.ctx)

	r.mu.Lock()
	r.running = nil
	r.mu.Unlock()
	close(current.done)
	return next
}
