package node

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/recent"
	"github.com/redwing-go/redis/maintnotifications"
)

// Redis Cloud and Redis Software push notices to each connection that has asked for them:
//
//	MOVING id seconds address    the endpoint goes away in that time; the address may be null
//	MIGRATING id ...             replies may be slow until MIGRATED
//	FAILING_OVER id ...          the same until FAILED_OVER
//	SMIGRATING id ...            the same in a cluster, until SMIGRATED

const (
	moving = "MOVING"
	// longestWork bounds a notice's time, and relaxed timeouts whose end is never announced.
	longestWork = 10 * time.Minute
	// noticeLife is how long the copies of a notice on other connections are recognized.
	noticeLife = time.Hour
)

// workEndedBy gives the notice that begins some work for the one that ends it.
var workEndedBy = map[string]string{"MIGRATED": "MIGRATING", "FAILED_OVER": "FAILING_OVER", "SMIGRATED": "SMIGRATING"}

// A notice is what tells one from another.
type notice struct{ kind, id, addr string }

// maintenance is what a node has been told of work on its server.
type maintenance struct {
	node   *Node
	config *maintnotifications.Config

	mu           sync.Mutex // guards the fields below
	heard        recent.Map[notice, time.Time]
	relaxedUntil map[string]time.Time // by the kind of notice
	terms        *pool.Maintenance    // of the connections to the present endpoint
	endTerms     context.CancelFunc
}

func newMaintenance(n *Node) *maintenance {
	m := &maintenance{node: n, config: n.cfg.Maintenance, relaxedUntil: map[string]time.Time{}}
	m.beginTerms()
	return m
}

// beginTerms is called with m.mu held.
func (m *maintenance) beginTerms() {
	m.terms = &pool.Maintenance{Relaxed: m.relaxed}
	m.terms.Endpoint, m.endTerms = context.WithCancel(context.Background())
}

// currentTerms returns those of a connection that is dialled now. m may be nil.
func (m *maintenance) currentTerms() *pool.Maintenance {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.terms
}

// request returns the command that asks for notices on cn.
func (m *maintenance) request(cn *pool.Conn) []string {
	kind := m.config.EndpointType
	if kind == maintnotifications.EndpointTypeAuto {
		kind = maintnotifications.DetectEndpointType(cn.Remote.Reached, m.node.cfg.TLS != nil)
	}
	return []string{"client", "maint_notifications", "on", "moving-endpoint-type", kind.String()}
}

func (m *maintenance) relaxed() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, until := range m.relaxedUntil {
		if time.Now().Before(until) {
			return m.config.RelaxedTimeout
		}
	}
	return 0
}

// hear is the OnPush of each connection.
func (m *maintenance) hear(push []byte) {
	heard, seconds := readNotice(push)
	if heard.kind == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if at, isCopy := m.heard.Get(heard); isCopy && time.Since(at) < noticeLife {
		return
	}
	m.heard.Put(heard, time.Now())
	switch work, ends := workEndedBy[heard.kind]; {
	case heard.kind == moving:
		m.prepareMove(heard.addr, min(time.Duration(seconds), longestWork/time.Second)*time.Second)
	case ends:
		delete(m.relaxedUntil, work)
	default:
		m.relaxedUntil[heard.kind] = time.Now().Add(longestWork)
	}
}

// prepareMove acts on a MOVING. m.mu is held.
func (m *maintenance) prepareMove(announced string, left time.Duration) {
	m.relaxedUntil[moving] = time.Now().Add(left).Add(m.config.PostHandoffRelaxedDuration)
	addr, err := address.Clean(announced, address.DefaultPort)
	if announced == "" || err != nil {
		// The node's own name is pointed at the new endpoint in the first half of the time.
		time.AfterFunc(left/2, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.move()
		})
		return
	}
	m.node.forward(forward{addr: addr, until: m.relaxedUntil[moving]})
	m.move()
}

// move has every connection replaced. m.mu is held.
func (m *maintenance) move() {
	endOld := m.endTerms
	m.beginTerms()
	m.node.pool.Renew()
	endOld()
}

// readNotice returns a notice without a kind for any other push, and for a malformed one.
func readNotice(push []byte) (heard notice, seconds int64) {
	const kindWithin = 32 // bytes; a message on a channel is not worth decoding twice
	if head := push[:min(len(push), kindWithin)]; bytes.Contains(head, []byte("message")) {
		return notice{}, 0
	}
	var r proto.Reader
	r.Load(push)
	r.KeepPushes = true
	_, err := proto.Read(&r, func(r *proto.Reader) (size int, err error) {
		size, err = proto.Len(r)
		if err != nil {
			return 0, err
		}
		err = proto.Seq(r, proto.Into(&heard.kind, proto.String), proto.Into(&heard.id, proto.String))
		if err != nil || heard.kind != moving {
			return size, err
		}
		return size, proto.Seq(r, proto.Into(&seconds, proto.Int), proto.Into(&heard.addr, proto.String))
	})
	if err != nil || !isNotice(heard.kind) {
		return notice{}, 0
	}
	return heard, max(seconds, 0)
}

func isNotice(kind string) bool {
	for end, beginning := range workEndedBy {
		if kind == end || kind == beginning {
			return true
		}
	}
	return kind == moving
}
