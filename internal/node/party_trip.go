package node

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/redwing-go/redis/internal/fault"
)

// This file is the side of a party's own goroutine.

// run makes the party's round trip. It gathers for those that are ahead of it, or until landed is closed.
func (p *party) run(ahead int, landed <-chan struct{}) {
	defer close(p.confirmed)
	p.gather(ahead, landed)
	defer p.land()
	began := time.Now()
	giveBack, err := p.connect()
	p.waited = time.Since(began)
	guests := p.depart()
	if err == nil {
		defer giveBack()
	}
	if err != nil || len(guests) == 0 {
		p.err = err
		close(p.replied)
		return
	}
	p.travel(guests)
}

// gather gives other callers time to join, and counts the party as in flight.
func (p *party) gather(ahead int, landed <-chan struct{}) {
	all := p.node.parties
	if ahead > 0 {
		timer := time.NewTimer(time.Duration(ahead) * partyGap)
		defer timer.Stop()
		select {
		case <-landed:
		case <-timer.C:
		case <-p.ctx.Done():
		case <-p.node.Closing():
		}
	}
	runtime.Gosched() // for the callers that have just been woken
	all.mu.Lock()
	defer all.mu.Unlock()
	all.inFlight++
}

func (p *party) land() {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	all.count--
	all.inFlight--
	if all.inFlight == 0 {
		close(all.landed)
		all.landed = make(chan struct{})
	}
}

// connect sets p.conn to a connection that does not count against PoolSize.
func (p *party) connect() (giveBack func(), err error) {
	n := p.node
	free, err := n.takePlace(p.ctx)
	if err != nil {
		return nil, err
	}
	p.conn, err = n.pool.GetExtra(p.ctx)
	if err != nil {
		free()
		return nil, err
	}
	return func() {
		n.pool.Put(p.conn)
		free()
	}, nil
}

// depart returns the guests that are sent.
func (p *party) depart() []*guest {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	p.close()
	p.hasLeft = true
	return p.guests
}

// travel sends the guests' requests and their WAIT, and reads the replies.
func (p *party) travel(guests []*guest) {
	line := p.node.Line(p.conn)
	defer p.closeWhenDeserted()()
	var wire []byte
	var joint demand
	for _, g := range guests {
		wire = append(wire, g.request...)
		joint.Quorum = joint.Join(g.demand.Quorum)
		joint.needsMarker = joint.needsMarker || g.demand.needsMarker
		joint.sample = cmp.Or(joint.sample, g.demand.sample)
	}
	marker := joint.usualMarker()
	p.node.batcher.Count(len(guests))
	p.err = line.Send(appendWait(wire, marker, joint.Quorum), line.Timeouts.Write)
	if p.err == nil {
		p.err = readReplies(line, guests)
	}
	if p.err != nil {
		line.Close(p.err)
	}
	written := line.Sent()
	for _, g := range guests {
		g.wasSent = written > 0
		written -= len(g.request)
	}
	close(p.replied)
	if p.err != nil {
		p.verdict.shortfall = connectionLost{p.err}
		return
	}
	v := hearReplicas(line, marker, joint.Quorum)
	if v.shortfall == nil && v.markerErr != nil {
		v = p.markAgain(line, guests, joint, v)
	}
	p.verdict = v
}

// markAgain follows a WAIT whose marker has failed. An ACL or a cluster may refuse its name, so it
// tries those of the writes that have succeeded.
func (p *party) markAgain(line Line, guests []*guest, joint demand, v verdict) verdict {
	p.receiving.Wait()
	isTried := map[string]bool{joint.sample: true}
	for _, g := range guests {
		isAboutName := fault.IsPermission(v.markerErr) || fault.IsRedirect(v.markerErr)
		if !isAboutName || len(isTried) > markerTries {
			break
		}
		if g.accepted.needsMarker && !isTried[g.accepted.sample] {
			joint.sample = g.accepted.sample
			isTried[joint.sample] = true
			v = askAgain(line, joint.usualMarker(), joint.Quorum)
		}
	}
	return p.node.insist(line, joint, v)
}

func readReplies(line Line, guests []*guest) error {
	for _, g := range guests {
		for range g.due {
			line.Expect(line.Timeouts.Read)
			size, isWhole := line.Reader.Frame(0)
			if !isWhole {
				return line.Reader.Err()
			}
			g.replies = append(g.replies, line.Reader.Take(size)...)
		}
	}
	return nil
}

// closeWhenDeserted closes the connection soon after the last guest has left, unless stop is
// called first. A WAIT without a timeout might never end.
func (p *party) closeWhenDeserted() (stop func()) {
	stopped := make(chan struct{})
	ended := make(chan struct{})
	forget := context.AfterFunc(p.ctx, func() {
		defer close(ended)
		select {
		case <-stopped:
		case <-time.After(waitGrace):
			p.conn.Close(p.ctx.Err())
		}
	})
	return func() {
		close(stopped)
		if !forget() {
			<-ended
		}
	}
}
