package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// A node that is asked for time series by their labels answers for its own keys or, if its module
// has been told of the cluster, for all. Nothing in the reply says which, and a restart changes it.
// So every master is asked, and a series that several report counts once.

var errGroupApart = errors.New("redis: a group of GROUPBY has series on several shards, whose results cannot be " +
	"combined: delete any stale copies, give a group's keys the same {hash tag}, run TIMESERIES.REFRESHCLUSTER on each node of a cluster, or ask without GROUPBY")

var errMixedProtocols = errors.New("redis: cannot merge the nodes' replies: some speak RESP2, and some RESP3")

// checkUndivided refuses a query by labels on one node's connection, if there are others.
func (f *Fanout) checkUndivided(ctx context.Context, facts *cmdinfo.Command) error {
	masters, _, err := f.keys.Reach(ctx, facts, false)
	if err != nil || len(masters) == 1 {
		return err
	}
	return fault.Final(fmt.Errorf("redis: %s is for every master, and Watch runs on one: use the client", facts.Name))
}

// findSeries asks every master for the series that pass a command's filters.
func (f *Fanout) findSeries(ctx context.Context, c command.Item) (*spread, error) {
	s, err := f.broadcast(ctx, c, mergers[c.Facts().Merge])
	if err != nil || c.Facts().Merge != cmdinfo.BySeries {
		return s, err
	}
	homeOf, err := f.keys.Homes(ctx, c)
	if err != nil {
		return nil, err
	}
	queries := s.pieces
	filters, isGrouped := c.Facts().GroupedFilters(c.PeekArgs())
	if isGrouped && len(queries) > 1 {
		for _, q := range queries {
			s.pieces = append(s.pieces, NewPiece(append([]any{"ts.queryindex"}, filters...), q.To))
		}
		s.merge = func(pieces []*Piece) ([]byte, error) { return mergeGroups(queries, pieces[len(queries):], homeOf) }
		return s, nil
	}
	s.merge = func(pieces []*Piece) ([]byte, error) {
		return mergeSeries(pieces, func(key string, rival *Piece) (bool, error) { return !mayBeStale(key, rival, homeOf), nil })
	}
	return s, nil
}

// mayBeStale reports whether a piece has gone to another shard of a Ring than the key's. That
// one may have a copy from before the key moved.
func mayBeStale(key string, p *Piece, homeOf func(string) (Home, error)) bool {
	if homeOf == nil {
		return false
	}
	home, err := homeOf(key)
	return err != nil || (home.Shard != nil && home.Shard != p.To)
}

// mergeGroups merges groups, which cannot be made of parts. lists has the keys that each node sees.
// If one sees all, its reply is whole. Otherwise each key and each group must come from a single node.
func mergeGroups(queries, lists []*Piece, homeOf func(string) (Home, error)) ([]byte, error) {
	seen, err := decodeEach(lists, proto.SliceOf(proto.String))
	if err != nil {
		return nil, err
	}
	listed := slices.Concat(seen...)
	all := slices.Compact(slices.Sorted(slices.Values(listed)))
	for i, keys := range seen {
		isStale := func(key string) bool { return mayBeStale(key, queries[i], homeOf) }
		if len(keys) == len(all) && !slices.ContainsFunc(keys, isStale) {
			return queries[i].Val, nil
		}
	}
	if wouldCountTwice := len(listed) > len(all); wouldCountTwice {
		return nil, errGroupApart
	}
	return mergeSeries(queries, func(string, *Piece) (bool, error) { return false, errGroupApart })
}

// mergeSeries joins the series in the order of their names, as a server has them. Of a name that
// is there already, replaces says whether the rival's series takes its place.
func mergeSeries(pieces []*Piece, replaces func(name string, rival *Piece) (bool, error)) ([]byte, error) {
	isMap := func(p *Piece) bool { return bytes.HasPrefix(p.Val, []byte{byte(proto.KindMap)}) }
	if slices.ContainsFunc(pieces, func(p *Piece) bool { return isMap(p) != isMap(pieces[0]) }) {
		return nil, errMixedProtocols
	}
	read := readSeriesRows
	appendLen := proto.AppendArrayLen
	if isMap(pieces[0]) {
		read = readSeriesMap
		appendLen = proto.AppendMapLen
	}
	replies, err := decodeEach(pieces, read)
	if err != nil {
		return nil, err
	}
	merged := replies[0]
	for i := 1; i < len(replies); i++ {
		for name, series := range replies[i] {
			wins := merged[name] == nil
			if !wins {
				wins, err = replaces(name, pieces[i])
			}
			if err != nil {
				return nil, err
			}
			if wins {
				merged[name] = series
			}
		}
	}
	reply := appendLen(nil, len(merged))
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		reply = append(reply, merged[name]...)
	}
	return reply, nil
}

// readSeriesMap returns the bytes of each pair of a reply in RESP3, by name.
func readSeriesMap(r *proto.Reader) (map[string][]byte, error) {
	pairs, err := proto.Map(r, proto.Raw)
	for name, series := range pairs {
		pairs[name] = append(proto.AppendString(nil, name), series...)
	}
	return pairs, err
}

// readSeriesRows returns the bytes of each row of a reply in RESP2, by the name that it starts with.
func readSeriesRows(r *proto.Reader) (map[string][]byte, error) {
	rows, err := readRawElements(r)
	byName := make(map[string][]byte, len(rows))
	for _, row := range rows {
		name, err := proto.Decode(row, proto.Within(proto.String))
		if err != nil {
			return nil, err
		}
		byName[name] = row
	}
	return byName, err
}
