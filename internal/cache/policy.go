package cache

// maxUses caps an entry's count of hits, each of which saves it from eviction once.
const maxUses = 3

// policy is S3-FIFO eviction. A new entry waits in a trial queue of a tenth of
// the bytes, and joins the main queue only if it is used there, or had failed
// its trial not long ago. So a pass over cold keys leaves the main queue alone.
type policy struct{ trial, main queue }

func (p *policy) len() int     { return p.trial.len + p.main.len }
func (p *policy) bytes() int64 { return p.trial.bytes + p.main.bytes }

// touch counts a hit. Hits that race may count as one.
func (e *entry) touch() {
	if uses := e.uses.Load(); uses < maxUses {
		e.uses.Store(uses + 1)
	}
}

func (p *policy) admit(e *entry, t *table) {
	slot, mark := t.ghost(e)
	failedTrialLately := *slot == mark
	if failedTrialLately {
		p.main.push(e)
	} else {
		p.trial.push(e)
	}
}

// victim returns the entry to evict next. There must be one.
func (p *policy) victim(t *table) *entry {
	// The bound matters only if hits raise the counts as fast as they fall here.
	for chances := p.len() * maxUses; ; chances-- {
		q := &p.main
		trialIsFull := p.trial.bytes*10 > p.bytes()
		if p.main.len == 0 || trialIsFull {
			q = &p.trial
		}
		e := q.head
		uses := e.uses.Load()
		if uses == 0 || chances == 0 {
			if q == &p.trial {
				slot, mark := t.ghost(e)
				*slot = mark
			}
			return e
		}
		e.uses.Store(uses - 1)
		q.remove(e)
		p.main.push(e)
	}
}

// A queue is a list of entries, oldest first.
type queue struct {
	head, tail *entry
	len        int
	bytes      int64
}

func (q *queue) push(e *entry) {
	e.queue = q
	e.prev = q.tail
	e.next = nil
	if q.tail == nil {
		q.head = e
	} else {
		q.tail.next = e
	}
	q.tail = e
	q.len++
	q.bytes += e.size
}

func (q *queue) remove(e *entry) {
	if e.prev == nil {
		q.head = e.next
	} else {
		e.prev.next = e.next
	}
	if e.next == nil {
		q.tail = e.prev
	} else {
		e.next.prev = e.prev
	}
	e.queue = nil
	e.prev = nil
	e.next = nil
	q.len--
	q.bytes -= e.size
}
