package redis

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"
)

// ConsistentHash places the keys of a Ring. It must be safe for concurrent use.
type ConsistentHash interface {
	// Get returns the name of the shard for a key, or for its hash tag if it has one.
	Get(string) string
}

// RingOptions configure a Ring. A client with invalid options fails every call
// with an error that names them.
type RingOptions struct {
	// Addrs maps the shards' names to their addresses. Only the names decide where
	// a key goes.
	Addrs map[string]string
	// NewClient makes the client of a shard, in place of the function NewClient.
	NewClient func(opt *Options) *Client
	// NewConsistentHash returns the placement over the named shards, which may be
	// only the live ones. The default is rendezvous hashing with xxhash.
	NewConsistentHash func(shards []string) ConsistentHash
	// HeartbeatFrequency is the time between checks of a shard: 500 ms by default,
	// -1 for never. Three failures in a row take it out, for every process that uses
	// the Ring, until all can reach it again. They should all have the same frequency.
	HeartbeatFrequency time.Duration
	// HeartbeatFn reports whether a shard is alive. The default sends PING.
	HeartbeatFn func(ctx context.Context, client *Client) bool
	// Limiter may refuse calls. It is one for the whole ring.
	Limiter Limiter

	// The fields below are those of Options, and apply to each shard.

	ClientName string
	Dialer     func(ctx context.Context, network, addr string) (net.Conn, error)
	OnConnect  func(ctx context.Context, cn *Conn) error
	Protocol   int

	Username                   string
	Password                   string
	CredentialsProvider        func() (username, password string)
	CredentialsProviderContext func(ctx context.Context) (username, password string, err error)
	DB                         int

	MaxRetries      int
	MinRetryBackoff time.Duration
	MaxRetryBackoff time.Duration
	ReplayWrites    bool

	DialTimeout           time.Duration
	ReadTimeout           time.Duration
	WriteTimeout          time.Duration
	ContextTimeoutEnabled bool

	DisableBatching bool
	ReadBufferSize  int
	WriteBufferSize int

	PoolFIFO              bool
	PoolSize              int
	PoolTimeout           time.Duration
	MaxConcurrentDials    int
	MinIdleConns          int
	MaxIdleConns          int
	MaxActiveConns        int
	ConnMaxIdleTime       time.Duration
	ConnMaxLifetime       time.Duration
	ConnMaxLifetimeJitter time.Duration

	TLSConfig *tls.Config
	Logger    *slog.Logger
	Cache     *CacheOptions

	DisableIdentity  bool
	DisableIndentity bool
	IdentitySuffix   string
	UnstableResp3    bool
}
