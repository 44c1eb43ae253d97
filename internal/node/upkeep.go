package node

import (
	"context"
	"math"
	"os"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// This file keeps connections fit for use between their calls.

// checkGrace is how long a nearby server has to answer on an idle connection. It is short,
// since a wrong verdict costs only a dial.
const checkGrace = 200 * time.Millisecond

// checkIdle is the pool's Config.Check.
func (n *Node) checkIdle(cn *pool.Conn) error {
	limit := time.AfterFunc(checkGrace+2*cn.SetUp, func() { cn.Close(os.ErrDeadlineExceeded) })
	err := n.Line(cn).Untimed().check()
	if !limit.Stop() {
		return os.ErrDeadlineExceeded
	}
	return err
}

// check gets proof of life, by logging in again if that is due. Any reply will do, so it fails
// only if the line does.
func (l Line) check() error {
	if !l.Login.IsOutdated() {
		_, _ = Ask(l, proto.Any, "ping")
		return l.Err()
	}
	command, answered := l.Login.Renew()
	_, err := Ask(l, proto.Any, command...)
	if !l.Broken() {
		l.Login = answered(err)
	}
	return l.Err()
}

// MayReplace reports whether cn may come to be replaced while it works.
func (n *Node) MayReplace(cn *pool.Conn) bool {
	return n.cfg.Pool.MaxLifetime > 0 || cn.Maintenance != nil || cn.Login != nil
}

// WhenDue calls replace, at most once and in a goroutine of its own, when cn has reached the end
// of its lifetime or its server is moving. It is for a connection that is never idle in a pool.
func (n *Node) WhenDue(cn *pool.Conn, replace func()) (forget func()) {
	due := context.Background()
	if cn.Maintenance != nil {
		due = cn.Maintenance.Endpoint
	}
	life := n.pool.Lifetime()
	if life <= 0 {
		life = math.MaxInt64
	}
	due, cancel := context.WithTimeout(due, life)
	stop := context.AfterFunc(due, replace)
	return func() {
		stop()
		cancel()
	}
}
