package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/topology"
)

const cleanBatch = 100

// A cleaning moves back to a shard, before it returns, every key that was written in its
// absence. Its own copy is out of date, and the stand-in's would be at the next outage.
type cleaning struct {
	router  *ringRouter
	name    string
	shard   *shard
	absence *absence
	since   time.Time // of the phase that it belongs to
	others  []*shard  // that can be reached
	view    *ringView
	cleaner string
	refused int // keys that the shard would not take
}

// planCleaning is called under r.mu.
func (r *ringRouter) planCleaning(name string) *cleaning {
	a := r.absences[name]
	c := &cleaning{router: r, name: name, shard: r.byName[name], absence: a, since: a.since, view: r.view.Load(), cleaner: rand.Text()}
	for s, h := range r.health {
		if s != c.shard && !h.isDown() {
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
	if c.refused > 0 {
		r.shards.opt.log.always(ctx, slog.LevelWarn, "a ring shard would not take some keys that were written in its absence: they are missing",
			slog.String("addr", c.shard.addr), slog.Int("keys", c.refused))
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
			r.readmit(c.name)
		default:
			a.obstacle = bareError(err)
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
	for _, step := range []func(*shard) (bool, error){
		func(s *shard) (bool, error) { return ledgerOf(s).shutGate(ctx, c.name, c.cleaner) },
		func(s *shard) (bool, error) { return c.settleWith(ctx, s, outdatedCopies) },
		func(s *shard) (bool, error) { return c.settleWith(ctx, s, latestCopies) },
		func(s *shard) (bool, error) { return ledgerOf(s).closeEntry(ctx, c.name) },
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
		sleep(ctx, cleanerLease/5)
		if ctx.Err() != nil {
			return
		}
		_ = guarded(renew) // the cleaning's next step finds out if the lease is lost
	}
}

// A copyAge tells whether a stand-in still serves a key that is on its record, or another has
// taken over. Settling a key deletes it on the shard, so the outdated copies go first.
type copyAge bool

const (
	outdatedCopies copyAge = false
	latestCopies   copyAge = true
)

func (c *cleaning) ageOf(standIn *shard, key string) copyAge {
	serving, _ := c.view.shardOf(key)
	return serving == standIn
}

// settleWith goes through one stand-in's record, and settles the copies of one age.
func (c *cleaning) settleWith(ctx context.Context, standIn *shard, age copyAge) (done bool, err error) {
	theirs := ledgerOf(standIn)
	for cursor := uint64(0); ; {
		var page *ScanCmd
		if err := theirs.run(ctx, func(cmds cmdable) { page = cmds.SScan(ctx, writtenKey+c.name, cursor, "", cleanBatch) }); err != nil {
			return false, err
		}
		keys, next := page.Val()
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
	kept      []string    // they stay, in place of another shard
	gone      []string    // all the others
	moved     []string    // those that are gone, and whose values the shard is to have
	displaced []string    // those that are gone, and whose own shard is still out
	atHomes   keysByShard // those that are gone, and whose own shard is another that has an old value
}

// sort leaves out the keys that are for another shard that is leaving or returning. Only
// overlapping outages, or a ConsistentHash that moves the live shards' keys too, give any
// but moved keys.
func (c *cleaning) sort(standIn *shard, keys []string) sortedKeys {
	v, sorted := c.view, sortedKeys{atHomes: keysByShard{}}
	for _, key := range keys {
		to, home := v.after.Get(topology.HashTag(key)), v.homeOf(key)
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
			sorted.atHomes.add(s, key)
		}
	}
	return sorted
}

// settle deals with one batch. The old copies go first, so that a key may be missing, and
// is never stale.
func (c *cleaning) settle(ctx context.Context, standIn *shard, keys sortedKeys) (done bool, err error) {
	v, own, theirs := c.view, ledgerOf(c.shard), ledgerOf(standIn)
	if now := c.router.view.Load(); now.era != v.era || now.digest != v.digest {
		return false, nil
	}
	if mine, err := own.clean(ctx, c.name, c.cleaner, cleanerLease, keys.gone...); !mine {
		return false, err
	}
	for home, keys := range keys.atHomes {
		if err := ledgerOf(home).run(ctx, func(c cmdable) { c.Unlink(ctx, keys...) }); err != nil {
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
func (c *cleaning) move(ctx context.Context, standIn *shard, keys []string) (done bool, err error) {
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
func (c *cleaning) purgeAbsent(ctx context.Context, standIn *shard, keys []string) (done bool, err error) {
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

// absent returns the names of the shards that are not in service.
func (v *ringView) absent() []string { return slices.Concat(v.out, v.changingNames) }
