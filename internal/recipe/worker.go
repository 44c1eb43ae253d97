package recipe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/redwing-go/redis"
)

const (
	// maxBatch keeps a fetch from holding up the server.
	maxBatch = 100
	// StopGrace is how long a stopping worker goes on trying to reach the server.
	StopGrace = 2 * time.Second
)

var (
	errLeaseLost = errors.New("the lease was lost")
	errGoexit    = errors.New("the handler called runtime.Goexit")
)

// A Task is one attempt at a job that a worker holds under a lease. All but Handle
// are idempotent, and change nothing once the attempt has lost its lease.
type Task interface {
	// ID names the job in the log.
	ID() string
	// Handle does the work.
	Handle(ctx context.Context) error
	// Renew extends the lease, and reports whether it is still held.
	Renew(ctx context.Context) (bool, error)
	// Finish records the result of Handle, and reports whether the lease was held.
	Finish(ctx context.Context, failure error) (bool, error)
	// GiveBack frees the job at once, and does not count the attempt.
	GiveBack(ctx context.Context) (bool, error)
}

// A Worker fetches tasks and runs them.
type Worker struct {
	Concurrency int
	Lease       time.Duration
	Log         *slog.Logger
	// Fetch returns at most n tasks, and how long to wait before the next call.
	// After an error, the next call has an n that is no smaller.
	Fetch func(ctx context.Context, n int) ([]Task, time.Duration, error)
}

// Run works until ctx ends or an error comes that waiting will not cure, which it
// returns. All that it started has ended by then.
func (w *Worker) Run(parent context.Context) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	var (
		running sync.WaitGroup
		once    sync.Once
		fatal   error
	)
	abortOn := func(err error) {
		if err != nil && parent.Err() == nil {
			once.Do(func() { fatal = err })
			stop()
		}
	}
	busy := make(chan struct{}, w.Concurrency) // holds a token for each running task
	for ctx.Err() == nil {
		// Wait until there is room. It stays free, since only this loop adds tokens.
		select {
		case busy <- struct{}{}:
			<-busy
		case <-ctx.Done():
			continue
		}
		var tasks []Task
		var pause time.Duration
		fetch := func() (err error) {
			room := cap(busy) - len(busy)
			tasks, pause, err = w.Fetch(ctx, min(room, maxBatch))
			return err
		}
		err := Persist(ctx, w.Log, "fetching failed", fetch)
		abortOn(err)
		for _, task := range tasks {
			busy <- struct{}{}
			running.Go(func() {
				err := w.attempt(ctx, task)
				abortOn(err)
				<-busy
			})
		}
		Sleep(ctx, pause)
	}
	running.Wait()
	return fatal
}

// attempt runs a task and records the result, even if ctx has ended.
func (w *Worker) attempt(ctx context.Context, task Task) error {
	log := w.Log.With("id", task.ID())
	failure := ctx.Err()
	if failure == nil {
		failure = w.handle(ctx, log, task)
	}
	interrupted := failure != nil && ctx.Err() != nil
	if failure != nil && !interrupted {
		log.WarnContext(ctx, "attempt failed", "error", failure)
	}

	ctx, cancel := Linger(ctx, StopGrace)
	defer cancel()
	var held, doubt bool
	err := Persist(ctx, log, "recording a result failed", func() (err error) {
		if interrupted {
			held, err = task.GiveBack(ctx)
		} else {
			held, err = task.Finish(ctx, failure)
		}
		if errors.Is(err, redis.ErrOutcomeUnknown) {
			doubt = true // this try may have ended the lease, so that the next finds it gone
		}
		return err
	})
	if err != nil {
		log.ErrorContext(ctx, "result not recorded, so the job may run again", "error", err)
	} else if !held && !doubt {
		log.WarnContext(ctx, "result ignored, since the lease was lost")
	}
	return err
}

// handle runs the handler, and renews the lease until it returns.
func (w *Worker) handle(ctx context.Context, log *slog.Logger, task Task) error {
	renewCtx, handled := context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	failure := errGoexit // stays only if the handler neither returns nor panics
	go func() {
		defer handled()
		defer func() {
			if p := recover(); p != nil {
				failure = fmt.Errorf("panic: %v", p)
				log.ErrorContext(ctx, "handler panicked", "panic", p, "stack", string(debug.Stack()))
			}
		}()
		failure = task.Handle(ctx)
	}()
	kept := KeepLease(renewCtx, log, w.Lease, task.Renew)
	if !kept {
		cancel(errLeaseLost)
	}
	<-renewCtx.Done()
	return failure
}

// KeepLease calls renew three times in each lease, and more often while it fails.
// It returns true when ctx ends, or false as soon as renew does.
func KeepLease(ctx context.Context, log *slog.Logger, lease time.Duration, renew func(context.Context) (bool, error)) bool {
	retry := Backoff{Min: min(outageBackoff.Min, lease/10), Max: lease / 10}
	pause := lease / 3
	failures := 0
	for Sleep(ctx, pause) {
		began := time.Now()
		held, err := renew(ctx)
		switch {
		case ctx.Err() != nil:
			return true
		case err != nil:
			log.WarnContext(ctx, "renewing a lease failed", "error", err)
			failures++
			pause = retry.After(failures)
		case !held:
			return false
		default:
			pause = lease/3 - time.Since(began)
			failures = 0
		}
	}
	return true
}
