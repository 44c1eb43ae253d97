package cache

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// SessionConfig is what a Session is made from.
type SessionConfig struct {
	// Connect returns a connection on which tracking is on.
	Connect func() (*pool.Conn, error)
	// Release takes back that connection, which ended with cause.
	Release func(cn *pool.Conn, cause error)

	ReadTimeout, WriteTimeout time.Duration

	// AbsentFor, unless 0, limits how long a reply about a key that does not exist
	// is kept.
	AbsentFor time.Duration
}

// A Session is one tracking connection, from before it is made until it fails.
type Session struct {
	store *Store
	cfg   SessionConfig
	ended atomic.Bool
	kept  int // its stored entries; guarded by the Store

	mu       sync.Mutex // guards the fields below
	conn     *pool.Conn // nil until it is made
	cause    error
	out      []byte   // requests not yet written
	due      []*Fetch // in the order of their requests
	flushing bool
	flushed  sync.WaitGroup
	audit    audit
	progress
}

// NewSession returns a Session that does nothing until Run.
func (s *Store) NewSession(cfg SessionConfig) *Session {
	session := &Session{store: s, cfg: cfg, progress: progress{heldUp: make(chan struct{})}}
	session.startAudit() // ahead of the first entry
	return session
}

// Ended reports whether the Session is of no more use.
func (s *Session) Ended() bool { return s.ended.Load() }

// Connected reports whether the connection has been made.
func (s *Session) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn != nil
}

// Get returns the stored reply to id.
func (s *Session) Get(id ID) (Reply, bool) { return s.store.hit(s, id) }

// Fetch returns the Fetch that answers a read which Get has missed, and whether
// it was made for this caller. It returns nil if the read is to go past the
// cache. It keeps none of its arguments.
func (s *Session) Fetch(id ID, keys []string, request []byte) (f *Fetch, own bool) {
	mayAsk := !s.isHeldUp.Load()
	f, own = s.store.miss(s, id, keys, mayAsk)
	if !own {
		return f, false
	}
	s.mu.Lock()
	cause := s.cause
	if cause == nil {
		for _, key := range keys {
			s.out = proto.AppendCommand(s.out, "pttl", key)
		}
		s.send(f, request)
	}
	s.mu.Unlock()
	if cause != nil {
		s.store.forget(f.entry)
		f.Err = cause
		close(f.done)
	}
	return f, true
}

// send puts f in line, and has its request written. s.mu is held.
func (s *Session) send(f *Fetch, request []byte) {
	s.out = append(s.out, request...)
	s.due = append(s.due, f)
	s.startFlush()
}

// startFlush runs flush, unless it is running or there is no connection yet. s.mu is held.
func (s *Session) startFlush() {
	if s.conn != nil && !s.flushing {
		s.flushing = true
		s.flushed.Go(s.flush)
	}
}

// flush writes requests until none is left. Those made during a write share the
// next one.
func (s *Session) flush() {
	for {
		s.mu.Lock()
		out := s.out
		s.out = nil
		s.flushing = len(out) > 0
		s.mu.Unlock()
		if len(out) == 0 {
			return
		}
		if err := s.conn.Write(out, s.cfg.WriteTimeout); err != nil {
			return // Write has closed the connection, which the reader notices
		}
	}
}

// Run connects, and then reads until the connection fails or Close is called.
func (s *Session) Run() {
	cn, err := s.cfg.Connect()
	if err != nil {
		s.Close(err)
		s.failDue(false)
		return
	}
	s.mu.Lock()
	err = s.cause // Close may have been called meanwhile
	if err == nil {
		s.conn = cn
		s.beat = time.AfterFunc(Heartbeat, s.heartbeat)
		s.startFlush()
	}
	s.mu.Unlock()
	for err == nil {
		err = s.read(cn)
	}
	s.Close(err)
	s.failDue(true)
	s.flushed.Wait()
	s.cfg.Release(cn, err)
}

// read handles one push or one reply.
func (s *Session) read(cn *pool.Conn) error {
	if s.cfg.ReadTimeout > 0 {
		// Even with nothing else to read, a ping goes out within a beat.
		cn.Expect(Heartbeat + s.cfg.ReadTimeout)
	} else {
		cn.Expect(0)
	}
	r := cn.Reader
	r.Shrink()
	r.Begin()
	r.KeepPushes = true
	kind, err := r.Peek()
	if err != nil {
		return err
	}
	if kind == proto.KindPush {
		err := s.readPush(r)
		return errors.Join(err, r.Finish())
	}
	r.KeepPushes = false

	s.mu.Lock()
	if len(s.due) == 0 {
		s.mu.Unlock()
		return errUnasked
	}
	f := s.due[0]
	s.mu.Unlock()
	last := f.receive(s, r)
	if err := r.Finish(); err != nil {
		return err
	}
	if !last {
		return nil
	}
	s.mu.Lock()
	s.due[0] = nil // so that the array does not keep f alive
	s.due = s.due[1:]
	s.moveOn()
	s.mu.Unlock()
	close(f.done)
	return nil
}

// readPush acts on an invalidation, and ignores any other push.
func (s *Session) readPush(r *proto.Reader) error {
	var kind string
	if _, err := proto.Len(r); err != nil {
		return err
	}
	readKind := proto.Into(&kind, proto.String)
	if err := readKind(r); err != nil {
		return err
	}
	if kind != "invalidate" {
		return nil
	}
	keys, err := proto.Slice(r, proto.String)
	if errors.Is(err, proto.Nil) { // the server was flushed
		s.store.drop(s)
		return nil
	}
	s.store.heard(s, keys)
	return err
}

// Close ends the Session and drops its entries.
func (s *Session) Close(cause error) {
	s.ended.Store(true)
	s.mu.Lock()
	if s.cause == nil {
		s.cause = cause
	}
	cn := s.conn
	if s.beat != nil {
		s.beat.Stop()
	}
	s.mu.Unlock()
	if cn != nil {
		cn.Close(cause)
	}
	s.store.drop(s)
}

// failDue ends every Fetch in line with the cause of the Session's end.
func (s *Session) failDue(sent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.due {
		f.Reply = nil
		f.Err = s.cause
		f.Sent = sent
		close(f.done)
	}
	s.due = nil
	s.out = nil
}
