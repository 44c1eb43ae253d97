package redis

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/topology"
)

// A cleaning moves back to a shard, before it returns, every key that was written in its
// absence. Its own copy is out of date, and the stand-in's would be at the next outage.
type cleaning struct {
	name    string
	shard   *shard
	absence *absence
	since   time.Time // of the phase that it belongs to
	others  []*shard  // that can be reached
	view    *ringView
	cleaner string
}

// planCleaning is called under r.mu.
func (r *ringRouter) planCleaning(name string) *cleaning {
	a := r.absences[name]
	c := &cleaning{name: name, shard: r.byName[name], absence: a, since: a.since, view: r.view.Load(), cleaner: rand.Text()}
	for _, s := range c.view.all {
		if s != c.shard && !r.health[s].isDown() {
			c.others = append(c.others, s)
		}
	}
	return c
}

// clean runs c, and puts its shard back into service. If it cannot yet, the next poll has
// it tried again.
func (r *ringRouter) clean(c *cleaning) {
	ctx := r.shards.ctx
	done := false
	err := guarded(func() (err error) {
		done, err = c.run(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.shards.opt.log.event(ctx, slog.LevelWarn, "cannot clean a ring shard", slog.String("addr", c.shard.addr), slog.Any("error", err))
	}
	if !done {
		sleep(ctx, r.pollInterval()/4)
	}
	r.update(func() {
		a := c.absence
		a.cleaning = false
		switch isCurrent := r.absences[c.name] == a && a.phase == returning && a.since.Equal(c.since); {
		case !isCurrent:
		case done:
			a.cleaned = time.Now()
			clear(a.holders)
			r.enter(c.name, inService, time.Time{})
		default:
			a.obstacle = bareError(err)
		}
	})
}

// run reports false, with no error, if another process is cleaning or the shard is said
// to be down again.
func (c *cleaning) run(ctx context.Context) (done bool, err error) {
	own := ledgerOf(c.shard)
	if mine, err := own.clean(ctx, c.name, c.cleaner, cleanerLease); !mine {
		return false, err
	}
	defer own.clean(ctx, c.name, c.cleaner, 0) //nolint:errcheck // the lease runs out by itself
	for _, s := range c.others {
		if done, err := c.settleWith(ctx, s); !done {
			return false, err
		}
	}
	return true, nil
}

// settleWith moves the keys in one stand-in's ledger, and closes its entry. The old copies
// go first, so that a cleaning which is cut short leaves a key missing, and never stale.
func (c *cleaning) settleWith(ctx context.Context, standIn *shard) (done bool, err error) {
	own, theirs := ledgerOf(c.shard), ledgerOf(standIn)
	for {
		keys, err := theirs.someWritten(ctx, c.name)
		if err != nil {
			return false, err
		}
		if len(keys) == 0 {
			return theirs.closeEntry(ctx, c.name)
		}
		if mine, err := own.clean(ctx, c.name, c.cleaner, cleanerLease, keys...); !mine {
			return false, err
		}
		if err := c.deleteAtLiveHomes(ctx, keys); err != nil {
			return false, err
		}
		taken, err := theirs.take(ctx, c.name, keys)
		if err != nil {
			return false, err
		}
		taken = slices.DeleteFunc(taken, func(t dumpedKey) bool { return !c.movesFrom(standIn, t.key) })
		if mine, err := own.restore(ctx, c.name, c.cleaner, taken); !mine {
			return false, err
		}
	}
}

// movesFrom reports whether the stand-in has the key's latest value, and the returning
// shard is to have it. Where outages have overlapped, either may not be so.
func (c *cleaning) movesFrom(standIn *shard, key string) bool {
	from, err := c.view.shardOf(key)
	return err == nil && from == standIn && c.view.after.Get(topology.HashTag(key)) == c.name
}

// deleteAtLiveHomes is for a ConsistentHash that, when one shard is out, also moves keys
// between the others.
func (c *cleaning) deleteAtLiveHomes(ctx context.Context, keys []string) error {
	byHome := map[*shard][]string{}
	for _, key := range keys {
		if home := c.view.liveByName[c.view.homeOf(key)]; home != nil {
			byHome[home] = append(byHome[home], key)
		}
	}
	for home, keys := range byHome {
		if err := ledgerOf(home).run(ctx, func(c cmdable) { c.Unlink(ctx, keys...) }); err != nil {
			return err
		}
	}
	return nil
}
