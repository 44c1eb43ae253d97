package ring

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// cleanBatch is about how many keys are settled at a time.
const cleanBatch = 100

// A cleaning moves back to a shard, before it returns, every key that was written in its
// absence. Its own copy is out of date, and the stand-in's would be at the next outage.
type cleaning struct {
	router  *Router
	name    string
	shard   *shard.Shard
	absence *absence
	since   time.Time      // of the phase that it belongs to
	others  []*shard.Shard // that can be reached
	view    *view
	cleaner string
	refused int // keys that the shard would not take
}

// planCleaning is called under r.mu.
func (r *Router) planCleaning(name string) *cleaning {
	a := r.absences[name]
	c := &cleaning{router: r, name: name, shard: r.byName[name], absence: a, since: a.since, view: r.view.Load(), cleaner: rand.Text()}
	for s, seen := range r.servers {
		if s != c.shard && !seen.isDown() {
			c.others = append(c.others, s)
		}
	}
	return c
}

// clean runs c, and puts its shard back into service. If it cannot yet, the next poll has
// it tried again.
func (r *Router) clean(c *cleaning) {
	ctx := r.ctx
	done := false
	err := fault.Guard(func() (err error) {
		done, err = c.run(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.shards.Log().Event(ctx, slog.LevelWarn, "cannot clean a ring shard", slog.String("addr", c.shard.Addr), slog.Any("error", err))
	}
	if c.refused > 0 {
		r.shards.Log().Always(ctx, slog.LevelWarn, "a ring shard would not take some keys that were written in its absence: they are missing",
			slog.String("addr", c.shard.Addr), slog.Int("keys", c.refused))
	}
	if !done {
		attempt.Sleep(ctx, r.pollInterval()/4)
	}
	r.update(func() {
		a := c.absence
		a.cleaning = false
		isCurrent := r.absences[c.name] == a && a.phase == returning && a.since.Equal(c.since)
		switch {
		case !isCurrent:
		case done:
			r.readmit(c.name)
		default:
			a.obstacle = fault.Bare(err)
		}
	})
}

// run reports false, with no error, if another process is cleaning, the shards have
// changed, or some keys are for another shard that is returning too.
func (c *cleaning) run(ctx context.Context) (done bool, err error) {
	if c.view.after == nil { // nothing says where keys belong
		return false, c.view.err
	}
	own := ledgerOf(c.shard)
	if mine, err := own.clean(ctx, c.name, c.cleaner, cleanerLease); !mine {
		return false, err
	}
	defer own.clean(ctx, c.name, c.cleaner, 0) //nolint:errcheck // the lease runs out by itself
	renewing, stopRenewing := context.WithCancel(ctx)
	defer stopRenewing()
	go c.keepLease(renewing)

	// Each step is through on all stand-ins before the next begins on any.
	for _, step := range []func(*shard.Shard) (bool, error){
		func(s *shard.Shard) (bool, error) { return ledgerOf(s).shutGate(ctx, c.name, c.cleaner) },
		func(s *shard.Shard) (bool, error) { return c.settleWith(ctx, s, outdatedCopies) },
		func(s *shard.Shard) (bool, error) { return c.settleWith(ctx, s, latestCopies) },
		func(s *shard.Shard) (bool, error) { return ledgerOf(s).closeEntry(ctx, c.name) },
	} {
		for _, s := range c.others {
			if done, err := step(s); !done {
				return false, err
			}
		}
	}
	return true, nil
}

// keepLease renews the lease until ctx ends, since one value may take longer to move.
func (c *cleaning) keepLease(ctx context.Context) {
	renew := func() error { return ledgerOf(c.shard).renewLease(ctx, c.name, c.cleaner) }
	for {
		attempt.Sleep(ctx, cleanerLease/5)
		if ctx.Err() != nil {
			return
		}
		_ = fault.Guard(renew) // the cleaning's next step finds out if the lease is lost
	}
}

// A copyAge tells whether a stand-in still serves a key that is on its record, or another has
// taken over. Settling a key deletes it on the shard, so the outdated copies go first.
type copyAge bool

const (
	outdatedCopies copyAge = false
	latestCopies   copyAge = true
)

func (c *cleaning) ageOf(standIn *shard.Shard, key string) copyAge {
	serving, _ := c.view.shardOf(key)
	return serving == standIn
}

// settleWith goes through one stand-in's record, and settles the copies of one age.
func (c *cleaning) settleWith(ctx context.Context, standIn *shard.Shard, age copyAge) (done bool, err error) {
	var cursor uint64
	for {
		keys, next, err := ledgerOf(standIn).written(ctx, c.name, cursor)
		if err != nil {
			return false, err
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return c.ageOf(standIn, key) != age })
		for batch := range slices.Chunk(keys, 2*cleanBatch) {
			if done, err := c.settle(ctx, standIn, c.sort(standIn, batch)); !done {
				return false, err
			}
		}
		if next == 0 {
			return true, nil
		}
		cursor = next
	}
}

// sortedKeys says what becomes of some keys on a stand-in's record.
type sortedKeys struct {
	kept      []string // they stay, in place of another shard
	gone      []string // all the others
	moved     []string // those that are gone, and whose values the shard is to have
	displaced []string // those that are gone, and whose own shard is still out
	// atHomes are those that are gone, and whose own shard is another that has an old value.
	atHomes command.Groups[*shard.Shard, string]
}

// sort leaves out the keys that are for another shard that is leaving or returning. Only
// overlapping outages, or a ConsistentHash that moves the live shards' keys too, give any
// but moved keys.
func (c *cleaning) sort(standIn *shard.Shard, keys []string) (sorted sortedKeys) {
	v := c.view
	for _, key := range keys {
		to := v.after.Get(topology.HashTag(key))
		home := v.homeOf(key)
		hasLatest := c.ageOf(standIn, key) == latestCopies
		if to != c.name && slices.Contains(v.changingNames, to) {
			continue
		}
		if hasLatest && v.byName[to] == standIn {
			sorted.kept = append(sorted.kept, key)
			continue
		}
		sorted.gone = append(sorted.gone, key)
		if hasLatest && to == c.name {
			sorted.moved = append(sorted.moved, key)
		}
		if slices.Contains(v.out, home) {
			sorted.displaced = append(sorted.displaced, key)
		} else if s := v.byName[home]; s != nil && s != c.shard {
			sorted.atHomes.Add(s, key)
		}
	}
	return sorted
}

// settle deals with one batch. The old copies go first, so that a key may be missing, and
// is never stale.
func (c *cleaning) settle(ctx context.Context, standIn *shard.Shard, keys sortedKeys) (done bool, err error) {
	v := c.view
	own := ledgerOf(c.shard)
	theirs := ledgerOf(standIn)
	if now := c.router.view.Load(); now.era != v.era || now.digest != v.digest {
		return false, nil
	}
	if mine, err := own.clean(ctx, c.name, c.cleaner, cleanerLease, keys.gone...); !mine {
		return false, err
	}
	for _, home := range keys.atHomes.List {
		if err := ledgerOf(home.To).unlink(ctx, home.Values); err != nil {
			return false, err
		}
	}
	if done, err := c.purgeAbsent(ctx, standIn, keys.gone); !done {
		return false, err
	}
	if err := errors.Join(own.record(ctx, v.out, keys.displaced), theirs.record(ctx, v.out, keys.kept)); err != nil {
		return false, err
	}
	if done, err := c.move(ctx, standIn, keys.moved); !done {
		return false, err
	}
	return theirs.release(ctx, c.name, c.cleaner, v.absent(), keys.gone, keys.kept)
}

// move gives the shard a stand-in's values for keys.
func (c *cleaning) move(ctx context.Context, standIn *shard.Shard, keys []string) (done bool, err error) {
	for len(keys) > 0 {
		copies, err := ledgerOf(standIn).copyOut(ctx, keys)
		if err != nil {
			return false, err
		}
		refused, mine, err := ledgerOf(c.shard).restore(ctx, c.name, c.cleaner, copies)
		if !mine {
			return false, err
		}
		c.refused += refused
		keys = keys[len(copies):]
	}
	return true, nil
}

// purgeAbsent deletes keys on the other shards that are not in service. One of them may
// have stood in earlier, and its copy would pass for the latest once it is back.
func (c *cleaning) purgeAbsent(ctx context.Context, standIn *shard.Shard, keys []string) (done bool, err error) {
	for _, s := range c.others {
		if s == standIn || slices.Contains(c.view.live, s) {
			continue
		}
		if done, err := ledgerOf(s).release(ctx, c.name, c.cleaner, c.view.absent(), keys, nil); !done {
			return false, err
		}
	}
	return true, nil
}
