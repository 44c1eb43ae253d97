package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/redwing-go/redis"
)

// A group is a table of the report.
type group int

const (
	againstPeers group = iota
	againstItself
)

func workloads(l *lab) []workload {
	all := append([]library{redwing}, peers...)
	clustered := append([]library{redwing}, clusterPeers...)
	caching := append([]library{redwingWith("Redwing", withCache)}, cachingPeers...)
	return slices.Concat([]workload{
		{name: "get1", title: "`Get`, 1 caller", goal: 0.97, entrants: field(l.near, 1, get, all...)},
		{name: "get8", title: "`Get`, 8 callers", goal: 1.25, entrants: field(l.near, 8, get, all...)},
		{name: "get64", title: "`Get`, 64 callers", goal: 1.4, entrants: field(l.near, 64, get, all...)},
		{name: "getset64", title: "`Get` and `Set`, 64 callers", goal: 1.4, entrants: field(l.near, 64, getAndSet, all...)},
		{name: "get512", title: "`Get`, 512 callers", goal: 1.35, entrants: field(l.near, 512, get, all...)},
		{name: "hash8", title: "`HGetAll` of 100 fields, 8 callers", goal: 1.15, entrants: field(l.near, 8, hash, all...)},
		{name: "pipeline4", title: "Pipelines of 100 `Get`s, 4 callers", goal: 1, entrants: pipelines(l.near, 4, 100, all...)},
		{name: "large8", title: "`Get` of 1 MiB, 8 callers", goal: 0.95, entrants: field(l.near, 8, getLarge, all...)},
		{
			name: "mixed64", title: "`Get`, 1% of them 1 MiB, 64 callers", entrants: field(l.near, 64, getMixed, all...),
			timed: func(n int) bool { return !isLarge(n) },
		},
		{name: "far8", title: "`Get` 1 ms away, 8 callers", goal: 0.97, entrants: field(l.far, 8, get, all...)},
		{name: "far64", title: "`Get` 1 ms away, 64 callers", goal: 0.97, entrants: field(l.far, 64, get, all...)},
		{name: "far512", slow: true, title: "`Get` 1 ms away, 512 callers", goal: 1.2, entrants: field(l.far, 512, get, all...)},
		{name: "cluster64", title: "`Get` on a cluster, 64 callers", entrants: field(l.cluster, 64, get, clustered...)},
		{name: "cluster256", title: "`Get` on a cluster, 256 callers", goal: 1.1, entrants: field(l.cluster, 256, get, clustered...)},
		{
			name: "cache64", title: "`Get` from the cache, 64 callers", goal: 1.2, entrants: field(l.near, 64, get, caching...),
			timed: isSampled,
		},
	}, variants(l), recipes(l))
}

func withCache(o *redis.Options) { o.Cache = &redis.CacheOptions{} }

// isSampled picks the cache hits to time, since the clock costs as much as a hit.
func isSampled(n int) bool { return n%61 == 0 }

// variants compare this client with itself.
func variants(l *lab) []workload {
	unbatched := redwingWith("DisableBatching", func(o *redis.Options) { o.DisableBatching = true })
	hooked := redwing.altered("one hook", func(c client) client { c.(redwingClient).rdb.AddHook(passThrough{}); return c })
	timeouts := redwingWith("", func(o *redis.Options) { o.ContextTimeoutEnabled = true })
	deadlines := func(c client) client { return withDeadlines{c} }
	obeyed := timeouts.altered("deadlines obeyed", deadlines)
	ignored := redwing.altered("deadlines ignored", deadlines)
	named := func(name string) library { return library{name, redwing.open} }
	plainHits := field(l.near, 64, get, redwingWith("Client", withCache))

	list := []workload{
		{name: "batching1", title: "Batching, 1 caller", goal: 0.97, entrants: field(l.near, 1, get, redwing, unbatched)},
		{name: "batching64", title: "Batching, 64 callers", goal: 4, entrants: field(l.near, 64, get, redwing, unbatched)},
		{name: "hook64", title: "A pass-through hook, 64 callers", goal: 0.85, entrants: field(l.near, 64, get, hooked, named("no hook"))},
		{name: "timeout64", title: "`ContextTimeoutEnabled`, 64 callers", goal: 0.85, entrants: field(l.near, 64, get, obeyed, ignored)},
		{name: "deadline64", title: "The same, with the cost of `context.WithTimeout`", entrants: field(l.near, 64, get, obeyed, named("no deadlines"))},
		{name: "ringcache64", title: "`Get` from a Ring's cache, 64 callers", timed: isSampled, entrants: slices.Concat(
			field(l.ring, 64, get, cachingRing), plainHits)},
		{name: "clustercache64", title: "`Get` from a ClusterClient's cache, 64 callers", timed: isSampled, entrants: slices.Concat(
			field(l.cluster, 64, get, cachingCluster), plainHits)},
		{name: "callers5120", slow: true, title: "5,120 callers", entrants: slices.Concat(
			field(l.near, 5120, get, named("5,120 callers")), field(l.near, 512, get, named("512 callers")))},
		{name: "pipeline100k", slow: true, title: "Pipelines of 100,000", entrants: slices.Concat(
			pipelines(l.near, 1, 100_000, named("100,000 commands")), pipelines(l.near, 1, 10_000, named("10,000 commands")))},
	}
	for i := range list {
		list[i].group = againstItself
	}
	return list
}

// field returns an entrant for each library.
func field(t target, callers int, work func(context.Context, client, int) error, libraries ...library) (entrants []entrant) {
	for _, lib := range libraries {
		entrants = append(entrants, entrant{name: lib.name, callers: callers, open: func() (call, func(), error) {
			addrs, err := t()
			if err != nil {
				return nil, nil, err
			}
			c, err := lib.open(addrs)
			if err != nil {
				return nil, nil, err
			}
			return func(ctx context.Context, n int) error { return work(ctx, c, n) }, c.close, nil
		}})
	}
	return entrants
}

func pipelines(t target, callers, size int, libraries ...library) []entrant {
	cycled := slices.Repeat(keys, size/keyCount+2)
	entrants := field(t, callers, func(ctx context.Context, c client, n int) error {
		first := n * size % keyCount
		seen := 0
		err := c.pipeline(ctx, cycled[first:first+size], func(i int, value string) error {
			seen++
			return expect(cycled[first+i], value, values[(first+i)%keyCount])
		})
		if err == nil && seen != size {
			return fmt.Errorf("a pipeline of %d gave %d replies", size, seen)
		}
		return err
	}, libraries...)
	for i := range entrants {
		entrants[i].ops = size
	}
	return entrants
}

func expect(key, got, want string) error {
	if got != want {
		return fmt.Errorf("%s is %.20q, and should be %.20q", key, got, want)
	}
	return nil
}

func getChecked(ctx context.Context, c client, key, want string) error {
	value, err := c.get(ctx, key)
	if err != nil {
		return err
	}
	return expect(key, value, want)
}

func get(ctx context.Context, c client, n int) error {
	return getChecked(ctx, c, keys[n%keyCount], values[n%keyCount])
}

func getLarge(ctx context.Context, c client, n int) error {
	return getChecked(ctx, c, largeKeys[n%largeCount], largeValues[n%largeCount])
}

func isLarge(n int) bool { return n%100 == 0 }

func getMixed(ctx context.Context, c client, n int) error {
	if isLarge(n) {
		return getLarge(ctx, c, n/100)
	}
	return get(ctx, c, n)
}

func getAndSet(ctx context.Context, c client, n int) error {
	i := n / 2 % keyCount
	if n%2 == 0 {
		return c.set(ctx, keys[i], values[i])
	}
	return get(ctx, c, i)
}

// hash checks the number of fields, and a different one each time.
func hash(ctx context.Context, c client, n int) error {
	i := n % keyCount
	f := n % hashFields
	got, err := c.hash(ctx, hashKeys[i])
	if err != nil {
		return err
	}
	if len(got) != hashFields {
		return fmt.Errorf("%s has %d fields", hashKeys[i], len(got))
	}
	return expect(hashKeys[i], got[fields[f]], fieldValue(i, f))
}
