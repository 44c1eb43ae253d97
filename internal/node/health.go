package node

import (
	"cmp"
	"context"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// Health is how a server has just answered.
type Health struct {
	Addr    string
	Role    Role
	Latency time.Duration
	Err     error
}

// HealthOf returns the Health of the node that b uses now.
func HealthOf(ctx context.Context, b Backend) Health {
	n, err := b.Current(ctx)
	if err != nil {
		return Health{Err: fault.Bare(err)}
	}
	return n.Health(ctx)
}

// Health asks the server whether it serves, on a connection that a call would get. It takes no
// longer than ctx, nor than a reply may.
func (n *Node) Health(ctx context.Context) Health {
	limit := cmp.Or(max(n.cfg.Read, 0), ProbeTimeout)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	health := Health{Addr: n.cfg.Addr}
	health.Err = fault.Bare(n.examine(limited, &health))
	if ctx.Err() == nil {
		health.Err = fault.OwnDeadline(health.Err)
	}
	if fault.IsTimeout(health.Err) {
		health.Err = fault.Explain("redis: "+n.cfg.Addr+" did not answer in time", health.Err)
	}
	return health
}

func (n *Node) examine(ctx context.Context, health *Health) error {
	line, giveBack, err := n.borrow(ctx)
	if err != nil {
		return err
	}
	defer giveBack()
	line = line.Untimed()

	began := time.Now()
	_, err = Ask(line, proto.Any, "ping")
	if line.Broken() {
		return line.Err()
	}
	health.Latency = time.Since(began)
	if line.Peer.TellsRole || !n.cfg.MayBeProxy {
		health.Role, _ = line.AskRole() // it stays unknown if the server will not say
	}
	if fault.IsPermission(err) {
		return nil // the server serves, and the user has no need of PING
	}
	return err
}
