package cache

import (
	"errors"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// Two commands change values and send no invalidation: SWAPDB, and a BITFIELD whose
// OVERFLOW FAIL leaves only a longer string. So a Session watches the server's counts
// of them, and drops its entries when one has moved. Where the counts are not to be
// had, it drops them each time.

// auditBeats is the number of heartbeats from one look at the counts to the next.
const auditBeats = 3

var (
	auditRequest = proto.AppendCommand(nil, "info", "commandstats")
	untracked    = []string{"cmdstat_swapdb:", "cmdstat_bitfield:"}
)

// audit is guarded by the Session's lock.
type audit struct {
	beats   int    // since the last look
	counts  string // the lines of the untracked commands, at that look
	looked  bool   // there has been a look
	refused bool   // the server will not give them
}

// startAudit asks for the counts. s.mu is held.
func (s *Session) startAudit() {
	s.audit.beats = 0
	s.send(&Fetch{done: make(chan struct{}), audit: true}, auditRequest)
}

// auditIfDue is part of a heartbeat, and reports whether the entries are to be
// dropped. s.mu is held.
func (s *Session) auditIfDue(hasEntries bool) (drop bool) {
	s.audit.beats++
	if s.audit.beats < auditBeats || !hasEntries {
		return false
	}
	if s.audit.refused {
		s.audit.beats = 0
		return true
	}
	s.startAudit()
	return false
}

// readAudit reads the reply to an auditRequest.
func (s *Session) readAudit(r *proto.Reader) {
	text, err := proto.String(r)
	known := strings.Contains(text, "# Commandstats")
	counts := untrackedCounts(text)

	s.mu.Lock()
	mayHaveMoved := !known || s.audit.counts != counts
	drop := s.audit.looked && mayHaveMoved
	s.audit.counts = counts
	s.audit.looked = true
	s.audit.refused = !known && !isTemporaryRefusal(err)
	s.mu.Unlock()
	if drop {
		s.store.drop(s)
	}
}

// untrackedCounts returns the lines of the untracked commands in INFO's text.
func untrackedCounts(info string) string {
	var counts strings.Builder
	for line := range strings.Lines(info) {
		for _, prefix := range untracked {
			if strings.HasPrefix(line, prefix) {
				counts.WriteString(line)
			}
		}
	}
	return counts.String()
}

// isTemporaryRefusal reports whether err is the reply of a server that will answer later.
func isTemporaryRefusal(err error) bool {
	var reply proto.RedisError
	if !errors.As(err, &reply) {
		return false
	}
	return strings.HasPrefix(string(reply), "BUSY") || strings.HasPrefix(string(reply), "LOADING")
}
