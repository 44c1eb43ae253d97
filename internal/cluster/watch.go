package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

var errWatchSlots = errors.New("redis: Watch requires all keys to be in the same slot")

// Watch calls run with a connection to the node of the keys that it watches first. If the
// slot moves or the node fails before run has written anything, loop has it called again
// with another. So the calls that run makes must not be retried by themselves.
func (r *Router) Watch(ctx context.Context, loop *attempt.Loop, run func(*shard.Watch) error) error {
	return r.rerun(ctx, loop, func(g *guard) error { return run(r.shards.NewWatch(g)) })
}

// rerun calls run with a new guard for as long as the last has met an obstacle that may pass.
func (r *Router) rerun(ctx context.Context, loop *attempt.Loop, run func(*guard) error) error {
	var result error
	var obstacle *command.State
	err := loop.Do(ctx, func() *command.State {
		g := &guard{router: r, earlier: obstacle}
		result = run(g)
		obstacle = g.obstacle
		if result == nil || g.wrote {
			return nil
		}
		return obstacle
	})
	if err != nil {
		return err
	}
	return result
}

// A guard is the shard.Guard of one run of a Watch.
type guard struct {
	router  *Router
	earlier *command.State // what stopped the run before, or nil

	keys   []string // those of the first WATCH
	slot   int
	asking bool // the node is only importing the slot

	wrote    bool           // so that there must be no other run
	obstacle *command.State // the first that another run may get past
}

// Choose implements shard.Guard.
func (g *guard) Choose(ctx context.Context, j command.Job) (*shard.Shard, error) {
	s, err := g.choose(ctx, j)
	if err != nil && !fault.IsFinal(err) {
		g.obstacle = j.First().Obstacle()
		g.obstacle.Fail(err)
	}
	return s, err
}

func (g *guard) choose(ctx context.Context, j command.Job) (*shard.Shard, error) {
	r := g.router
	g.keys = j.First().Keys()
	g.slot = slotOfJob(&j)
	if !shareSlot(g.keys) && !r.cfg.OneMaster {
		return nil, fault.Final(fmt.Errorf("%w: %s", errWatchSlots, node.KeysApart(g.keys)))
	}
	if err := r.cfg.Gate.Pass(ctx, j); err != nil {
		return nil, err
	}
	if g.earlier != nil && awaitsReload(g.earlier) {
		r.settle(ctx)
	}
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	if g.earlier != nil {
		if to, ok := redirectOf(g.earlier); ok {
			g.asking = to.asking
			return m.follow(to)
		}
	}
	return m.shardOf(g.slot, FromMaster)
}

// Before implements shard.Guard. It lets a command into a slot that is being imported,
// if it is only on the watched keys: of others it is not known which node has them.
func (g *guard) Before(ctx context.Context, _ *shard.Shard, conn *node.Pinned, j command.Job) error {
	if err := g.checkSearches(ctx, conn, j); err != nil {
		return err
	}
	if !g.asking {
		return nil
	}
	if j.Kind == command.Transaction { // for which one ASKING lasts from MULTI to EXEC
		j.First().SetAsking(!j.Any(g.hasOtherKeys))
		return nil
	}
	for _, c := range j.Items() {
		c.SetAsking(!g.hasOtherKeys(c.State))
	}
	return nil
}

func (g *guard) hasOtherKeys(c *command.State) bool {
	return slices.ContainsFunc(c.AppendKeys(nil), func(key string) bool { return !slices.Contains(g.keys, key) })
}

// After implements shard.Guard.
func (g *guard) After(j command.Job) {
	g.router.Heard(nil, j)
	aborted := j.Kind == command.Transaction && j.Last().Err != nil
	for _, c := range j.Items() {
		ran := c.WasRun() && !aborted
		if c.IsWrite() && (ran || c.MayHaveRun()) {
			g.wrote = true
		}
		if g.obstacle == nil {
			g.obstacle = g.obstacleIn(c.State)
		}
	}
}

// obstacleIn returns nil unless c has failed in a way that another run may get past.
func (g *guard) obstacleIn(c *command.State) *command.State {
	slot := slotOf(c)
	isOfSlot := slot == noSlot || slot == g.slot
	isWatch := c.Is(cmdinfo.Watch)
	slotIsAway := isOfSlot && c.WasTurnedAway()
	nodeIsDown := isWatch && c.Blame().FaultsServer()
	if !slotIsAway && !nodeIsDown {
		return nil
	}
	obstacle := c.Obstacle()
	// An ASK after WATCH may be for other keys than the watched ones, and so may a MOVED
	// from a node that is only importing. Neither is followed: the next WATCH finds out
	// where those are.
	_, ask := fault.Ask(c.Err)
	_, moved := fault.Moved(c.Err)
	mayBeForOthers := ask || (moved && g.asking)
	if mayBeForOthers && !isWatch {
		obstacle.Err = fault.Migrating
	}
	return obstacle
}
