package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

const defaultSentinelPort = "26379"

// FailoverOptions configure a client that finds its servers through Redis
// Sentinel. The sentinels are reached with the same Dialer, TLSConfig, Protocol,
// timeouts and names; all other settings are for the master and its replicas.
type FailoverOptions struct {
	// MasterName is the name under which the sentinels know the master.
	MasterName string
	// SentinelAddrs are some of the sentinels, as host:port; the client learns of
	// the rest. The port defaults to 26379.
	SentinelAddrs []string
	// SentinelUsername is the ACL user that SentinelPassword is for.
	SentinelUsername string
	// SentinelPassword authenticates to the sentinels, which never get Password.
	SentinelPassword string

	// ReplicaOnly uses a replica, or the master while there is none: for every
	// command with NewFailoverClient, for reads with NewFailoverClusterClient.
	ReplicaOnly bool
	// UseDisconnectedReplicas falls back on replicas that the sentinels have no
	// connection to, but have not declared down, before the master.
	UseDisconnectedReplicas bool
	// RouteByLatency sends reads to the nearest server. It needs NewFailoverClusterClient.
	RouteByLatency bool
	// RouteRandomly sends reads to any server. It needs NewFailoverClusterClient.
	RouteRandomly bool

	// These are as in Options.

	ClientName                 string
	Dialer                     func(ctx context.Context, network, addr string) (net.Conn, error)
	OnConnect                  func(ctx context.Context, cn *Conn) error
	Protocol                   int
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
	Limiter   Limiter
	Logger    *slog.Logger
	Cache     *CacheOptions

	DisableIdentity  bool
	DisableIndentity bool
	IdentitySuffix   string
	UnstableResp3    bool
}

// clientOptions returns the initialized options that each data node gets a copy of.
func (o *FailoverOptions) clientOptions() *Options {
	opt := new(Options)
	copyFields(opt, o)
	opt.init()
	opt.Addr = "FailoverClient"
	return opt
}

// sentinelOptions returns the options for every sentinel, but for Addr.
func (o *FailoverOptions) sentinelOptions() Options {
	return Options{
		ClientName: o.ClientName,
		Dialer:     o.Dialer,
		Protocol:   o.Protocol,
		Username:   o.SentinelUsername,
		Password:   o.SentinelPassword,
		TLSConfig:  o.TLSConfig,

		// A silent sentinel must time out even if commands may take for ever.
		DialTimeout:  max(o.DialTimeout, 0),
		ReadTimeout:  sentinelTimeout(o.ReadTimeout),
		WriteTimeout: sentinelTimeout(o.WriteTimeout),

		follows:        true,
		MaxRetries:     -1,
		PoolSize:       1,
		ReadBufferSize: 4 << 10,
		Logger:         slog.New(slog.DiscardHandler), // the sentinelGroup reports on them

		DisableIdentity: o.DisableIdentity || o.DisableIndentity,
		IdentitySuffix:  o.IdentitySuffix,
	}
}

// sentinelTimeout turns "no limit" into the default, but keeps -2, which is for
// connections that cannot take a deadline.
func sentinelTimeout(d time.Duration) time.Duration {
	if d == -2 {
		return d
	}
	return max(d, 0)
}

// seeds returns the sentinels' addresses in their clean form, each once.
func (o *FailoverOptions) seeds() ([]string, error) {
	var seeds []string
	for _, addr := range o.SentinelAddrs {
		if addr = strings.TrimSpace(addr); addr == "" {
			continue
		}
		clean := Options{Addr: withSentinelPort(addr, o.Dialer != nil), Dialer: o.Dialer}
		if err := clean.initAddr(); err != nil {
			return nil, err
		}
		if !slices.Contains(seeds, clean.Addr) {
			seeds = append(seeds, clean.Addr)
		}
	}
	if len(seeds) == 0 {
		return nil, errors.New("redis: SentinelAddrs is empty, and must name at least one sentinel")
	}
	return seeds, nil
}

// withSentinelPort gives a TCP address without a port the sentinels' usual one.
// A Dialer may take any name, so gets it as it is.
func withSentinelPort(addr string, hasDialer bool) string {
	clean, err := address.Clean(addr, defaultSentinelPort)
	if err != nil || addr == "" || hasDialer {
		return addr
	}
	return clean
}
