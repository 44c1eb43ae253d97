package redis

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// maxCachedPipeline keeps bulk reads off the one connection that all misses share.
const maxCachedPipeline = 1024

// serveAtOnce answers a hot read from memory if it can. That spares a hit the attempt
// loop, which would cost as much as finding it.
func (n *node) serveAtOnce(ctx context.Context, cmd Cmder, c *baseCmd) bool {
	session := n.tracker.session.Load()
	if !c.isKeyed() || session == nil || session.Ended() || ctx.Err() != nil || ctx.Value(withoutCacheKey{}) != nil {
		return false
	}
	// A command that is not to be cached has no entry.
	reply, ok := session.Get(cache.ID{Command: c.facts.Name, Rest: c.key})
	if ok {
		n.serve(cmd, reply)
	}
	return ok
}

// sendThroughCache is send for a node with a cache.
func (n *node) sendThroughCache(ctx context.Context, j job) {
	if !isCacheable(j) || ctx.Value(withoutCacheKey{}) != nil {
		defer n.tracker.beginWrite(j).end()
		n.sendToServer(ctx, j)
		return
	}
	session := n.tracker.current(ctx)
	if j.kind == singleJob {
		read, served := n.lookUp(session, j.cmd)
		if read.fetch != nil {
			served = !errors.Is(n.await(ctx, session, read), errDetour)
		}
		if !served {
			n.sendToServer(ctx, j)
		}
		return
	}
	if err := j.checkArgs(); err != nil {
		j.reject(err)
		return
	}
	var missed []missedRead
	var others []Cmder
	for _, cmd := range j.cmds {
		if read, served := n.lookUp(session, cmd); read.fetch != nil {
			missed = append(missed, read)
		} else if !served {
			others = append(others, cmd)
		}
	}
	if len(others) > 0 {
		n.sendToServer(ctx, job{kind: pipelineJob, cmds: others})
	}
	n.awaitAll(ctx, session, missed)
}

func (n *node) awaitAll(ctx context.Context, session *cache.Session, missed []missedRead) {
	var detoured []Cmder
	for i, read := range missed {
		if err := n.await(ctx, session, read); errors.Is(err, errDetour) {
			detoured = append(detoured, read.cmd)
		} else if err != nil {
			for _, rest := range missed[i+1:] {
				rest.fail(err, true)
			}
			job{kind: pipelineJob, cmds: detoured}.fail(err)
			return
		}
	}
	if len(detoured) > 0 {
		n.sendToServer(ctx, job{kind: pipelineJob, cmds: detoured})
	}
}

// isCacheable reports whether j is only reads that the cache may answer.
func isCacheable(j job) bool {
	if j.kind == txJob || j.len() > maxCachedPipeline {
		return false
	}
	for i := range j.len() {
		cmd := j.at(i)
		c := cmd.base()
		if !c.is(cmdinfo.Cacheable) || c.marks&markAsking != 0 {
			return false
		}
		if _, streams := cmd.(streamer); streams {
			return false
		}
	}
	return true
}

// A missedRead is a command that waits for the tracking connection.
type missedRead struct {
	cmd   Cmder
	fetch *cache.Fetch
	own   bool // the request was made for it, and not for another caller
}

// lookUp serves cmd from memory, or has it fetched. If it does neither, cmd is to
// go to the server as if there were no cache.
func (n *node) lookUp(session *cache.Session, cmd Cmder) (read missedRead, served bool) {
	c := cmd.base()
	if c.isKeyed() {
		if !n.tracker.covers(c.key) {
			return read, false
		}
		if reply, ok := session.Get(cache.ID{Command: c.facts.Name, Rest: c.key}); ok {
			n.serve(cmd, reply)
			return read, true
		}
	}
	keys := c.appendKeys(make([]string, 0, 4))
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !n.tracker.covers(key) }) {
		return read, false
	}
	r := n.newRequest(job{cmd: cmd})
	if r == nil {
		return read, true
	}
	defer r.release()
	id := cache.ID{Command: c.facts.Name, Rest: c.key}
	if !c.isKeyed() {
		id = cache.ID{Rest: unsafe.String(unsafe.SliceData(r.Request), len(r.Request))} // a Session keeps only copies
		if reply, ok := session.Get(id); ok {
			n.serve(cmd, reply)
			return read, true
		}
	}
	read.cmd = cmd
	if read.fetch, read.own = session.Fetch(id, keys, r.Request); read.fetch != nil {
		c.tried(&n.opt.Addr, 0)
	}
	return read, false
}

func (n *node) serve(cmd Cmder, reply cache.Reply) {
	c := cmd.base()
	c.addr = &n.opt.Addr
	c.marks |= markCached
	decodeStored(cmd, reply)
}

// decodeStored gives cmd a value of its own, which its caller may edit. Only a
// string, which cannot be edited, is shared.
func decodeStored(cmd Cmder, reply cache.Reply) {
	c := cmd.base()
	c.fate = answered
	if text, ok := cmd.(*StringCmd); ok {
		if text.val, ok = proto.ViewString(reply); ok {
			c.err = nil
			return
		}
		if proto.IsNull(reply) {
			c.err = Nil
			return
		}
	}
	_, c.err = proto.Decode(reply, func(r *proto.Reader) (struct{}, error) { return struct{}{}, cmd.readReply(r) })
}

var errDetour = errors.New("redis: the tracking connection is held up")

// await gives read its result. It returns an error if it gave up waiting, which
// leaves the fetch to its other callers. After errDetour the read has no result
// yet, and is to take a pooled connection.
func (n *node) await(ctx context.Context, session *cache.Session, read missedRead) error {
	connected := session.Connected()
	var cancelled <-chan struct{}
	if n.opt.ContextTimeoutEnabled || !read.own || !connected {
		cancelled = ctx.Done()
	}
	var timeouts <-chan time.Time
	if n.opt.ReadTimeout > 0 {
		ticker := time.NewTicker(n.opt.ReadTimeout)
		defer ticker.Stop()
		timeouts = ticker.C
	}
	heldUp := session.HeldUp()
	for f := read.fetch; ; connected = session.Connected() {
		select {
		case <-heldUp:
			if f.Behind() {
				return errDetour
			}
			heldUp = nil
		case <-f.Done():
			if f.Sent && n.outwaitsTracker() && errors.Is(f.Err, os.ErrDeadlineExceeded) {
				return errDetour
			}
			if f.Err != nil {
				read.fail(f.Err, f.Sent)
			} else {
				decodeStored(read.cmd, f.Reply)
			}
			return nil
		case <-cancelled:
			read.fail(ctx.Err(), connected)
			return ctx.Err()
		case <-timeouts:
			// The session limits its own dial, and a reply that has begun.
			if connected && !f.Begun() {
				read.fail(os.ErrDeadlineExceeded, true)
				return os.ErrDeadlineExceeded
			}
		}
	}
}

// outwaitsTracker reports whether n's calls may take longer than the tracking
// connection waits for a reply.
func (n *node) outwaitsTracker() bool {
	return n.opt.ReadTimeout <= 0 || n.opt.ReadTimeout > n.tracker.opt.ReadTimeout
}

func (m missedRead) fail(err error, sent bool) {
	if c := m.cmd.base(); sent {
		c.err, c.fate = err, lost
	} else {
		failUnsent(job{cmd: m.cmd}, err)
	}
}

// A cacheWrite keeps the keys that a job may change out of the cache while it runs.
type cacheWrite struct {
	store *cache.Store // nil if there are none
	keys  []string
	all   bool
}

// beginWrite drops what j may change. t may be nil.
func (t *tracker) beginWrite(j job) (w cacheWrite) {
	if t == nil {
		return w
	}
	for i := range j.len() {
		switch c := j.at(i).base(); {
		case c.is(cmdinfo.ReadOnly), j.kind == txJob && i == j.len()-1:
		case c.is(cmdinfo.Flushes):
			w.all = true
		case c.is(cmdinfo.Unknown):
			for pos := 1; pos < len(c.args); pos++ {
				w.keys = append(w.keys, c.stringArg(pos))
			}
		default:
			w.keys = c.appendKeys(w.keys)
		}
	}
	w.keys = slices.DeleteFunc(w.keys, func(key string) bool { return !t.covers(key) })
	if w.all || len(w.keys) > 0 {
		w.store = t.store
		w.store.BeginWrite(w.keys, w.all)
	}
	return w
}

func (w cacheWrite) end() {
	if w.store != nil {
		w.store.EndWrite(w.keys, w.all)
	}
}
