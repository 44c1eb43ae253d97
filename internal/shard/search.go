package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// A search index covers the keys of its own server, unless the servers search together. Otherwise
// a command on an index is sent only if one server has all its keys: the name of the index
// has a hash tag, which was also in each of its prefixes when it was created.

// ErrWatchIndex is the error of a search command, within Watch, that only another node could answer.
var ErrWatchIndex = fault.Final(errors.New("redis: the search index is not with the keys of Watch: use the client"))

// A searchCursor is the rest of an aggregation, which one server holds.
type searchCursor struct{ index, id string }

// CheckWhole returns why the queries of a job that runs on one node would miss keys, or nil.
// held is as for Keyspace.SearchesApart.
func (f *Fanout) CheckWhole(ctx context.Context, j command.Job, held *node.Pinned) error {
	for _, c := range j.Items() {
		var err error
		switch {
		case c.Is(cmdinfo.Indexed):
			err = f.checkIndex(ctx, c.State, held)
		case c.Is(cmdinfo.ByLabels):
			err = f.checkUndivided(ctx, c.Facts())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Fanout) checkIndex(ctx context.Context, c *command.State, held *node.Pinned) error {
	index, ok := c.SearchName()
	if !ok || isConfined(index, c.Facts().TiedNames(c.PeekArgs())) {
		return nil
	}
	isApart, err := f.keys.SearchesApart(ctx, held)
	if err != nil || !isApart {
		return err
	}
	return fault.Final(fmt.Errorf("redis: %s would miss the keys on other shards, since each has its own search indexes: "+
		"give the index %.40q, its prefixes and its aliases the same {hash tag}, or ask each shard", c.Facts().Name, index))
}

// isConfined reports whether an index has a hash tag that its aliases, or all keys with its prefixes, share.
func isConfined(index string, tied []string) bool {
	tag := topology.HashTag(index)
	lacksTag := func(name string) bool { return name == tag || topology.HashTag(name) != tag }
	return !lacksTag(index) && !slices.ContainsFunc(tied, lacksTag)
}

// search checks a command on an index. If that opens a cursor, its one piece notes where.
func (f *Fanout) search(ctx context.Context, c command.Item) (*spread, error) {
	if err := f.checkIndex(ctx, c.State, nil); err != nil || !c.OpensCursor() {
		return nil, err
	}
	return f.cursorSpread(c, nil), nil
}

// followCursor sends a command to the node that has its cursor, even if the index's name belongs
// to another by now. A cursor of unknown origin is looked for by that name.
func (f *Fanout) followCursor(c command.Item) *spread {
	addr, isKnown := f.cursors.Get(searchCursor{index: c.Arg(2), id: c.Arg(3)})
	if !isKnown {
		return nil
	}
	for _, s := range f.keys.Shards().All() {
		if s.Addr == addr && !s.IsReader {
			return f.cursorSpread(c, s)
		}
	}
	return nil
}

// cursorSpread notes each cursor in the reply again, so that one in use is not forgotten.
func (f *Fanout) cursorSpread(c command.Item, to *Shard) *spread {
	p := NewPiece(slices.Clone(c.PeekArgs()), to)
	index, _ := p.RoutingKey()
	return &spread{pieces: []*Piece{p}, merge: func([]*Piece) ([]byte, error) {
		for _, id := range cursorsIn(p.Val) {
			f.cursors.Put(searchCursor{index: strings.Clone(index), id: strconv.FormatInt(id, 10)}, p.Addr())
		}
		return p.Val, nil
	}}
}

// cursorsIn returns the open cursors in a reply: the one after a page of rows, or the two of a hybrid search.
func cursorsIn(reply []byte) []int64 {
	var ids [2]int64
	// The command's owner reports a reply that is bad.
	_ = command.DecodeStored(reply, func(r *proto.Reader) error {
		return proto.Tuple(r, 2, proto.Skip, proto.Into(&ids[0], proto.Int))
	})
	_ = command.DecodeStored(reply, func(r *proto.Reader) error {
		return proto.Record(r, proto.Fields{"SEARCH": proto.Into(&ids[0], proto.Int), "VSIM": proto.Into(&ids[1], proto.Int)})
	})
	return slices.DeleteFunc(ids[:], func(id int64) bool { return id == 0 })
}
