package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

// maxCachedPipeline keeps bulk reads off the one connection that all misses share.
const maxCachedPipeline = 1024

// errDetour says that a read has no result yet, and is to take a pooled connection.
var errDetour = errors.New("redis: the tracking connection is held up")

// Recall implements Memory.
func (n *Node) Recall(ctx context.Context, c command.Item) bool {
	key, isKeyed := c.Keyed()
	if !isKeyed || n.tracker == nil || ctx.Err() != nil || skipsCache(ctx) {
		return false
	}
	session := n.tracker.live()
	// A command that is not to be cached has no entry.
	return session != nil && n.serve(session, cache.ID{Command: c.Facts().Name, Rest: key}, c)
}

// serve answers c with the entry id, if there is one.
func (n *Node) serve(session *cache.Session, id cache.ID, c command.Item) bool {
	reply, ok := session.Get(id)
	if ok {
		c.MarkCached(n.remote)
		c.AnswerWith(reply)
	}
	return ok
}

// sendThroughCache is Send for a node with a cache.
func (n *Node) sendThroughCache(ctx context.Context, j command.Job) {
	if !isCacheable(&j) || skipsCache(ctx) {
		defer n.tracker.beginWrite(&j).end()
		n.sendToServer(ctx, &j)
		return
	}
	session := n.tracker.current(ctx)
	if j.Kind == command.Pipeline {
		n.readAll(ctx, session, j.Many)
		return
	}
	read, done := n.lookUp(session, j.First())
	if read.fetch != nil {
		err := n.await(ctx, session, read)
		done = !errors.Is(err, errDetour)
	}
	if !done {
		n.sendToServer(ctx, &j)
	}
}

// isCacheable reports whether j is only reads that the cache may answer.
func isCacheable(j *command.Job) bool {
	needsServer := func(c *command.State) bool {
		return !c.Is(cmdinfo.Cacheable) || c.IsAsking() || c.Streams() || c.HasReceipt()
	}
	return j.Kind != command.Transaction && j.Len() <= maxCachedPipeline && !j.Any(needsServer)
}

// readAll runs a pipeline of reads that the cache may answer.
func (n *Node) readAll(ctx context.Context, session *cache.Session, items []command.Item) {
	var missed []missedRead
	uncached := command.Pipelined(nil)
	for _, c := range items {
		read, done := n.lookUp(session, c)
		switch {
		case read.fetch != nil:
			missed = append(missed, read)
		case !done:
			uncached.Many = append(uncached.Many, c)
		}
	}
	if uncached.Len() > 0 {
		n.sendToServer(ctx, &uncached)
	}
	n.awaitAll(ctx, session, missed)
}

func (n *Node) awaitAll(ctx context.Context, session *cache.Session, missed []missedRead) {
	detoured := command.Pipelined(nil)
	for i, read := range missed {
		err := n.await(ctx, session, read)
		switch {
		case errors.Is(err, errDetour):
			detoured.Many = append(detoured.Many, read.Item)
		case err != nil:
			for _, rest := range missed[i+1:] {
				rest.Lose(err)
			}
			detoured.Fail(err)
			return
		}
	}
	if detoured.Len() > 0 {
		n.sendToServer(ctx, &detoured)
	}
}

// A missedRead is a command that waits for the tracking connection.
type missedRead struct {
	command.Item
	fetch *cache.Fetch
	own   bool // the request was made for it, and not for another caller
}

// lookUp gives c its result, or has that fetched. If it does neither, c is to go to the
// server as if there were no cache.
func (n *Node) lookUp(session *cache.Session, c command.Item) (read missedRead, done bool) {
	keys := c.AppendKeys(make([]string, 0, 4))
	if len(keys) == 0 || slices.ContainsFunc(keys, n.tracker.ignores) {
		return read, false
	}
	key, isKeyed := c.Keyed()
	id := cache.ID{Command: c.Facts().Name, Rest: key}
	if isKeyed && n.serve(session, id, c) {
		return read, true
	}
	j := command.One(c)
	x := n.newExchange(&j)
	if x == nil {
		return read, true
	}
	defer x.release()
	if !isKeyed { // so it is known by its whole request, of which a Session keeps only copies
		id = cache.ID{Rest: unsafe.String(unsafe.SliceData(x.Request), len(x.Request))}
		if n.serve(session, id, c) {
			return read, true
		}
	}
	read.Item = c
	read.fetch, read.own = session.Fetch(id, keys, x.Request)
	if read.fetch != nil {
		c.Tried(n.remote, 0)
	}
	return read, false
}

// await gives read its result, unless it returns errDetour. Any other error says that it
// gave up waiting, which leaves the fetch to its other callers.
func (n *Node) await(ctx context.Context, session *cache.Session, read missedRead) error {
	connected := session.Connected()
	var cancelled <-chan struct{}
	wasSentForCaller := read.own && connected
	if n.cfg.Interruptible || !wasSentForCaller {
		cancelled = ctx.Done()
	}
	var timeouts <-chan time.Time
	if n.cfg.Read > 0 {
		ticker := time.NewTicker(n.cfg.Read)
		defer ticker.Stop()
		timeouts = ticker.C
	}
	heldUp := session.HeldUp()
	for {
		select {
		case <-heldUp:
			if read.fetch.Behind() {
				return errDetour
			}
			heldUp = nil
		case <-read.fetch.Done():
			return n.takeFetched(read)
		case <-cancelled:
			read.fail(ctx.Err(), connected)
			return ctx.Err()
		case <-timeouts:
			// The session limits its own dial, and a reply that has begun.
			if connected && !read.fetch.Begun() {
				read.Lose(os.ErrDeadlineExceeded)
				return os.ErrDeadlineExceeded
			}
		}
		connected = session.Connected()
	}
}

// takeFetched gives read the result of its fetch, or returns errDetour.
func (n *Node) takeFetched(read missedRead) error {
	f := read.fetch
	timedOut := f.Sent && errors.Is(f.Err, os.ErrDeadlineExceeded)
	loginRefused := !f.Sent && fault.IsAuth(f.Err) // the pool's connections may still have one that works
	switch {
	case timedOut && n.outwaitsTracker(), errors.Is(f.Err, errRenewed), loginRefused:
		return errDetour
	case f.Err != nil:
		read.fail(f.Err, f.Sent)
	default:
		read.AnswerWith(f.Reply)
		read.SetServer(cmp.Or(n.tracker.remote.Load(), n.remote))
	}
	return nil
}

// outwaitsTracker reports whether n's calls may take longer than the tracking
// connection waits for a reply.
func (n *Node) outwaitsTracker() bool {
	return n.cfg.Read <= 0 || n.cfg.Read > n.tracker.node.cfg.Read
}

func (m missedRead) fail(err error, sent bool) {
	if sent {
		m.Lose(err)
	} else {
		m.Fail(err)
	}
}
