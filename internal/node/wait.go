package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/topology"
)

// WAIT and WAITAOF are about the last write on their own connection. When the
// client has written on another, it first sets and deletes a marker key on this one.
// The server replicates in order, so whoever has the marker has all before it.
const (
	markerSuffix = ":redwing-wait"
	// markerLife, in milliseconds, removes a marker whose DEL did not run.
	markerLife = "1000"
	// markerTries is how many slots are tried, since one may be migrating.
	markerTries = 4
)

var errWaitInMulti = errors.New("redis: after MULTI, WAIT cannot cover the writes on this client's other connections")

// A writeLog knows where a node's acknowledged writes went.
type writeLog struct {
	state atomic.Pointer[writeState] // nil before the first write
}

// A writeState is immutable.
type writeState struct {
	only *pool.Conn // that has carried writes, or nil if several have
	// sample is a key that the client has written. A marker is named after it, so that
	// an ACL's key patterns and a cluster's slots let it through.
	sample string
}

// note records that the server has answered the write c on cn.
func (l *writeLog) note(cn *pool.Conn, c *command.State) {
	for {
		old := l.state.Load()
		next := writeState{only: cn}
		if old != nil {
			next = *old
		}
		if next.only != cn {
			next.only = nil
		}
		if next.sample == "" && c.IsAccepted() {
			next.sample = strings.Clone(c.FirstKey())
		}
		if old != nil && next == *old {
			return
		}
		changed := next // only this copy is allocated
		if l.state.CompareAndSwap(old, &changed) {
			return
		}
	}
}

// NoteForeignWrite makes the next WAIT cover key, which may have reached the server on a
// connection that is not the client's.
func (n *Node) NoteForeignWrite(key string) {
	for {
		old := n.writes.state.Load()
		next := &writeState{sample: key}
		if old != nil {
			next.sample = cmp.Or(old.sample, key)
		}
		if n.writes.state.CompareAndSwap(old, next) {
			return
		}
	}
}

// coverWrites makes a WAIT on line cover every write that the node has acknowledged.
func (n *Node) coverWrites(ctx context.Context, line Line) error {
	state := n.writes.state.Load()
	if state == nil || state.only == line.Conn {
		return nil
	}
	if line.Peer.InMulti {
		return fault.Final(errWaitInMulti)
	}
	defer line.CloseOnDone(ctx)()
	err := writeMarker(line, markerKey(state.sample, topology.Slot(state.sample)))
	for tries := 1; tries < markerTries && fault.IsRedirect(err) && n.cfg.OwnSlot != nil; tries++ {
		err = writeMarker(line, markerKey(state.sample, n.cfg.OwnSlot()))
	}
	if err == nil || line.Broken() {
		return err
	}
	// The key of the next write may make a better name.
	n.writes.state.CompareAndSwap(state, &writeState{only: state.only})
	return fmt.Errorf("redis: WAIT cannot cover this client's other connections without writing a marker key: %w", err)
}

// writeMarker fails if its SET does. Without the DEL, the marker expires.
func writeMarker(line Line, key string) error {
	var replyErrs [2]error
	err := line.RoundTrip(markerCommands(key), func(i int) error {
		_, replyErrs[i] = line.Reader.Reply()
		return line.Err()
	})
	return cmp.Or(err, replyErrs[0])
}

func markerCommands(key string) [][]string {
	return [][]string{{"set", key, "", "px", markerLife}, {"del", key}}
}

// markerKey returns a key in slot that starts as sample does.
func markerKey(sample string, slot int) string {
	if key := sample + markerSuffix; topology.Slot(key) == slot {
		return key
	}
	prefix, _, _ := strings.Cut(sample, "{")
	return prefix + markerSuffix + "{" + topology.TagOf(slot) + "}"
}
