package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

var (
	errWaitInMulti  = errors.New("redis: after MULTI, WAIT cannot cover the writes on this client's other connections")
	errWaitBypassed = errors.New("redis: WAIT cannot vouch for a write that was redirected to a node it did not ask")
	errWaitOrphaned = errors.New("redis: WAIT cannot vouch for the writes on a connection that was lost since: the server may have lost them too")
)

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

// withWaits returns the part of a pipeline that is to be tried again, with each WAIT
// that follows one of its writes: the first answer did not cover that write.
func withWaits(tried, again []Cmder) []Cmder {
	if !slices.ContainsFunc(tried, vouches) {
		return again
	}
	var cmds []Cmder
	rewrites := false
	for _, cmd := range tried {
		switch {
		case len(again) > 0 && again[0] == cmd:
			again = again[1:]
			rewrites = rewrites || isWrite(cmd)
			cmds = append(cmds, cmd)
		case rewrites && vouches(cmd) && cmd.Err() == nil:
			cmds = append(cmds, cmd)
		}
	}
	return cmds
}

// checkCoverage fails each WAIT of a job that has written on a server which it did not ask.
// Its servers are chosen beforehand, and a redirect may lead to another.
func checkCoverage(spreads []*spread, sent []Cmder) {
	isWait := func(s *spread) bool { return vouches(s.cmd) }
	if !slices.ContainsFunc(spreads, isWait) {
		return
	}
	written := map[string]bool{}
	for _, cmd := range sent {
		if c := cmd.base(); hasWritten(cmd) && c.err == nil && c.addr != nil {
			written[*c.addr] = true
		}
	}
	for _, s := range spreads {
		if !isWait(s) || s.cmd.Err() != nil {
			continue
		}
		unasked := maps.Clone(written)
		for _, p := range s.pieces {
			delete(unasked, ExecutionOf(p).Addr)
		}
		if len(unasked) > 0 {
			s.cmd.SetErr(errWaitBypassed)
			s.cmd.dropValue()
		}
	}
}

// connWrites keeps a Conn's WAIT from vouching for writes on a connection that it has
// lost. The next one may be to a server that has restarted, or to another.
type connWrites struct {
	wrote    bool // the current connection has carried a write
	unwaited bool // no WAIT has been satisfied since

	lostLast     bool // the last write went on a lost connection
	lostUnwaited bool // one that no WAIT had covered did, and no WAIT has failed for it
}

func (w *connWrites) track(j job) {
	for i := range j.len() {
		switch cmd := j.at(i); {
		case vouches(cmd) && isSatisfied(cmd):
			w.unwaited = false
		case hasWritten(cmd):
			w.wrote = true
			w.unwaited = true
			if w.lostLast && cmd.Err() == nil && cmd.base().writesKey() {
				w.lostLast = false
			}
		}
	}
}

// isSatisfied reports whether a WAIT or a WAITAOF has got the numbers that it asked for.
func isSatisfied(cmd Cmder) bool {
	var got []int64
	switch cmd := cmd.(type) {
	case *IntCmd:
		got = []int64{cmd.val}
	case *IntSliceCmd:
		got = cmd.val
	case *Cmd:
		got, _ = cmd.Int64Slice()
		if count, err := cmd.Int64(); err == nil {
			got = []int64{count}
		}
	}
	for i, count := range got {
		if asked, _ := strconv.ParseInt(cmd.base().stringArg(1+i), 10, 64); count < asked {
			return false
		}
	}
	return cmd.Err() == nil && len(got) > 0
}

func (w *connWrites) loseConnection() {
	*w = connWrites{lostLast: w.lostLast || w.wrote, lostUnwaited: w.lostUnwaited || w.unwaited}
}

// checkWaits refuses a job with a WAIT that would be taken to cover a lost connection.
func (w *connWrites) checkWaits(j job) error {
	orphaned := w.lostLast || w.lostUnwaited
	for c := range j.all {
		switch {
		case !orphaned:
			return nil
		case c.is(cmdinfo.Vouches):
			w.lostUnwaited = false
			return finalError{errWaitOrphaned}
		case c.writesKey():
			orphaned = w.lostUnwaited
		}
	}
	return nil
}

// changesData reports whether c is a write that a WAIT would be about.
func (c *baseCmd) changesData() bool { return !c.is(cmdinfo.ReadOnly | cmdinfo.Stateful) }

// writesKey reports whether c is a write to a key, unlike a PUBLISH.
func (c *baseCmd) writesKey() bool { return c.changesData() && c.firstKey() != "" }

// hasWritten reports whether the server has answered cmd, and it may have changed data.
func hasWritten(cmd Cmder) bool {
	c := cmd.base()
	return c.fate == answered && c.changesData()
}
