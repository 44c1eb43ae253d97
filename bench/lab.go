package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"sync"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/redistest"
)

const (
	keyCount   = 1024
	valueSize  = 64
	hashFields = 100
	largeCount = 16
	largeSize  = 1 << 20
)

// Each key has a value of its own, so that a reply to another call shows.
var (
	keys, values           = series("key", keyCount, valueSize)
	largeKeys, largeValues = series("large", largeCount, largeSize)
	hashKeys, _            = series("hash", keyCount, 0)
	fields, _              = series("field", hashFields, 0)
)

func series(prefix string, n, size int) (names, contents []string) {
	for i := range n {
		name := fmt.Sprintf("%s:%04d", prefix, i)
		repeated := strings.Repeat(name, size/len(name)+1)
		names = append(names, name)
		contents = append(contents, repeated[:size])
	}
	return names, contents
}

func fieldValue(hash, field int) string { return values[(hash+field)%keyCount] }

// An endpoint is one server, or several that share the keys.
type endpoint struct {
	addrs []string
	tls   *tls.Config // nil for plain TCP
}

func (e endpoint) isSharded() bool { return len(e.addrs) > 1 }

// A target returns what a workload runs against, and starts it the first time.
type target func() (endpoint, error)

// A lab is the servers of one run.
type lab struct {
	server                           *redistest.Server
	near, far, secure, cluster, ring target
	replicated                       target
	closers                          []func()
}

func newLab() (*lab, error) {
	server, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	l := &lab{server: server, closers: []func(){server.Close}}
	l.near = func() (endpoint, error) { return endpoint{addrs: []string{server.Addr()}}, nil }
	l.far = sync.OnceValues(func() (endpoint, error) {
		addr, stop, err := startDelayed(server.Addr())
		if err == nil {
			l.closers = append(l.closers, stop)
		}
		return endpoint{addrs: []string{addr}}, err
	})
	l.cluster = sync.OnceValues(func() (endpoint, error) {
		cluster, err := redistest.LaunchCluster(3, 0)
		if err != nil {
			return endpoint{}, err
		}
		l.closers = append(l.closers, cluster.Close)
		return endpoint{addrs: cluster.Addrs()}, fill(redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()}))
	})
	l.secure = sync.OnceValues(l.startSecure)
	l.replicated = sync.OnceValues(l.startReplicated)
	l.ring = sync.OnceValues(l.startRing)
	if err := fill(l.client()); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) startSecure() (endpoint, error) {
	server, err := redistest.Launch(redistest.WithTLS())
	if err != nil {
		return endpoint{}, err
	}
	l.closers = append(l.closers, server.Close)
	to := endpoint{addrs: []string{server.Addr()}, tls: server.TLSConfig()}
	return to, fill(redis.NewClient(&redis.Options{Addr: server.Addr(), TLSConfig: to.tls}))
}

func (l *lab) startRing() (endpoint, error) {
	var addrs []string
	for range 3 {
		shard, err := redistest.Launch()
		if err != nil {
			return endpoint{}, err
		}
		l.closers = append(l.closers, shard.Close)
		addrs = append(addrs, shard.Addr())
	}
	return endpoint{addrs: addrs}, fill(newRing(addrs, nil))
}

func newRing(addrs []string, cache *redis.CacheOptions) *redis.Ring {
	shards := map[string]string{}
	for i, addr := range addrs {
		shards[fmt.Sprint("shard", i)] = addr
	}
	return redis.NewRing(&redis.RingOptions{Addrs: shards, Cache: cache})
}

func (l *lab) client() *redis.Client { return redis.NewClient(&redis.Options{Addr: l.server.Addr()}) }

func (l *lab) close() {
	for _, closeIt := range l.closers {
		closeIt()
	}
}

// fill stores the data, and closes rdb.
func fill(rdb redis.UniversalClient) error {
	defer rdb.Close()
	ctx := context.Background()
	p := rdb.Pipeline()
	for i := range keys {
		p.Set(ctx, keys[i], values[i], 0)
		hash := map[string]string{}
		for f, field := range fields {
			hash[field] = fieldValue(i, f)
		}
		p.HSet(ctx, hashKeys[i], hash)
	}
	for i := range largeKeys {
		p.Set(ctx, largeKeys[i], largeValues[i], 0)
	}
	_, err := p.Exec(ctx)
	return err
}
