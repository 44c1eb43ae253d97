package redis

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"
)

// ClusterOptions configure a ClusterClient. A client with invalid options fails
// every call with an error that names them.
type ClusterOptions struct {
	// Addrs are the seeds: host:port of some of the nodes. They are asked again
	// whenever no known node answers.
	Addrs []string
	// NewClient makes the client of a node, in place of the function NewClient.
	NewClient func(opt *Options) *Client
	// ClusterSlots tells who serves which slots, in place of CLUSTER SLOTS. With it,
	// the nodes may be standalone servers. Its context ends after 10 s.
	ClusterSlots func(ctx context.Context) ([]ClusterSlot, error)
	// ClusterStateReloadInterval is how often the slot map is reloaded while nothing
	// suggests that it has changed: 10 s by default, -1 for never.
	ClusterStateReloadInterval time.Duration

	// MaxRedirects is how many MOVED and ASK replies in a row a call follows: 3 by
	// default, -1 for none.
	MaxRedirects int
	// MaxRetries is how often a call is tried again after a fault: MaxRedirects by
	// default, -1 for never.
	MaxRetries int
	// Limiter may refuse calls. It is one for the whole cluster.
	Limiter Limiter

	// ReadOnly sends reads to replicas, which may lag behind their masters.
	ReadOnly bool
	// RouteByLatency sends reads to the nearest of a slot's master and replicas. It
	// implies ReadOnly.
	RouteByLatency bool
	// RouteRandomly sends reads to any of a slot's master and replicas. It implies
	// ReadOnly.
	RouteRandomly bool

	// The fields below are those of Options, and apply to each node.

	ClientName string
	Dialer     func(ctx context.Context, network, addr string) (net.Conn, error)
	OnConnect  func(ctx context.Context, cn *Conn) error
	Protocol   int

	Username                   string
	Password                   string
	CredentialsProvider        func() (username, password string)
	CredentialsProviderContext func(ctx context.Context) (username, password string, err error)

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
	PoolSize              int // 5 × GOMAXPROCS by default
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

	invalid error // what UniversalOptions had, and a cluster cannot honour
}
