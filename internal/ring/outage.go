package ring

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
)

// A stand-in lacks the values of the shard that is out. It may answer a read with a miss,
// and take a write that replaces or deletes a whole value, which puts the key on record.
// Any other write could build on nothing, and its result would then replace the real
// value, so it is refused.

// maxWrittenKeys is how many keys one shard takes in place of another. Their names stay
// in the ledger until that one returns, even if they expire.
const maxWrittenKeys = 1_000_000

var (
	errValueAway   = fault.Shed(errors.New("redis: the key's ring shard is out, and the command depends on the value there: other shards take only its reads, plain SETs and DELs"))
	errReceiptAway = fault.Shed(errors.New("redis: the key's ring shard is out, and with it the receipts that Once needs"))
	errIndexAway   = fault.Shed(errors.New("redis: the ring shard that has the search index or dictionary is out"))
	errLeftOver    = fault.Shed(errors.New("redis: the key's ring shard is out, and its stand-in has a value of unknown age: SET or DEL the key"))
	errLedgerFull  = fault.Shed(fmt.Errorf("redis: the key's ring shard is out, and %d keys have been written in its place: bring it back, or remove it with SetAddrs", maxWrittenKeys))
)

// An outage is the attempt.Picker for one job, by a view in which shards are out.
type outage struct {
	router *Router
	view   *view
	// leftovers are the displaced keys that the job reads, and for which their stand-ins
	// have a value that the Ring did not write during this outage.
	leftovers map[string]bool
}

func (r *Router) newOutage(ctx context.Context, v *view, j *command.Job) (*outage, error) {
	var reads command.Groups[*shard.Shard, string]
	for _, c := range j.Items() {
		if !onlyLooks(c.State) || v.obstacleTo(c.State) != nil {
			continue
		}
		for _, key := range c.Keys() {
			if s := v.standInFor(key); s != nil {
				reads.Add(s, key)
			}
		}
	}
	o := &outage{router: r, view: v, leftovers: map[string]bool{}}
	for _, group := range reads.List {
		found, err := ledgerOf(group.To).unrecorded(ctx, v.out, group.Values)
		if err != nil {
			return nil, fmt.Errorf("redis: %s cannot stand in for a ring shard that is out: %w", group.To.Addr, err)
		}
		for _, key := range found {
			o.leftovers[key] = true
		}
	}
	return o, nil
}

func (o *outage) Pick(j command.Job) (attempt.Server, error) {
	s, err := o.view.pick(&j)
	if err != nil {
		return nil, err
	}
	if err := o.refusal(&j); err != nil {
		return nil, err
	}
	return standIn{shard: s, view: o.view, router: o.router}, nil
}

// refusal returns why the stand-ins cannot serve j, or nil.
func (o *outage) refusal(j *command.Job) error {
	isLeftOver := func(key string) bool { return o.leftovers[key] }
	for _, c := range j.Items() {
		switch {
		case o.lacksReceipt(c.State):
			return errReceiptAway
		case !o.view.hasDisplacedKeys(c.State), c.Overwrites():
		case !onlyLooks(c.State):
			return errValueAway
		case slices.ContainsFunc(c.Keys(), isLeftOver):
			return errLeftOver
		}
	}
	return nil
}

// lacksReceipt reports whether c needs a receipt that belongs on a shard which is out. One
// that can go without is made to.
func (o *outage) lacksReceipt(c *command.State) bool {
	r := c.Receipt()
	if r == nil {
		return false
	}
	isDisplaced := o.view.isDisplaced(r.Anchor) || o.view.hasDisplacedKeys(c)
	return isDisplaced && !r.Waive()
}

// onlyLooks reports whether c is a read that neither waits for a write nor prepares one.
func onlyLooks(c *command.State) bool { return !c.IsWrite() && !c.Is(cmdinfo.Watch) && !c.Blocks() }

// standInFor returns the shard that serves key in place of its own, or nil.
func (v *view) standInFor(key string) *shard.Shard {
	s, err := v.shardOf(key)
	if err != nil || s == v.byName[v.homeOf(key)] {
		return nil
	}
	return s
}

// ownerOf returns the own shard of a key that is displaced, and otherwise nil.
func (v *view) ownerOf(key string) *shard.Shard {
	if len(v.out) == 0 || !v.isDisplaced(key) {
		return nil
	}
	return v.byName[v.homeOf(key)]
}

func (v *view) isDisplaced(key string) bool { return v.standInFor(key) != nil }

func (v *view) hasDisplacedKeys(c *command.State) bool {
	return len(v.out) > 0 && slices.ContainsFunc(c.Keys(), v.isDisplaced)
}
