// Package monitor relays the endless replies to MONITOR. It knows the one connection that
// it is given, and not how the command got there.
package monitor

import (
	"context"
	"errors"
	"sync"

	"github.com/redwing-go/redis/internal/pool"
)

var errStopped = errors.New("redis: the monitor was stopped")

// A Feed is the command.Heir of MONITOR. Inherit, Open and Abandon are for the call that
// sends the command; the other methods are safe for concurrent use.
type Feed struct {
	life    context.Context // its cause is why the feed ended
	end     context.CancelCauseFunc
	started chan struct{}
	start   sync.Once
	relayed sync.WaitGroup

	opening bool // the command is on its way
	pool    *pool.ConnPool
	conn    *pool.Conn
}

// New returns a Feed that waits for its connection, and ends with ctx at the latest.
func New(ctx context.Context) *Feed {
	f := &Feed{opening: true, started: make(chan struct{})}
	f.life, f.end = context.WithCancelCause(ctx)
	return f
}

// IsOpening reports whether the feed still waits for its connection.
func (f *Feed) IsOpening() bool { return f.opening }

// Inherit implements command.Heir.
func (f *Feed) Inherit(cn *pool.Conn, from *pool.ConnPool) {
	if f.conn != nil {
		f.pool.Discard(f.conn)
	}
	f.conn = cn
	f.pool = from
}

// End implements command.Heir.
func (f *Feed) End(cause error) { f.end(cause) }

// Ended implements command.Heir.
func (f *Feed) Ended() bool { return f.life.Err() != nil }

// Open is for a command that has succeeded. After Start, lines gets first and then all that
// the server sends. It does nothing if a hook has answered in the server's place.
func (f *Feed) Open(first string, lines chan<- string) {
	if f.conn == nil {
		return
	}
	f.opening = false
	f.relayed.Go(func() { f.end(f.relay(first, lines)) })
}

// Abandon ends a feed that has not been opened.
func (f *Feed) Abandon() {
	if f.opening {
		f.opening = false
		f.Inherit(nil, nil)
		f.end(errStopped)
	}
}

// Start lets the lines through.
func (f *Feed) Start() { f.start.Do(func() { close(f.started) }) }

// Stop ends the feed, and returns once no more lines will be sent.
func (f *Feed) Stop() {
	f.end(errStopped)
	f.relayed.Wait()
}

// Err returns why the feed ended, unless that was Stop or Abandon.
func (f *Feed) Err() error {
	if cause := context.Cause(f.life); cause != errStopped {
		return cause
	}
	return nil
}

// relay passes lines on until the feed ends, and returns why it did.
func (f *Feed) relay(line string, lines chan<- string) (err error) {
	cn := f.conn
	closing := f.pool.Closing()
	defer f.pool.Discard(cn)
	defer context.AfterFunc(f.life, func() { cn.Close(pool.ErrClosed) })()
	defer context.AfterFunc(closing, func() { f.end(context.Cause(closing)) })()
	l := listener{conn: cn, refusals: make(chan error, 1)}
	if cn.Login != nil {
		go f.stayLoggedIn(cn, l.refusals)
	}
	select {
	case <-f.started:
	case <-f.life.Done():
	}
	cn.Expect(0)
	cn.Reader.LongLines = true // a line quotes its command's values whole
	for err == nil && !f.Ended() {
		select {
		case lines <- line:
			line, err = l.nextLine()
		case <-f.life.Done():
		}
	}
	return err
}
