package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// errRenewed ends a tracking connection that the client has chosen to replace. The reads that
// waited on it take a pooled one.
var errRenewed = errors.New("redis: the tracking connection is being replaced")

// A tracker keeps one node's tracking connection. That has a pool to itself, so
// that turning the cache on takes no connection from the client's calls.
type tracker struct {
	*Cache
	node   *Node
	pool   *pool.ConnPool
	remote atomic.Pointer[pool.Remote] // of its last connection

	mu      sync.Mutex // serializes the replacement of session
	session atomic.Pointer[cache.Session]
}

func newTracker(n *Node) *tracker {
	return &tracker{Cache: n.cfg.Cache, node: n, pool: pool.New(pool.Config{Dial: n.Connect, Size: 1, MaxDials: 1})}
}

// live returns the session, or nil if there is none that is still of use.
func (t *tracker) live() *cache.Session {
	if s := t.session.Load(); s != nil && !s.Ended() {
		return s
	}
	return nil
}

// current returns the session, and starts one if the last has ended.
func (t *tracker) current(ctx context.Context) *cache.Session {
	if s := t.live(); s != nil {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.live(); s != nil {
		return s
	}
	s := t.newSession(context.WithoutCancel(ctx))
	t.session.Store(s)
	go s.Run()
	return s
}

func (t *tracker) newSession(ctx context.Context) *cache.Session {
	cfg := t.node.cfg
	var forget func() // only the session's goroutine uses it
	return t.store.NewSession(cache.SessionConfig{
		Connect: func() (*pool.Conn, error) {
			cn, err := t.connect(ctx)
			if err == nil {
				forget = t.closeWhenDue(cn)
			}
			return cn, err
		},
		Release: func(cn *pool.Conn, cause error) {
			forget()
			t.pool.Discard(cn)
			if isOpen := t.pool.Closing().Err() == nil; isOpen && !errors.Is(cause, errRenewed) {
				cfg.Log.Event(ctx, slog.LevelInfo, "cache tracking lapsed", slog.String("addr", cfg.Addr), slog.Any("error", cause))
			}
		},
		ReadTimeout:  cfg.Read,
		WriteTimeout: cfg.Write,
		AbsentFor:    cfg.AbsentFor,
	})
}

// closeWhenDue ends the session on cn when that is too old, or its login is. The entries go with
// it, as they should: another login may not be allowed to read them.
func (t *tracker) closeWhenDue(cn *pool.Conn) (forget func()) {
	renew := func() { cn.Close(errRenewed) }
	forgetAge := t.node.WhenDue(cn, renew)
	if cn.Login == nil {
		return forgetAge
	}
	forgetLogin := context.AfterFunc(cn.Login.Current, renew)
	return func() {
		forgetAge()
		forgetLogin()
	}
}

func (t *tracker) connect(ctx context.Context) (*pool.Conn, error) {
	cn, err := t.pool.GetExtra(ctx)
	if err != nil {
		return nil, err
	}
	if err := setTracking(t.node.Line(cn), "on"); err != nil {
		t.pool.Discard(cn)
		return nil, err
	}
	t.remote.Store(cn.Remote)
	return cn, nil
}

func setTracking(line Line, state string) error {
	_, err := Ask(line, proto.Any, "client", "tracking", state)
	if fault.IsReply(err) && !fault.IsRefusal(err) && !fault.IsBusy(err) {
		return fault.Final(fmt.Errorf("redis: Cache needs CLIENT TRACKING, which %s refused: %w", line.Addr, err))
	}
	return err
}

// checkTracking fails a new connection to a server that cannot keep a cache true,
// so that the first call says so even if it is not a read.
func checkTracking(line Line, speaksRESP3 bool) error {
	if !speaksRESP3 {
		return fault.Final(fmt.Errorf("redis: Cache needs RESP3, and %s refused HELLO 3", line.Addr))
	}
	return setTracking(line, "off")
}

// reset ends the session, and with it the node's entries. t may be nil.
func (t *tracker) reset(cause error) {
	if t == nil {
		return
	}
	if s := t.session.Load(); s != nil {
		s.Close(cause)
	}
}

// close is reset for good. t may be nil.
func (t *tracker) close(cause error) {
	if t != nil {
		_ = t.pool.Close(cause) // the node's pool reports a second close
		t.reset(cause)
	}
}

// A cacheWrite keeps the keys that a job may change out of the cache while it runs.
type cacheWrite struct {
	store *cache.Store // nil if there are none
	keys  []string
	all   bool
}

// beginWrite drops what j may change. t may be nil.
func (t *tracker) beginWrite(j *command.Job) (w cacheWrite) {
	if t == nil {
		return w
	}
	for i, c := range j.Items() {
		switch {
		case !c.IsWrite(), j.IsFrame(i):
		case c.Is(cmdinfo.Flushes):
			w.all = true
		case c.Is(cmdinfo.Unknown): // any argument may be a key
			for pos := 1; pos < len(c.PeekArgs()); pos++ {
				w.keys = append(w.keys, c.Arg(pos))
			}
		default:
			w.keys = c.AppendKeys(w.keys)
		}
	}
	w.keys = slices.DeleteFunc(w.keys, t.ignores)
	if w.all || len(w.keys) > 0 {
		w.store = t.store
		w.store.BeginWrite(w.keys, w.all)
	}
	return w
}

func (w cacheWrite) end() {
	if w.store != nil {
		w.store.EndWrite(w.keys, w.all)
	}
}
