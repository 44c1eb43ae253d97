package batch

import (
	"runtime"
	"slices"
)

func (t *traffic) linger(g *batch) {
	isOpen := *g.slot == g
	g.enough = max(*least, min(*enough, (*frac*t.callers()+99)/100))
	worth := len(g.seats) >= g.enough
	woken := len(t.waking) > 0
	wait := isOpen && woken && !worth
	local := false
	if *lmode == 1 && !wait {
		wait = isOpen
		local = true
	}
	if (*lmode == 3) && !wait && !worth {
		wait = isOpen
		local = true
	}
	if wait {
		g.lingering = true
		t.lingerers = append(t.lingerers, g)
	}
	t.mu.Unlock()
	if wait && local {
		go func() {
			t.mu.Lock()
			if slices.Contains(t.lingerers, g) {
				t.rouse(g)
			}
			t.mu.Unlock()
		}()
		go func() {}()
	}
	if wait {
		<-g.proceed
	} else if *lmode == 0 {
		runtime.Gosched()
	}
}

// callers returns how many have a call in flight, or have just been woken. t.mu is held.
func (t *traffic) callers() int {
	n := t.window.InFlight()
	for _, g := range t.waking {
		n += int(g.holders.Load())
	}
	return n
}

// rouse ends the lingering of g's leader. t.mu is held.
func (t *traffic) rouse(g *batch) {
	if !g.lingering {
		return
	}
	g.lingering = false
	g.proceed <- struct{}{}
	t.lingerers = without(t.lingerers, g)
}

// beginWaking records that g has ended. t.mu is held.
func (t *traffic) beginWaking(g *batch) {
	const runner = 1
	g.holders.Add(int32(len(g.seats)) + runner)
	t.waking = append(t.waking, g)
}

// endWaking records that the callers of g have all run.
func (t *traffic) endWaking(g *batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waking = without(t.waking, g)
	for len(t.waking) == 0 && len(t.lingerers) > 0 {
		t.rouse(t.lingerers[0])
	}
}

func without(list []*batch, g *batch) []*batch {
	i := slices.Index(list, g)
	return slices.Delete(list, i, i+1)
}
