package batch

import "runtime"

// linger makes the leader wait a moment, so that more calls can join g. Callers that
// an earlier batch has just woken often call again, so it waits until they have all
// run. If there are none, it only yields the processor once.
func (b *Batcher) linger(g *batch, leader *Call) {
	b.mu.Lock()
	wait := b.open == g && b.waking.Load() > 0 && !b.isWorthSending(g)
	if wait {
		b.lingering = leader
	}
	b.mu.Unlock()
	if wait {
		<-leader.wake
	} else {
		runtime.Gosched()
	}
}

// isWorthSending reports whether g has half the callers. The server can then work
// on one half while this process works on the other. b.mu is held.
func (b *Batcher) isWorthSending(g *batch) bool { return 2*len(g.calls) >= int(b.active.Load()) }

// rouse ends a leader's lingering. b.mu is held.
func (b *Batcher) rouse() {
	if b.lingering != nil {
		b.lingering.wake <- proceed
		b.lingering = nil
	}
}

// awoke records that a caller which was woken has run.
func (b *Batcher) awoke() {
	if b.waking.Add(-1) == 0 {
		b.mu.Lock()
		b.rouse()
		b.mu.Unlock()
	}
}
