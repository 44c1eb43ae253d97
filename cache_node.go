package redis

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A tracker keeps one node's tracking connection. That has a pool to itself, so
// that turning the cache on takes no connection from the client's calls.
type tracker struct {
	*clientCache
	opt  *Options // of the node
	pool *pool.ConnPool

	mu      sync.Mutex // serializes the replacement of session
	session atomic.Pointer[cache.Session]
}

// newTracker returns nil if the cache is off.
func newTracker(opt *Options, dial func(context.Context) (*pool.Conn, error)) *tracker {
	if opt.cache == nil {
		return nil
	}
	return &tracker{clientCache: opt.cache, opt: opt, pool: pool.New(pool.Config{Dial: dial, Size: 1, MaxDials: 1})}
}

// current returns the session, and starts one if the last has ended.
func (t *tracker) current(ctx context.Context) *cache.Session {
	if s := t.session.Load(); s != nil && !s.Ended() {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.session.Load()
	if s == nil || s.Ended() {
		s = t.newSession(context.WithoutCancel(ctx))
		t.session.Store(s)
		go s.Run()
	}
	return s
}

func (t *tracker) newSession(ctx context.Context) *cache.Session {
	return t.store.NewSession(cache.SessionConfig{
		Connect: func() (*pool.Conn, error) { return t.connect(ctx) },
		Release: func(cn *pool.Conn, cause error) {
			if t.pool.Discard(cn); t.pool.Closing().Err() == nil {
				t.opt.log.event(ctx, slog.LevelInfo, "cache tracking lapsed", slog.String("addr", t.opt.Addr), slog.Any("error", cause))
			}
		},
		ReadTimeout:  t.opt.ReadTimeout,
		WriteTimeout: t.opt.WriteTimeout,
		AbsentFor:    t.opt.absentFor,
	})
}

func (t *tracker) connect(ctx context.Context) (*pool.Conn, error) {
	cn, err := t.pool.GetExtra(ctx)
	if err != nil {
		return nil, err
	}
	if err := setTracking(cn, t.opt, "on"); err != nil {
		t.pool.Discard(cn)
		return nil, err
	}
	return cn, nil
}

func setTracking(cn *pool.Conn, opt *Options, state string) error {
	if err := cn.Write(proto.AppendCommand(nil, "client", "tracking", state), opt.WriteTimeout); err != nil {
		return err
	}
	cn.Expect(opt.ReadTimeout)
	_, err := cn.Reader.Reply()
	if text := serverText(err); text != "" && !isRefusal(text) {
		return finalError{fmt.Errorf("redis: Cache needs CLIENT TRACKING, which %s refused: %w", opt.Addr, err)}
	}
	return err
}

// checkTracking fails a new connection to a server that cannot keep a cache true,
// so that the first call says so even if it is not a read.
func checkTracking(cn *pool.Conn, opt *Options, resp3 bool) error {
	switch {
	case opt.cache == nil:
		return nil
	case !resp3:
		return finalError{fmt.Errorf("redis: Cache needs RESP3, and %s refused HELLO 3", opt.Addr)}
	}
	return setTracking(cn, opt, "off")
}

// reset ends the session, and with it the node's entries.
func (t *tracker) reset(cause error) {
	if t == nil {
		return
	}
	if s := t.session.Load(); s != nil {
		s.Close(cause)
	}
}

func (t *tracker) close(cause error) {
	if t != nil {
		_ = t.pool.Close(cause) // the node's pool reports a second close
		t.reset(cause)
	}
}
