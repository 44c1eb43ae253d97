package cache

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

// Heartbeat is how often a Session pings. If a ping is unanswered at the next
// beat, the Session's entries are dropped.
const Heartbeat = time.Second

const (
	// maxSilence is the beats after which a Session without a ReadTimeout gives up
	// its connection.
	maxSilence = 3

	// A reply larger than largeReply holds up its Session once it has taken holdUpAfter.
	largeReply  = 32 << 10
	holdUpAfter = 10 * time.Millisecond
)

// progress is what a Session knows of whether its replies are coming. All of a
// server's misses share the connection, so they must not wait on one that is
// silent or busy with a large reply.
type progress struct {
	ping    *Fetch // the last heartbeat
	beat    *time.Timer
	silence int  // beats since ping was due
	large   bool // a large reply is arriving

	heldUp   chan struct{} // closed while isHeldUp
	isHeldUp atomic.Bool   // may be read without the lock
}

// HeldUp returns a channel that is closed once a Fetch that is Behind had better
// go to the server some other way.
func (s *Session) HeldUp() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heldUp
}

// holdUp marks the Session as held up until the first Fetch in line has ended. s.mu is held.
func (s *Session) holdUp() {
	if len(s.due) == 0 {
		return
	}
	wasHeldUp := s.isHeldUp.Swap(true)
	if !wasHeldUp {
		s.due[0].first.Store(true)
		close(s.heldUp)
	}
}

// moveOn notes that a Fetch has ended. s.mu is held.
func (s *Session) moveOn() {
	s.large = false
	wasHeldUp := s.isHeldUp.Swap(false)
	if wasHeldUp {
		s.heldUp = make(chan struct{})
	}
}

// watchLarge holds up the Session unless f's large reply ends soon.
func (s *Session) watchLarge(f *Fetch) *time.Timer {
	return time.AfterFunc(holdUpAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.due) > 0 && s.due[0] == f {
			s.large = true
			s.holdUp()
		}
	})
}

var pingRequest = proto.AppendCommand(nil, "ping")

// heartbeat pings the server, and drops the entries if they can no longer be trusted.
func (s *Session) heartbeat() {
	hasEntries := s.store.holds(s)
	s.mu.Lock()
	if s.cause != nil {
		s.mu.Unlock()
		return
	}
	silent := s.ping != nil && !s.ping.Begun()
	unaudited := false
	if silent {
		s.silence++
		s.holdUp()
	} else {
		s.ping = &Fetch{done: make(chan struct{})}
		s.silence = 0
		s.send(s.ping, pingRequest)
		unaudited = s.auditIfDue(hasEntries)
	}
	dead := s.cfg.ReadTimeout <= 0 && s.silence >= maxSilence && !s.large
	s.beat.Reset(Heartbeat)
	s.mu.Unlock()
	if dead {
		s.Close(os.ErrDeadlineExceeded)
	} else if silent || unaudited {
		s.store.drop(s)
	}
}
