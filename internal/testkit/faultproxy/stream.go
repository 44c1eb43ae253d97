package faultproxy

import (
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

type direction uint64

const (
	requests direction = iota
	replies
)

const (
	chunkSize      = 32 << 10
	chunksInFlight = 4096
)

type cutPlan struct {
	seed      uint64
	meanBytes int
}

// stream is one direction of a link.
type stream struct {
	link      *link
	direction direction
	from, to  net.Conn

	plan   *cutPlan
	budget int // bytes left under plan
}

type delayed struct {
	data []byte
	due  time.Time
}

// pump forwards bytes until the source ends. It writes them itself, which passes backpressure on,
// until there is latency: from then on they go through a queue, so that reading need not wait.
func (s *stream) pump() {
	var (
		queue  chan delayed
		writer sync.WaitGroup
	)
	buf := make([]byte, chunkSize)
	for {
		n, err := s.from.Read(buf)
		if err != nil {
			break
		}
		latency := time.Duration(s.link.proxy.latency.Load())
		if queue == nil && latency <= 0 {
			s.deliver(buf[:n])
			continue
		}
		if queue == nil {
			queue = make(chan delayed, chunksInFlight)
			writer.Go(func() {
				for chunk := range queue {
					s.link.sleep(time.Until(chunk.due))
					s.deliver(chunk.data)
				}
			})
		}
		queue <- delayed{bytes.Clone(buf[:n]), time.Now().Add(latency)}
	}
	if queue != nil {
		close(queue)
		writer.Wait()
	}
	s.link.awaitThaw() // A frozen link does not pass on a close either.
}

func (s *stream) deliver(data []byte) {
	l := s.link
	if !l.awaitThaw() {
		return
	}
	if s.direction == requests && l.proxy.dropReply.CompareAndSwap(true, false) {
		l.doomed.Store(true)
	}
	if s.direction == replies && l.doomed.Load() {
		l.cut()
		return
	}
	data, last := s.spend(data)
	if !s.write(data) || last {
		l.cut()
	}
}

// spend returns the part of data that comes before the planned cut, and whether that cut is due.
func (s *stream) spend(data []byte) (allowed []byte, last bool) {
	plan := s.link.proxy.cuts.Load()
	if plan == nil || plan.meanBytes <= 0 {
		return data, false
	}
	if plan != s.plan {
		random := rand.New(rand.NewPCG(plan.seed, s.link.number<<1|uint64(s.direction)))
		s.plan = plan
		s.budget = random.IntN(2 * plan.meanBytes)
	}
	n := min(len(data), s.budget)
	s.budget -= n
	return data[:n], s.budget == 0
}

// write keeps to the throttle in slices of 10 ms, so that a slow stream trickles and does not stall.
func (s *stream) write(data []byte) bool {
	for len(data) > 0 {
		n := len(data)
		if rate := int(s.link.proxy.rate.Load()); rate > 0 {
			n = min(n, rate/100+1)
			s.link.sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		if !s.link.awaitThaw() {
			return false
		}
		if _, err := s.to.Write(data[:n]); err != nil {
			return false
		}
		data = data[n:]
	}
	return true
}
