package shard

import (
	"context"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/recent"
	"github.com/redwing-go/redis/internal/topology"
)

// A Keyspace is how a Ring or a cluster divides its keys.
type Keyspace interface {
	// Homes returns where keys belong now, or nil if c is not to be split.
	Homes(ctx context.Context, c command.Item) (homeOf func(key string) (Home, error), err error)
	// Reach returns the nodes that a command with a Fanout is for, in a stable order, and a
	// digest of how the keys are divided among them. With fresh, a cluster is asked first.
	Reach(ctx context.Context, facts *cmdinfo.Command, fresh bool) (nodes []*Shard, digest uint64, err error)
	// SearchesApart reports whether there are several masters, whose search indexes each cover
	// only their own keys. If the caller holds a connection, any question goes there: the pool
	// may have no other.
	SearchesApart(ctx context.Context, held *node.Pinned) (bool, error)
	// Shards returns the nodes.
	Shards() *Set
}

// A Home is what the keys of one command must share: a slot, or a shard.
type Home struct {
	Slot  int
	Shard *Shard
	// Era is that of the Ring's view which chose the shard.
	Era int
	// Owner is the shard that Shard stands in for. Its keys stay apart from the others, so
	// that their piece can go there whole if it comes too late.
	Owner *Shard
}

// A Fanout is the attempt.Planner that replaces a command for several nodes by pieces,
// which keep its place in a pipeline.
type Fanout struct {
	keys    Keyspace
	tickets scanTickets
	cursors recent.Map[searchCursor, string] // the address of the node that has each
}

// NewFanout returns the Fanout of one client.
func NewFanout(keys Keyspace) *Fanout { return &Fanout{keys: keys} }

// MaySpread reports whether Plan may have anything to do for j. A single command that
// changes its connection is left for its node to refuse.
func MaySpread(j *command.Job) bool {
	if j.Kind == command.Single {
		facts := j.First().Facts()
		return needsPlan(facts) && !facts.Is(cmdinfo.Stateful)
	}
	return j.Any(func(c *command.State) bool { return needsPlan(c.Facts()) || c.Is(cmdinfo.Stateful) })
}

func needsPlan(facts *cmdinfo.Command) bool {
	return facts.Fanout != cmdinfo.NoFanout || facts.Is(cmdinfo.Indexed|cmdinfo.TakesCursor)
}

// Plan implements attempt.Planner, with one job.
func (f *Fanout) Plan(ctx context.Context, j command.Job) (*attempt.Plan, error) {
	if !MaySpread(&j) {
		return nil, nil
	}
	var spreads []*spread
	var sent []command.Item
	for i, c := range j.Items() {
		if j.IsFrame(i) {
			sent = append(sent, c)
			continue
		}
		s, err := f.spreadOf(ctx, c)
		if err != nil {
			return nil, err
		}
		if s == nil {
			sent = append(sent, c)
			continue
		}
		s.whole = c
		spreads = append(spreads, s)
		terms := c.TermsOfParts()
		for _, p := range s.pieces {
			p.Alone = j.Kind == command.Single
			p.SetTerms(terms)
			sent = append(sent, p.Item())
		}
	}
	if len(spreads) == 0 {
		return nil, nil
	}
	return planOf(j.Kind, spreads, sent), nil
}

func planOf(kind command.Kind, spreads []*spread, sent []command.Item) *attempt.Plan {
	if kind == command.Single {
		kind = command.Pipeline // of its pieces
	}
	return &attempt.Plan{
		Jobs: []command.Job{{Kind: kind, Many: sent}},
		Finish: func() {
			for _, s := range spreads {
				s.finish()
			}
			checkCoverage(spreads, sent)
		},
	}
}

// spreadOf returns how to spread a command, or nil if it goes to one node as it is.
func (f *Fanout) spreadOf(ctx context.Context, c command.Item) (*spread, error) {
	facts := c.Facts()
	switch {
	case facts.Is(cmdinfo.Modal):
		return nil, fault.Final(fmt.Errorf("redis: %s concerns one connection, and this client has many: use %s", facts.Name, facts.Instead))
	case facts.Is(cmdinfo.Stateful): // each part of the pipeline needs the setting
		return f.broadcast(ctx, c, mergeFirst)
	case facts.Fanout == cmdinfo.ByKey:
		return f.split(ctx, c)
	case facts.Fanout == cmdinfo.Cursor:
		return f.scan(ctx, c)
	case facts.Is(cmdinfo.Indexed):
		return f.search(ctx, c)
	case facts.Is(cmdinfo.TakesCursor):
		return f.followCursor(c), nil
	case facts.Is(cmdinfo.ByLabels):
		return f.findSeries(ctx, c)
	case IsBroadcast(facts):
		return f.broadcast(ctx, c, mergers[facts.Merge])
	}
	return nil, nil
}

// IsBroadcast reports whether a command goes to many nodes as it is. That leaves out the
// reports, like INFO, that describe a single node.
func IsBroadcast(facts *cmdinfo.Command) bool {
	isForMany := facts.Fanout == cmdinfo.AllMasters || facts.Fanout == cmdinfo.AllNodes
	isReport := facts.Merge == cmdinfo.Special && !facts.Is(cmdinfo.ReplicaOK)
	return isForMany && !isReport
}

// NeedsEveryNode tells the commands that read or change what the nodes hold, and
// are wrong if they miss one, from those like PING that concern the nodes in use.
func NeedsEveryNode(facts *cmdinfo.Command) bool {
	readsData := facts.Is(cmdinfo.ReplicaOK)
	changesData := !facts.Is(cmdinfo.ReadOnly | cmdinfo.Stateful)
	return readsData || changesData
}

func (f *Fanout) broadcast(ctx context.Context, c command.Item, merge merger) (*spread, error) {
	nodes, _, err := f.keys.Reach(ctx, c.Facts(), NeedsEveryNode(c.Facts()))
	if err != nil {
		return nil, err
	}
	s := &spread{merge: merge}
	for _, to := range nodes {
		s.pieces = append(s.pieces, NewPiece(slices.Clone(c.PeekArgs()), to))
	}
	return s, nil
}

// split makes a piece for each home of the command's keys.
func (f *Fanout) split(ctx context.Context, c command.Item) (*spread, error) {
	args := c.PeekArgs()
	step := c.Facts().KeyStep()
	hasSeveralKeys := len(args) > 1+step
	isWellFormed := (len(args)-1)%step == 0
	if !hasSeveralKeys || !isWellFormed || c.KeyPos() > 1 {
		return nil, nil
	}
	keys := c.AppendKeys(nil)
	if ShareTag(keys) {
		return nil, nil
	}
	homeOf, err := f.keys.Homes(ctx, c)
	if homeOf == nil {
		return nil, err
	}

	var byHome command.Groups[Home, any]
	from := make([]int, len(keys)) // the piece that has each key
	for i, key := range keys {
		home, err := homeOf(key)
		if err != nil {
			return nil, err
		}
		first := 1 + i*step
		from[i] = byHome.Add(home, args[first:first+step]...)
	}
	s := &spread{merge: mergers[c.Facts().Merge]}
	for _, group := range byHome.List {
		p := NewPiece(slices.Concat(args[:1], group.Values), group.To.Shard)
		p.Era = group.To.Era
		s.pieces = append(s.pieces, p)
	}
	if c.Facts().Merge == cmdinfo.Concatenate {
		s.merge = func(pieces []*Piece) ([]byte, error) { return interleave(pieces, from) }
	}
	return s, nil
}

// ShareTag reports whether the keys stay together however the nodes change.
func ShareTag(keys []string) bool { return SharePlace(keys, topology.HashTag) }

// SharePlace reports whether placeOf gives the same for all the keys.
func SharePlace[P comparable](keys []string, placeOf func(key string) P) bool {
	if len(keys) == 0 {
		return true
	}
	first := placeOf(keys[0])
	return !slices.ContainsFunc(keys[1:], func(key string) bool { return placeOf(key) != first })
}

// KeysApart is the error of a command whose keys are on different servers.
func KeysApart(c *command.State) error {
	return fault.Final(fmt.Errorf("redis: the keys of %s are on different shards: give them the same {hash tag}", c.Facts().Name))
}
