package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/redwing-go/redis/auth"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/sentinel"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/maintnotifications"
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
	// SentinelCredentialsProviderContext is asked for each new connection to a sentinel,
	// in place of those two.
	SentinelCredentialsProviderContext func(ctx context.Context) (username, password string, err error)
	// SentinelStreamingCredentialsProvider is StreamingCredentialsProvider for the
	// sentinels. It wins over the three above.
	SentinelStreamingCredentialsProvider auth.StreamingCredentialsProvider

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
	// Zone is the availability zone that the client is in. Reads then go to a replica
	// there, which may lag; else to the master, if it is there and ReplicaOnly is off;
	// else to any replica.
	Zone string
	// ZoneOf is as in ClusterOptions.
	ZoneOf func(addr string) string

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

// NewFailoverClient returns a client for whichever server the sentinels in opt
// name as master, or with ReplicaOnly for one of its replicas. With Zone, only
// reads go to a replica. It copies opt, and does not dial, except for MinIdleConns.
//
// While the sentinels replace the master, writes wait, for at most PoolTimeout: the
// old one would acknowledge them and then discard them.
func NewFailoverClient(opt *FailoverOptions) *Client {
	opt = cmp.Or(opt, &FailoverOptions{})
	var given Options
	copyFields(&given, opt)
	own, cfg := given.resolve()
	own.Addr = "FailoverClient"
	if opt.RouteByLatency || opt.RouteRandomly {
		cfg.Invalid = errors.Join(cfg.Invalid, errors.New("redis: RouteByLatency and RouteRandomly need NewFailoverClusterClient"))
	}
	c := newClient(own)
	dial := c.hookInto(&cfg)
	sentinels := opt.sentinelConfig(own, cfg.Log, cfg.Invalid)
	sentinels.Zone = topology.NewZone(opt.Zone, opt.ZoneOf, cfg.Log)
	failover := sentinel.NewFailover(sentinels, cfg, opt.ReplicaOnly)
	c.attach(failover, wiring{dial: dial, calls: cfg.Calls})
	if own.MinIdleConns > 0 {
		failover.Start()
	}
	return c
}

// NewFailoverClusterClient is NewFailoverClient for a program that also reads from
// replicas: writes go to the master, and reads where ReplicaOnly, Zone, RouteByLatency
// or RouteRandomly says. Since one master has every key, a command or a
// transaction may span slots. It does not dial.
func NewFailoverClusterClient(opt *FailoverOptions) *ClusterClient {
	opt = cmp.Or(opt, &FailoverOptions{})
	var source *sentinel.SlotSource
	db := opt.DB
	own := ClusterOptions{
		ReadOnly: opt.ReplicaOnly,
		ClusterSlots: func(ctx context.Context) ([]ClusterSlot, error) {
			ranges, err := source.Slots(ctx)
			return slotsOf(ranges), err
		},
		NewClient: func(server *Options) *Client {
			source.Enrol(server.Addr, server.membership)
			server.DB = db
			return NewClient(server)
		},
	}
	copyFields(&own, opt)
	c, cfg := prepareCluster(own)
	invalid := errors.Join(cfg.Shards.Invalid, (&Options{DB: db}).validate())
	source = sentinel.NewSlotSource(opt.sentinelConfig(c.nodes.shared, cfg.Shards.Shared.Log, invalid))
	cfg.OneMaster = true
	cfg.Gate = source.Hold
	c.start(cfg)
	source.Reader = c.router
	context.AfterFunc(c.router.Shards().Context(), source.Close)
	return c
}

// SentinelClient administers one sentinel. To use the servers that sentinels
// watch, see NewFailoverClient. It is safe for concurrent use.
type SentinelClient struct{ client *Client }

// NewSentinelClient returns a client for the sentinel in opt, which it copies.
// An Addr without a port gets 26379.
func NewSentinelClient(opt *Options) *SentinelClient {
	own := *cmp.Or(opt, &Options{})
	own.Addr = withSentinelPort(own.Addr, own.Dialer != nil)
	own.Cache = nil
	own.membership = &node.Membership{SkipsPrimaryWatch: true}
	return &SentinelClient{client: NewClient(&own)}
}

// AddHook adds h inside the hooks that are already there.
func (c *SentinelClient) AddHook(h Hook) { c.client.AddHook(h) }

// Process runs cmd through the hooks, and returns its error.
func (c *SentinelClient) Process(ctx context.Context, cmd Cmder) error {
	return c.client.Process(ctx, cmd)
}

// String names the sentinel.
func (c *SentinelClient) String() string { return c.client.String() }

// Close closes every connection and subscription.
func (c *SentinelClient) Close() error { return c.client.Close() }

// Subscribe returns a PubSub for the sentinel's events, such as "+switch-master".
func (c *SentinelClient) Subscribe(ctx context.Context, channels ...string) *PubSub {
	return c.client.Subscribe(ctx, channels...)
}

// PSubscribe is Subscribe for the events that match glob patterns.
func (c *SentinelClient) PSubscribe(ctx context.Context, patterns ...string) *PubSub {
	return c.client.PSubscribe(ctx, patterns...)
}

// Ping checks that the sentinel answers.
func (c *SentinelClient) Ping(ctx context.Context) *StringCmd {
	return run(ctx, *c.client.cmdable, NewStringCmd(ctx, "ping"))
}

// GetMasterAddrByName returns the host and the port of a master, or Nil if the
// name is unknown.
func (c *SentinelClient) GetMasterAddrByName(ctx context.Context, name string) *StringSliceCmd {
	return run(ctx, *c.client.cmdable, NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", name))
}

// Master returns the state of a master.
func (c *SentinelClient) Master(ctx context.Context, name string) *MapStringStringCmd {
	return run(ctx, *c.client.cmdable, NewMapStringStringCmd(ctx, "sentinel", "master", name))
}

// Masters returns the state of every master, each in the protocol's own shape.
func (c *SentinelClient) Masters(ctx context.Context) *SliceCmd {
	return run(ctx, *c.client.cmdable, NewSliceCmd(ctx, "sentinel", "masters"))
}

// Replicas returns the state of a master's replicas.
func (c *SentinelClient) Replicas(ctx context.Context, name string) *MapStringStringSliceCmd {
	return run(ctx, *c.client.cmdable, NewMapStringStringSliceCmd(ctx, "sentinel", "replicas", name))
}

// Sentinels returns the state of the other sentinels that watch a master.
func (c *SentinelClient) Sentinels(ctx context.Context, name string) *MapStringStringSliceCmd {
	return run(ctx, *c.client.cmdable, NewMapStringStringSliceCmd(ctx, "sentinel", "sentinels", name))
}

// CkQuorum fails unless enough sentinels are reachable to fail a master over.
func (c *SentinelClient) CkQuorum(ctx context.Context, name string) *StringCmd {
	return run(ctx, *c.client.cmdable, NewStringCmd(ctx, "sentinel", "ckquorum", name))
}

// Failover starts a failover without asking the other sentinels.
func (c *SentinelClient) Failover(ctx context.Context, name string) *StatusCmd {
	return run(ctx, *c.client.cmdable, NewStatusCmd(ctx, "sentinel", "failover", name))
}

// Monitor makes the sentinel watch another master.
func (c *SentinelClient) Monitor(ctx context.Context, name, ip, port, quorum string) *StringCmd {
	return run(ctx, *c.client.cmdable, NewStringCmd(ctx, "sentinel", "monitor", name, ip, port, quorum))
}

// Set changes one of the sentinel's settings for a master.
func (c *SentinelClient) Set(ctx context.Context, name, option, value string) *StringCmd {
	return run(ctx, *c.client.cmdable, NewStringCmd(ctx, "sentinel", "set", name, option, value))
}

// Remove makes the sentinel stop watching a master.
func (c *SentinelClient) Remove(ctx context.Context, name string) *StringCmd {
	return run(ctx, *c.client.cmdable, NewStringCmd(ctx, "sentinel", "remove", name))
}

// Reset makes the sentinel forget the replicas and sentinels of the masters whose
// names match a glob pattern, and returns how many masters matched.
func (c *SentinelClient) Reset(ctx context.Context, pattern string) *IntCmd {
	return run(ctx, *c.client.cmdable, NewIntCmd(ctx, "sentinel", "reset", pattern))
}

// FlushConfig makes the sentinel rewrite its configuration file.
func (c *SentinelClient) FlushConfig(ctx context.Context) *StatusCmd {
	return run(ctx, *c.client.cmdable, NewStatusCmd(ctx, "sentinel", "flushconfig"))
}
