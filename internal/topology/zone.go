package topology

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/fault"
)

const (
	// ZoneWait is the longest that a client's first calls wait to learn where its servers are.
	ZoneWait = 300 * time.Millisecond
	// lookupLife is how long the user's word on a server's zone stands, while it stays reachable.
	lookupLife = time.Minute
)

// A Zone is the availability zone that a client is in.
type Zone struct {
	name   string
	lookUp func(addr string) string // nil if the user has given none
	log    *eventlog.Logger
}

// NewZone returns nil if name is blank. lookUp is for the servers that report no zone, and
// may be nil.
func NewZone(name string, lookUp func(addr string) string, log *eventlog.Logger) *Zone {
	name = strings.TrimSpace(name)
	if name == "" {
		return nil
	}
	return &Zone{name: name, lookUp: lookUp, log: log}
}

// A Place is what is known of where one server is. Its zero value is nothing.
type Place struct {
	known, inZone atomic.Bool

	lookedUp   string // only Locate uses these two
	lookedUpAt time.Time
}

// IsKnown reports whether the server has been located, be it in no zone.
func (p *Place) IsKnown() bool { return p.known.Load() }

// InZone reports whether the server is known to be in the client's zone.
func (p *Place) InZone() bool { return p.inZone.Load() }

// Note records that p's server is in the named zone.
func (z *Zone) Note(p *Place, name string) {
	p.inZone.Store(strings.EqualFold(strings.TrimSpace(name), z.name))
	p.known.Store(true)
}

// Locate brings p up to date for the server at addr, whose own word ask returns. It may run
// the user's code, so it belongs in the background, and only once at a time for each Place.
func (z *Zone) Locate(ctx context.Context, p *Place, addr string, ask func(context.Context) (string, error)) {
	reported, err := ask(ctx)
	switch {
	case err != nil: // it may come back in another zone
		p.known.Store(false)
		p.lookedUpAt = time.Time{}
	case reported != "" || z.lookUp == nil:
		z.Note(p, reported)
	default:
		z.refreshLookup(ctx, p, addr)
		z.Note(p, p.lookedUp)
	}
}

func (z *Zone) refreshLookup(ctx context.Context, p *Place, addr string) {
	if time.Since(p.lookedUpAt) < lookupLife {
		return
	}
	err := fault.Guard(func() error {
		p.lookedUp = z.lookUp(addr)
		return nil
	})
	p.lookedUpAt = time.Now()
	if err != nil {
		z.log.Event(ctx, slog.LevelWarn, "ZoneOf failed", slog.String("addr", addr), slog.Any("error", err))
	}
}
