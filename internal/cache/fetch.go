package cache

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

// A Fetch is one request for a read, which any number of callers may wait for.
// It asks for each key's PTTL first, so that a later change of expiry is tracked.
type Fetch struct {
	// Once Done is closed, either Reply or Err is set.
	Reply Reply
	Err   error
	Sent  bool // with Err: the request may have left

	done  chan struct{}
	begun atomic.Bool
	first atomic.Bool // it was first in line when its session was held up

	// The rest belongs to the session's reader.
	entry   *entry // nil for a heartbeat or an audit
	audit   bool
	askedAt time.Duration
	ttlsDue int           // PTTL replies that are still to come
	expires time.Duration // the earliest of its keys' expiries; 0 is never
	unsure  bool          // a key's expiry is not known
}

// finished returns a Fetch that has already ended with reply.
func finished(reply Reply) *Fetch {
	f := &Fetch{Reply: reply, done: make(chan struct{})}
	close(f.done)
	return f
}

// Done is closed when the Fetch has ended.
func (f *Fetch) Done() <-chan struct{} { return f.done }

// Begun reports whether the server has begun to answer.
func (f *Fetch) Begun() bool { return f.begun.Load() }

// Behind reports whether the Fetch waits for the replies to others, in a Session
// that is held up.
func (f *Fetch) Behind() bool { return !f.Begun() && !f.first.Load() }

// receive reads f's next reply, and reports whether that was its last.
func (f *Fetch) receive(s *Session, r *proto.Reader) (last bool) {
	f.begun.Store(true)
	if f.audit {
		s.readAudit(r)
	}
	if f.entry == nil {
		return true
	}
	f.entry.state.CompareAndSwap(asked, reading)
	if f.ttlsDue > 0 {
		f.ttlsDue--
		f.noteTTL(r, s.cfg.AbsentFor)
		return false
	}
	_, small := r.Frame(largeReply)
	if !small {
		timer := s.watchLarge(f)
		defer timer.Stop()
	}
	kind, _ := r.Peek() // if this fails, so does Raw
	reply, err := proto.Raw(r)
	if err != nil {
		return false
	}
	isError := kind == proto.KindError || kind == proto.KindBulkError
	if f.unsure || isError {
		s.store.forget(f.entry)
	} else {
		s.store.keep(f.entry, reply, f.expires)
	}
	f.Reply = reply
	return true
}

// noteTTL reads the reply to a PTTL. It counts from when the request was made, so that
// the entry expires before the key does.
func (f *Fetch) noteTTL(r *proto.Reader, absentFor time.Duration) {
	const absent = -2
	ms, err := proto.Int(r)
	switch {
	case err != nil:
		f.unsure = true
	case ms >= 0:
		ttl := time.Duration(min(ms, longest.Milliseconds())) * time.Millisecond
		f.expires = earlier(f.expires, f.askedAt+ttl)
	case ms == absent && absentFor > 0:
		f.expires = earlier(f.expires, f.askedAt+absentFor)
	}
}

var errUnasked = errors.New("redis: the server sent a reply that was not asked for")
