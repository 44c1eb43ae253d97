package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/redwing-go/redis/auth"
	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/maintnotifications"
)

// UniversalClient is what a Client, a ClusterClient and a Ring have in common, so
// that a program can leave the choice to its configuration.
type UniversalClient interface {
	Cmdable
	AddHook(hook Hook)
	Watch(ctx context.Context, fn func(*Tx) error, keys ...string) error
	Do(ctx context.Context, args ...any) *Cmd
	Process(ctx context.Context, cmd Cmder) error
	Subscribe(ctx context.Context, channels ...string) *PubSub
	PSubscribe(ctx context.Context, patterns ...string) *PubSub
	SSubscribe(ctx context.Context, channels ...string) *PubSub
	Close() error
	PoolStats() *PoolStats
}

var (
	_ UniversalClient = (*Client)(nil)
	_ UniversalClient = (*ClusterClient)(nil)
	_ UniversalClient = (*Ring)(nil)
)

// NewUniversalClient returns the kind of client that opt describes:
//
//   - with MasterName, that of NewFailoverClient, or of NewFailoverClusterClient if
//     IsClusterMode, RouteByLatency or RouteRandomly is set too;
//   - else with IsClusterMode or several Addrs, a *ClusterClient;
//   - else a *Client.
func NewUniversalClient(opt *UniversalOptions) UniversalClient {
	switch opt.kind() {
	case failoverClusterKind:
		return NewFailoverClusterClient(opt.Failover())
	case failoverKind:
		return NewFailoverClient(opt.Failover())
	case clusterKind:
		return NewClusterClient(opt.Cluster())
	}
	return NewClient(opt.Simple())
}

// A clientKind is one of the clients that UniversalOptions can describe.
type clientKind int

const (
	singleKind clientKind = iota
	clusterKind
	failoverKind
	failoverClusterKind
)

// kind returns the client that o, which may be nil, describes.
func (o *UniversalOptions) kind() clientKind {
	o = cmp.Or(o, &UniversalOptions{})
	routesLikeCluster := o.IsClusterMode || o.RouteByLatency || o.RouteRandomly
	switch {
	case o.MasterName != "" && routesLikeCluster:
		return failoverClusterKind
	case o.MasterName != "":
		return failoverKind
	case o.IsClusterMode || len(address.WithoutBlanks(o.Addrs)) > 1:
		return clusterKind
	}
	return singleKind
}

// UniversalOptions configure any kind of client: see NewUniversalClient. A field
// that the chosen kind lacks is ignored, but a DB is an error for a cluster.
type UniversalOptions struct {
	// Addrs are the server, some nodes of the cluster, or some of the sentinels.
	// The default is the usual port on 127.0.0.1.
	Addrs []string
	// IsClusterMode asks for a ClusterClient even if Addrs has one address.
	IsClusterMode bool

	// These are as in FailoverOptions.

	MasterName                           string
	SentinelUsername                     string
	SentinelPassword                     string
	SentinelCredentialsProviderContext   func(ctx context.Context) (username, password string, err error)
	SentinelStreamingCredentialsProvider auth.StreamingCredentialsProvider
	UseDisconnectedReplicas              bool

	// These are as in ClusterOptions. With MasterName, ReadOnly is ReplicaOnly.

	ClusterStateReloadInterval time.Duration

	MaxRedirects   int
	ReadOnly       bool
	RouteByLatency bool
	RouteRandomly  bool
	Zone           string
	ZoneOf         func(addr string) string

	// These are as in Options.

	ClientName                   string
	Dialer                       func(ctx context.Context, network, addr string) (net.Conn, error)
	OnConnect                    func(ctx context.Context, cn *Conn) error
	Protocol                     int
	Username                     string
	Password                     string
	CredentialsProvider          func() (username, password string)
	CredentialsProviderContext   func(ctx context.Context) (username, password string, err error)
	StreamingCredentialsProvider auth.StreamingCredentialsProvider
	DB                           int

	MaxRetries      int
	MinRetryBackoff time.Duration
	MaxRetryBackoff time.Duration
	RetryFor        time.Duration
	FailFast        bool
	ReplayWrites    bool

	DialTimeout           time.Duration
	ReadTimeout           time.Duration
	WriteTimeout          time.Duration
	ContextTimeoutEnabled bool

	DialerRetries      int
	DialerRetryTimeout time.Duration
	DialerRetryBackoff func(attempt int) time.Duration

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

	MaintNotificationsConfig *maintnotifications.Config

	DisableIdentity  bool
	DisableIndentity bool
	IdentitySuffix   string
	UnstableResp3    bool
}

// Simple returns the options for a single server: the first of Addrs.
func (o *UniversalOptions) Simple() *Options {
	opt := new(Options)
	opt.Addr = convertUniversal(opt, o, address.DefaultPort)[0]
	return opt
}

// Cluster returns the options for a cluster.
func (o *UniversalOptions) Cluster() *ClusterOptions {
	opt := new(ClusterOptions)
	opt.Addrs = convertUniversal(opt, o, address.DefaultPort)
	if o != nil && o.DB != 0 {
		opt.invalid = fmt.Errorf("redis: DB is %d, and a cluster client uses database 0 alone", o.DB)
	}
	return opt
}

// Failover returns the options for a master that sentinels watch.
func (o *UniversalOptions) Failover() *FailoverOptions {
	opt := &FailoverOptions{ReplicaOnly: o != nil && o.ReadOnly}
	opt.SentinelAddrs = convertUniversal(opt, o, defaultSentinelPort)
	return opt
}

// convertUniversal copies the fields of o, which may be nil, to dst. It returns
// the addresses that are not blank or, if there is no list, the local one with the
// given port.
func convertUniversal[D any](dst *D, o *UniversalOptions, port string) []string {
	o = cmp.Or(o, &UniversalOptions{})
	copyFields(dst, o)
	addrs := address.WithoutBlanks(o.Addrs)
	switch {
	case len(addrs) > 0:
		return addrs
	case len(o.Addrs) > 0:
		return []string{address.BlankList}
	}
	return []string{net.JoinHostPort("127.0.0.1", port)}
}
