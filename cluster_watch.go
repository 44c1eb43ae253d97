package redis

import (
	"context"
	"errors"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

var errWatchSlots = errors.New("redis: Watch requires all keys to be in the same slot")

const errMigrating = proto.RedisError("TRYAGAIN Multiple keys request during rehashing of slot")

// Watch is Client.Watch on the master of keys, which must all be in one slot. If
// the slot moves before fn has written anything, fn is called again on its new node.
func (c *ClusterClient) Watch(ctx context.Context, fn func(*Tx) error, keys ...string) error {
	switch {
	case len(keys) == 0:
		return errWatchNoKeys
	case !shareSlot(keys) && !c.router.oneMaster:
		return errWatchSlots
	}
	w := &clusterWatch{client: c, fn: fn, keys: keys}
	exec := executor{router: w, retry: c.exec.retry, hold: c.exec.hold}
	// The command is never sent. It stands for the whole of Watch in the attempt loop.
	standIn := NewStatusCmd(ctx, "watch", keys[0])
	if err := exec.process(ctx, standIn); !w.ended && !errors.Is(err, w.obstacle) {
		return err
	}
	return w.result
}

// A clusterWatch is the router and the server of one call to Watch.
type clusterWatch struct {
	client *ClusterClient
	fn     func(*Tx) error
	keys   []string

	// The rest describes the last attempt.
	node     *shard
	standIn  *baseCmd
	wrote    bool  // so that fn must not run again
	obstacle error // which another attempt may get past
	result   error
	ended    bool // result stands, whatever the obstacle
}

func (w *clusterWatch) pick(ctx context.Context, j job) (server, error) {
	m, err := w.client.router.mapFor(ctx, j)
	if err == nil {
		w.node, err = w.client.router.route(m, j, false, true)
	}
	return w, err
}

func (w *clusterWatch) heard(server, job)        {}
func (w *clusterWatch) closing() <-chan struct{} { return w.client.router.closing() }

func (w *clusterWatch) send(ctx context.Context, j job) {
	w.standIn, w.wrote, w.obstacle = j.cmd.base(), false, nil
	w.result = w.node.watch(ctx, &w.client.baseClient, 0, w.guard, w.fn, w.keys)
	if w.ended = w.result == nil || w.wrote || w.obstacle == nil; w.ended {
		w.standIn.err = nil
	} else {
		w.standIn.err = w.obstacle
	}
}

func (w *clusterWatch) guard(j job, next func() error) error {
	w.before(j)
	defer w.after(j)
	return next()
}

// before lets a command into a slot that is being imported, if it is only on the
// watched keys: of others it is not known which node has them.
func (w *clusterWatch) before(j job) {
	if w.standIn.marks&markAsking == 0 {
		return
	}
	all := true
	for c := range j.all {
		known := !slices.ContainsFunc(c.appendKeys(nil), func(key string) bool { return !slices.Contains(w.keys, key) })
		if all = all && known; known && j.kind != txJob {
			c.marks |= markAsking
		}
	}
	if all && j.kind == txJob {
		j.at(0).base().marks |= markAsking
	}
}

func (w *clusterWatch) after(j job) {
	w.client.router.heard(w.node, j)
	if j.len() == 0 {
		return
	}
	w.node.observe(j.at(j.len() - 1).base())
	aborted := j.kind == txJob && j.at(j.len()-1).Err() != nil
	for c := range j.all {
		turnedAway := c.fate == answered && (isRedirect(c.err) || c.wasRefused())
		ran := c.fate == answered && !turnedAway && !aborted || c.marks&markMaybeRan != 0
		w.wrote = w.wrote || ran && !c.is(cmdinfo.ReadOnly)
		ofSlot := c.slot() == noSlot || c.slot() == w.standIn.slot()
		if w.obstacle == nil && c.err != nil && (turnedAway && ofSlot || c.is(cmdinfo.Watch) && c.isNodeFault()) {
			w.obstacle, w.standIn.fate, w.standIn.addr = w.obstacleOf(c), c.fate, c.addr
		}
	}
}

// obstacleOf returns what the attempt loop is to act on. An ASK after WATCH may be
// for other keys than the watched ones, so it is not followed: the next WATCH
// finds out where those are. So does a MOVED from a node that is only importing.
func (w *clusterWatch) obstacleOf(c *baseCmd) error {
	_, ask := IsAskError(c.err)
	_, moved := IsMovedError(c.err)
	if !c.is(cmdinfo.Watch) && (ask || moved && w.standIn.marks&markAsking != 0) {
		return errMigrating
	}
	return c.err
}
