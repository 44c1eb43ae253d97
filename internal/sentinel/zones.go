package sentinel

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/topology"
)

// surveyInterval is how often a server that has been located is asked for its zone again.
const surveyInterval = 10 * time.Second

// A survey finds out in the background which servers are in the client's zone. Its methods
// take nil for a client without a zone.
type survey struct {
	zone     *topology.Zone
	template node.Config
	// learned is called, without mu, whenever there may be news.
	learned func()

	ctx    context.Context // ends with the client
	cancel context.CancelFunc
	// settled is closed once the first servers have all been asked, or have had ZoneWait.
	settled chan struct{}
	settle  func()

	mu     sync.Mutex // guards byAddr, and asking and askedAt of each site
	byAddr map[string]*site
}

// A site is one server of a survey.
type site struct {
	topology.Place
	node    *node.Node // with the one connection on which it is asked
	asking  bool
	askedAt time.Time
}

func (s *site) isDue() bool {
	pause := surveyInterval
	if !s.IsKnown() {
		pause = pollInterval
	}
	return !s.asking && time.Since(s.askedAt) >= pause
}

// newSurvey returns nil if zone is. template is the settings of each server, but for its address.
func newSurvey(zone *topology.Zone, template node.Config, learned func()) *survey {
	if zone == nil {
		return nil
	}
	template.Cache = nil
	template.Maintenance = nil
	template.Pool.MinIdle = 0
	s := &survey{zone: zone, template: template, learned: learned, settled: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.settle = sync.OnceFunc(func() { close(s.settled) })
	return s
}

// cover makes addrs the servers of the survey, and asks those that are due.
func (s *survey) cover(addrs []string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if isFirst := s.byAddr == nil; isFirst {
		s.byAddr = map[string]*site{}
		time.AfterFunc(topology.ZoneWait, s.settle)
	}
	for addr, at := range s.byAddr {
		if !slices.Contains(addrs, addr) {
			_ = at.node.Close(node.ErrRetired) // it is open while it is listed
			delete(s.byAddr, addr)
		}
	}
	for _, addr := range addrs {
		if s.byAddr[addr] == nil {
			cfg := s.template
			cfg.Addr = addr
			s.byAddr[addr] = &site{node: node.New(cfg)}
		}
		if at := s.byAddr[addr]; at.isDue() {
			at.asking = true
			go s.locate(addr, at)
		}
	}
}

func (s *survey) locate(addr string, at *site) {
	s.zone.Locate(s.ctx, &at.Place, addr, at.node.AskZone)
	s.finish(at)
	s.learned()
}

// finish records that a server has been asked.
func (s *survey) finish(at *site) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at.asking = false
	at.askedAt = time.Now()
	for _, other := range s.byAddr {
		if other.asking {
			return
		}
	}
	s.settle()
}

// inZone reports whether the server at addr is known to be in the client's zone.
func (s *survey) inZone(addr string) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.byAddr[addr]
	return at != nil && at.InZone()
}

// isSettled reports whether there is no more reason to wait before choosing a server.
func (s *survey) isSettled() bool {
	if s == nil {
		return true
	}
	select {
	case <-s.settled:
		return true
	default:
		return false
	}
}

// await returns once isSettled is true, or the survey is closed.
func (s *survey) await(ctx context.Context) error {
	if s == nil {
		return nil
	}
	select {
	case <-s.settled:
	case <-s.ctx.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// close ends the survey. cover must not be called afterwards.
func (s *survey) close() {
	if s == nil {
		return
	}
	s.cancel()
	for _, n := range s.nodes() {
		_ = n.Close(pool.ErrClosed) // it is open while it is listed
	}
}

func (s *survey) nodes() (nodes []*node.Node) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range s.byAddr {
		nodes = append(nodes, at.node)
	}
	return nodes
}
