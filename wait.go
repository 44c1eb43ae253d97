package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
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
func (l *writeLog) note(cn *pool.Conn, c *baseCmd) {
	for {
		old := l.state.Load()
		next := writeState{only: cn}
		if old != nil {
			next = *old
		}
		if next.only != cn {
			next.only = nil
		}
		if next.sample == "" && c.err == nil {
			next.sample = c.firstKey()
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

// noteElsewhere records that key may have reached the server on a connection that is not
// the client's.
func (l *writeLog) noteElsewhere(key string) {
	for {
		old := l.state.Load()
		next := &writeState{sample: key}
		if old != nil {
			next.sample = cmp.Or(old.sample, key)
		}
		if l.state.CompareAndSwap(old, next) {
			return
		}
	}
}

func (c *baseCmd) firstKey() string {
	keys := c.appendKeys(nil)
	if len(keys) == 0 {
		return ""
	}
	return strings.Clone(keys[0])
}

// coverWrites makes a WAIT on cn cover every write that the node has acknowledged.
func (n *node) coverWrites(ctx context.Context, cn *pool.Conn) error {
	state := n.writes.state.Load()
	if state == nil || state.only == cn {
		return nil
	}
	if cn.Peer.InMulti {
		return finalError{errWaitInMulti}
	}
	defer closeOnDone(ctx, cn)()
	err := n.writeMarker(cn, markerKey(state.sample, topology.Slot(state.sample)))
	for tries := 1; tries < markerTries && isRedirect(err) && n.opt.ownSlot != nil; tries++ {
		err = n.writeMarker(cn, markerKey(state.sample, n.opt.ownSlot()))
	}
	if err == nil || cn.Broken() {
		return err
	}
	// The key of the next write may make a better name.
	n.writes.state.CompareAndSwap(state, &writeState{only: state.only})
	return fmt.Errorf("redis: WAIT cannot cover this client's other connections without writing a marker key: %w", err)
}

func (n *node) writeMarker(cn *pool.Conn, key string) error {
	wire := proto.AppendCommand(nil, "set", key, "", "px", markerLife)
	wire = proto.AppendCommand(wire, "del", key)
	if err := cn.Write(wire, n.opt.WriteTimeout); err != nil {
		return err
	}
	cn.Expect(n.opt.ReadTimeout)
	_, setErr := cn.Reader.Reply()
	_, _ = cn.Reader.Reply() // without the DEL, the marker expires
	if cn.Broken() {
		return cn.Err()
	}
	return setErr
}

// markerKey returns a key in slot that starts as sample does.
func markerKey(sample string, slot int) string {
	if key := sample + markerSuffix; topology.Slot(key) == slot {
		return key
	}
	prefix, _, _ := strings.Cut(sample, "{")
	return prefix + markerSuffix + "{" + topology.TagOf(slot) + "}"
}

func vouches(cmd Cmder) bool { return cmd.base().is(cmdinfo.Vouches) }

// countsOf returns the numbers with which a WAIT or a WAITAOF has been answered.
func countsOf(cmd Cmder) []int64 {
	switch cmd := cmd.(type) {
	case *IntCmd:
		return []int64{cmd.val}
	case *IntSliceCmd:
		return cmd.val
	case *Cmd:
		if count, err := cmd.Int64(); err == nil {
			return []int64{count}
		}
		counts, _ := cmd.Int64Slice()
		return counts
	case *piece:
		decoded := new(Cmd)
		decodeStored(decoded, cmd.val)
		return countsOf(decoded)
	}
	return nil
}

// isSatisfied reports whether a WAIT or a WAITAOF has got the numbers that it asked for.
func isSatisfied(cmd Cmder) bool {
	got := countsOf(cmd)
	for i, count := range got {
		if asked, _ := strconv.ParseInt(cmd.base().stringArg(1+i), 10, 64); count < asked {
			return false
		}
	}
	return cmd.Err() == nil && len(got) > 0
}

// changesData reports whether c is a write that a WAIT would be about.
func (c *baseCmd) changesData() bool { return !c.is(cmdinfo.ReadOnly | cmdinfo.Stateful) }

// writesKey reports whether c is a write to a key, unlike a PUBLISH.
func (c *baseCmd) writesKey() bool { return c.changesData() && c.firstKey() != "" }

// hasWritten reports whether the server has run cmd, and it may have changed data. Most
// errors say nothing of that: Nil is one, and a script may fail after it has written.
func hasWritten(cmd Cmder) bool {
	c := cmd.base()
	return c.fate == answered && c.changesData() && !c.wasRefused() && !isRedirect(c.err)
}
