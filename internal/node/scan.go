package node

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/recent"
)

const (
	// rememberedOrigins is how many processes are remembered for one cursor.
	rememberedOrigins = 16
	// cursorLife is how long a cursor tells against another process. That one may give
	// the same number to another client, which passes it on to this one.
	cursorLife = 10 * time.Minute
)

var errScanElsewhere = errors.New("redis: the server has changed since this scan began: start again from cursor 0")

// A CursorBook remembers which processes gave a client its recent cursors. Any other
// process would take a cursor without complaint, and skip elements. Its zero value is empty.
type CursorBook struct {
	recording sync.Mutex                        // makes record one step
	given     recent.Map[issuedCursor, []issue] // the slices are immutable, with the latest first
}

type issuedCursor struct {
	key    string // of the hash or the set
	shard  string // for SCAN, the address of a Ring's or a cluster's node
	cursor uint64
}

// An issue is one process's giving of a cursor.
type issue struct {
	origin command.Origin
	at     time.Time
}

func (b *CursorBook) record(c issuedCursor, origin command.Origin) {
	b.recording.Lock()
	defer b.recording.Unlock()
	earlier, _ := b.given.Get(c)
	issues := []issue{{origin, time.Now()}}
	for _, i := range earlier {
		if i.origin != origin && len(issues) < rememberedOrigins {
			issues = append(issues, i)
		}
	}
	b.given.Put(c, issues)
}

// isForeign reports whether another process than here gave a scan its cursor. kept is the
// origin that an iterator has kept, if any.
func (b *CursorBook) isForeign(c issuedCursor, kept, here command.Origin) bool {
	if c.cursor == 0 { // any process can start a scan
		return false
	}
	if kept != (command.Origin{}) {
		return kept.DiffersFrom(here)
	}
	issues, known := b.given.Get(c)
	fromHere := slices.ContainsFunc(issues, func(i issue) bool { return !i.origin.DiffersFrom(here) })
	return known && !fromHere && time.Since(issues[0].at) < cursorLife
}

// checkOrigins fails the scans of j that came with another process's cursor, and records
// the cursors that the others were given.
func (n *Node) checkOrigins(j *command.Job, cn *pool.Conn) {
	here := command.Origin{Addr: n.cfg.Addr, RunID: cn.Peer.RunID}
	for _, c := range j.Items() {
		if !c.Is(cmdinfo.Scans) || c.Err != nil {
			continue
		}
		page, ok := c.Page()
		if !ok {
			continue
		}
		cursor := n.cursorOf(c.State)
		if n.cfg.Cursors.isForeign(cursor, *page.Origin, here) {
			c.Err = errScanElsewhere
			continue
		}
		*page.Origin = here
		if page.Next != 0 {
			cursor.cursor = page.Next
			n.cfg.Cursors.record(cursor, here)
		}
	}
}

// cursorOf returns the cursor that a scan was called with.
func (n *Node) cursorOf(scan *command.State) issuedCursor {
	given := issuedCursor{key: strings.Clone(scan.FirstKey())}
	if scan.Facts().Fanout == cmdinfo.Cursor {
		given.shard = n.cfg.Shard
	}
	given.cursor, _ = strconv.ParseUint(scan.Arg(scan.CursorPos()), 10, 64) // the server has taken it
	return given
}
