package redis

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
)

const (
	// rememberedCursors is the least number of recent cursors that a client knows.
	rememberedCursors = 4096
	// rememberedOrigins is how many processes are remembered for one cursor.
	rememberedOrigins = 16
	// cursorLife is how long a cursor tells against another process. That one may give
	// the same number to another client, which passes it on to this one.
	cursorLife = 10 * time.Minute
)

var errScanElsewhere = errors.New("redis: the server has changed since this scan began: start again from cursor 0")

// A scanner is a command that gets one page of a scan.
type scanner interface {
	// nextCursor returns the cursor in the reply.
	nextCursor() uint64
	// origin points to the process that gave the scan's last page. That is zero
	// unless an iterator has kept it.
	origin() *scanOrigin
}

// A scanOrigin is the process that gave a page. Its run ID is empty if that is not known.
type scanOrigin struct{ addr, runID string }

// differsFrom goes by the addresses, unless both run IDs are known.
func (o scanOrigin) differsFrom(other scanOrigin) bool {
	if o.runID != "" && other.runID != "" {
		return o.runID != other.runID
	}
	return o.addr != other.addr
}

// A cursorBook remembers which processes gave a client its cursors. Any other
// process would take a cursor without complaint, and skip elements.
type cursorBook struct {
	recording sync.Mutex                    // makes record one step
	given     recent[issuedCursor, []issue] // the slices are immutable, with the latest first
}

type issuedCursor struct {
	key    string // of the hash or the set
	shard  string // for SCAN, the address of a Ring's or a cluster's node
	cursor uint64
}

// An issue is one process's giving of a cursor.
type issue struct {
	origin scanOrigin
	at     time.Time
}

func (b *cursorBook) record(c issuedCursor, origin scanOrigin) {
	b.recording.Lock()
	defer b.recording.Unlock()
	earlier, _ := b.given.get(c)
	issues := []issue{{origin, time.Now()}}
	for _, i := range earlier {
		if i.origin != origin && len(issues) < rememberedOrigins {
			issues = append(issues, i)
		}
	}
	b.given.put(c, issues)
}

// isForeign reports whether only other processes than here are known to have given the cursor.
func (b *cursorBook) isForeign(c issuedCursor, here scanOrigin) bool {
	issues, known := b.given.get(c)
	fromHere := slices.ContainsFunc(issues, func(i issue) bool { return !i.origin.differsFrom(here) })
	return known && !fromHere && time.Since(issues[0].at) < cursorLife
}

// learnOrigin finds out which process is to answer a scan on cn. A proxy may hang
// up on the question, or pass it to any of its servers, so DisableIdentity leaves
// it out.
func (n *node) learnOrigin(ctx context.Context, cn *pool.Conn) error {
	if cn.Peer.RunID != "" || cn.Peer.InMulti || n.opt.DisableIdentity || n.nameless.stands() {
		return nil
	}
	if n.opt.ContextTimeoutEnabled {
		defer closeOnDone(ctx, cn)()
	}
	err := askProcess(cn, n.opt)
	if cn.Broken() || turnedAway(err) || hasCode(err, "BUSY") { // the scan would fare no better
		return err
	}
	if cn.Peer.RunID == "" {
		n.nameless.note()
	}
	return nil
}

// checkOrigins fails the scans of j that came with another process's cursor.
func (n *node) checkOrigins(j job, cn *pool.Conn) {
	here := scanOrigin{addr: n.opt.Addr, runID: cn.Peer.RunID}
	for i := range j.len() {
		c := j.at(i).base()
		scan, ok := j.at(i).(scanner)
		if !ok || !c.is(cmdinfo.Scans) || c.err != nil {
			continue
		}
		given := issuedCursor{key: c.firstKey()}
		if c.cursorPos() == 1 {
			given.shard = n.opt.shard
		}
		given.cursor, _ = strconv.ParseUint(c.stringArg(c.cursorPos()), 10, 64)
		if n.cameFromElsewhere(given, *scan.origin(), here) {
			c.err = errScanElsewhere
			continue
		}
		*scan.origin() = here
		given.cursor = scan.nextCursor()
		if given.cursor != 0 {
			n.opt.cursors.record(given, here)
		}
	}
}

// cameFromElsewhere reports whether another process than here gave a scan its cursor.
// kept is the origin that an iterator has kept, if any.
func (n *node) cameFromElsewhere(given issuedCursor, kept, here scanOrigin) bool {
	switch {
	case given.cursor == 0: // any process can start a scan
		return false
	case kept != scanOrigin{}:
		return kept.differsFrom(here)
	default:
		return n.opt.cursors.isForeign(given, here)
	}
}

// cursorPos returns the position of a scan's cursor, which follows any key.
func (c *baseCmd) cursorPos() int {
	if c.Name() == "scan" {
		return 1
	}
	return 2
}

// recent is a map that forgets its older entries. Its zero value is empty, and it
// is safe for concurrent use.
type recent[K comparable, V any] struct {
	mu       sync.Mutex // guards the fields below
	now, old map[K]V
}

func (m *recent[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.now == nil || len(m.now) >= 2*rememberedCursors {
		m.now, m.old = map[K]V{}, m.now
	}
	m.now[key] = value
}

func (m *recent[K, V]) get(key K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.now[key]; ok {
		return value, true
	}
	value, ok = m.old[key]
	return value, ok
}
