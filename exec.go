package redis

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A server makes one attempt at a job, and leaves each command's error and fate
// on the command.
type server interface {
	send(ctx context.Context, j job)
}

// A router is all that differs between the kinds of client.
type router interface {
	picker
	// heard tells the router that s has made an attempt at j.
	heard(s server, j job)
	// closing returns a channel that is closed when the client is.
	closing() <-chan struct{}
}

type picker interface {
	// pick returns the server for a single command or a transaction. On a retry
	// the commands still hold their last errors, which is how a redirect is
	// followed. An error that is a finalError is not retried.
	pick(ctx context.Context, j job) (server, error)
}

// A scatterer is a router with many servers. It routes each attempt at a pipeline
// by one view of them, or a change midway could reorder commands on one key.
type scatterer interface {
	forPipeline(ctx context.Context, j job) (picker, error)
}

// finalError marks a failure to send that another attempt would not cure.
// Callers get the error within.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// failUnsent is job.fail for an error that may be a finalError.
func failUnsent(j job, err error) {
	var final finalError
	if errors.As(err, &final) {
		j.reject(final.error)
	} else {
		j.fail(err)
	}
}

// executor is the attempt loop that every kind of client runs.
type executor struct {
	router  router
	retry   retryPolicy
	limiter Limiter
	hold    *writeHold // nil unless there are sentinels
	// caching is the only node, if it has a cache and no Limiter has to be asked.
	caching *node
}

func (e *executor) steps() steps {
	many := func(kind jobKind) ProcessPipelineHook {
		return func(ctx context.Context, cmds []Cmder) error {
			if len(cmds) == 0 {
				return nil
			}
			return e.run(ctx, job{kind: kind, cmds: cmds})
		}
	}
	return steps{process: e.process, pipeline: many(pipelineJob), txPipeline: many(txJob)}
}

func (e *executor) process(ctx context.Context, cmd Cmder) error {
	if c := cmd.base(); e.caching != nil && e.caching.serveAtOnce(ctx, cmd, c) {
		return c.err
	}
	return e.run(ctx, job{cmd: cmd})
}

// run gives every command of j its result, and returns the job's error.
func (e *executor) run(ctx context.Context, j job) error {
	for c := range j.all {
		c.lookup()
		c.err, c.fate = nil, unsent
		c.marks &^= markFinal | markCached
	}
	if e.limiter != nil {
		if err := e.limiter.Allow(); err != nil {
			j.reject(err)
			return err
		}
	}
	var err error
	e.attempt(ctx, j)
	if !j.succeeded() {
		j.concludeFailures()
		err = j.err()
	}
	if e.limiter != nil {
		e.limiter.ReportResult(err)
	}
	return err
}

func (e *executor) attempt(ctx context.Context, j job) {
	for spent := (budget{}); ; {
		if err := ctx.Err(); err != nil {
			j.reject(err)
			return
		}
		if e.hold.isOn() {
			if err := e.hold.wait(ctx, j); err != nil {
				j.reject(err)
				return
			}
		}
		if j.kind == pipelineJob {
			e.scatter(ctx, j)
		} else if s, err := e.router.pick(ctx, j); err != nil {
			failUnsent(j, err)
		} else {
			e.send(ctx, s, j)
		}
		if j.succeeded() || spent.retries >= e.retry.maxRetries && !e.retry.followRedirects {
			return
		}
		again, next := e.retry.remainder(j)
		if next == stop {
			return
		}
		again, pause := spent.charge(&e.retry, again)
		if again.len() == 0 {
			return
		}
		if j.kind == pipelineJob {
			again.cmds = withWaits(j.cmds, again.cmds)
		}
		j = again
		if pause > 0 {
			e.backOff(ctx, pause)
		}
	}
}

// backOff pauses before a retry, unless ctx ends or the client is closed.
func (e *executor) backOff(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	case <-e.router.closing():
	}
}

func (e *executor) send(ctx context.Context, s server, j job) {
	s.send(ctx, j)
	e.router.heard(s, j)
}

// scatter sends each command of a pipeline to its server: in order on each, and
// to all at once.
func (e *executor) scatter(ctx context.Context, j job) {
	parts := e.partition(ctx, j)
	if len(parts) == 0 {
		return
	}
	if len(parts[0].cmds) < len(j.cmds) {
		if err := j.checkArgs(); err != nil {
			j.reject(err)
			return
		}
	}
	var wg sync.WaitGroup
	panics := make(chan any, len(parts)-1)
	for _, p := range parts[1:] {
		wg.Go(func() {
			defer func() { panics <- recover() }()
			e.send(ctx, p.server, job{kind: pipelineJob, cmds: p.cmds})
		})
	}
	defer func() {
		wg.Wait()
		for range parts[1:] {
			if v := <-panics; v != nil {
				panic(v) // a hook's, which belongs in its caller's goroutine
			}
		}
	}()
	e.send(ctx, parts[0].server, job{kind: pipelineJob, cmds: parts[0].cmds})
}

// A part is the commands of a pipeline that go to one server.
type part struct {
	server server
	cmds   []Cmder
}

func (e *executor) partition(ctx context.Context, j job) (parts []part) {
	var route picker = e.router
	if many, ok := e.router.(scatterer); ok {
		var err error
		if route, err = many.forPipeline(ctx, j); err != nil {
			failUnsent(j, err)
			return nil
		}
	}
	var index map[server]int
	for i, cmd := range j.cmds {
		s, err := route.pick(ctx, job{cmd: cmd})
		switch {
		case err != nil && errors.As(err, new(finalError)):
			failUnsent(job{cmd: cmd}, err)
		case err != nil:
			// The router would only fail as slowly for each of the rest.
			job{kind: pipelineJob, cmds: j.cmds[i:]}.fail(err)
			return parts
		case i == 0:
			parts = append(parts, part{s, j.cmds[:1:1]})
		case len(parts) == 1 && len(parts[0].cmds) == i && parts[0].server == s:
			parts[0].cmds = j.cmds[: i+1 : i+1]
		default:
			if index == nil {
				if index = map[server]int{}; len(parts) > 0 {
					index[parts[0].server] = 0
				}
			}
			at, ok := index[s]
			if !ok {
				at, index[s] = len(parts), len(parts)
				parts = append(parts, part{server: s})
			}
			parts[at].cmds = append(parts[at].cmds, cmd)
		}
	}
	return parts
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
