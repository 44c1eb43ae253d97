package redis

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
)

const (
	// rememberedCursors is the least number of recent cursors that a client knows.
	rememberedCursors = 4096
	// cursorLife is how long a cursor tells against another process. That one may give
	// the same number to another client, which passes it on to this one.
	cursorLife = 10 * time.Minute
)

var errScanElsewhere = errors.New("redis: the server has changed since this scan began: start again from cursor 0")

// A scanner is a command that gets one page of a scan.
type scanner interface {
	// nextCursor returns the cursor in the reply.
	nextCursor() uint64
	// origin points to the name of the process that gave the scan's last page. That
	// is empty unless an iterator has kept it.
	origin() *string
}

// A cursorBook remembers which processes gave a client its cursors. Any other
// process would take a cursor without complaint, and skip elements.
type cursorBook struct {
	given recent[issuedCursor, time.Time]
}

// An issuedCursor with no origin stands for the same cursor from any process.
type issuedCursor struct {
	key    string // of the hash or the set
	shard  string // for SCAN, the address of a Ring's or a cluster's node
	cursor uint64
	origin string
}

func (b *cursorBook) record(c issuedCursor) {
	now := time.Now()
	b.given.put(c, now)
	c.origin = ""
	b.given.put(c, now)
}

// isForeign reports whether only other processes are known to have given the cursor.
func (b *cursorBook) isForeign(c issuedCursor) bool {
	_, fromHere := b.given.get(c)
	c.origin = ""
	at, known := b.given.get(c)
	return known && !fromHere && time.Since(at) < cursorLife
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
	err := learnProcess(cn, n.opt)
	if err == nil && cn.Peer.RunID == "" {
		n.nameless.note()
	}
	return err
}

// checkOrigins fails the scans of j that came with another process's cursor.
func (n *node) checkOrigins(j job, cn *pool.Conn) {
	origin := cmp.Or(cn.Peer.RunID, n.opt.Addr)
	for i := range j.len() {
		c := j.at(i).base()
		scan, ok := j.at(i).(scanner)
		if !ok || !c.is(cmdinfo.Scans) || c.err != nil {
			continue
		}
		given := issuedCursor{key: c.firstKey(), origin: origin}
		if c.cursorPos() == 1 {
			given.shard = n.opt.shard
		}
		given.cursor, _ = strconv.ParseUint(c.stringArg(c.cursorPos()), 10, 64)
		last := *scan.origin()
		foreign := last != "" && last != origin || last == "" && n.opt.cursors.isForeign(given)
		if given.cursor != 0 && foreign {
			c.err = errScanElsewhere
			continue
		}
		*scan.origin() = origin
		given.cursor = scan.nextCursor()
		n.opt.cursors.record(given)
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
