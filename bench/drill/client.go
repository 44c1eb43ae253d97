package main

import (
	"context"
	"time"
)

// A client is a library, used in the way that its users would.
type client interface {
	set(ctx context.Context, key, value string) error
	get(ctx context.Context, key string) (string, error)
	push(ctx context.Context, w write) error
	// pushAll sends a pipeline or a transaction, and returns each write's error and the call's.
	pushAll(ctx context.Context, writes []write, atomically bool) (each []error, err error)
	// pushByScript runs pushScript.
	pushByScript(ctx context.Context, w write) error
	// pop blocks for a job, and returns "" if none came.
	pop(ctx context.Context, queue string, timeout time.Duration) (id string, err error)
	close()
}

const pushScript = "return redis.call('RPUSH', KEYS[1], ARGV[1])"

// An endpoint is all that a client is told. Its other options keep their defaults.
type endpoint struct {
	addrs      []string
	masterName string // set if addrs are sentinels
	isCluster  bool
	vault      *vault // nil unless the server wants a login
}

// A library opens clients.
type library struct {
	name string
	open func(endpoint) client
}

const ours = "Redwing"

var libraries = []library{{ours, openRedwing}, {"go-redis", openGoredis}}
