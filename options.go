package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"time"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/pool"
)

const (
	defaultBufferSize = 32 << 10
	maxBufferSize     = 1 << 30
	forever           = 100 * 365 * 24 * time.Hour // leaves room to add to it
	noLimit           = -1                         // the timeout that stands for none
)

// Limiter is a rate limiter or a circuit breaker. It is asked once for each
// command or pipeline, in the caller's goroutine.
type Limiter interface {
	// Allow returns an error to refuse the call, which then fails with it.
	Allow() error
	// ReportResult is told how a call that was allowed ended.
	ReportResult(result error)
}

// Options configure a Client. The zero value connects to localhost:6379. A
// client with invalid options fails every call with an error that names them.
type Options struct {
	// Network is "tcp" or "unix". The default is "unix" if Addr starts with a slash.
	Network string
	// Addr is host:port, or a socket's path. The port defaults to 6379.
	Addr string
	// ClientName is given to each connection, for CLIENT LIST.
	ClientName string
	// Dialer opens connections in place of the default. With TLSConfig, TLS is added
	// to those that do not have it.
	Dialer func(ctx context.Context, network, addr string) (net.Conn, error)
	// OnConnect runs on each new connection. The state that it sets stays.
	OnConnect func(ctx context.Context, cn *Conn) error
	// Protocol is 3, the default, or 2. With 2, HELLO is never sent.
	Protocol int

	// Username is the ACL user to log in as, also if it has no password.
	Username string
	// Password authenticates each connection, unless it is empty.
	Password string
	// CredentialsProvider is asked for each new connection, in place of Username
	// and Password.
	CredentialsProvider func() (username, password string)
	// CredentialsProviderContext is the same and may fail. It wins over
	// CredentialsProvider.
	CredentialsProviderContext func(ctx context.Context) (username, password string, err error)
	// DB is the database to select.
	DB int

	// MaxRetries is how often a call is tried again: 3 by default, -1 for never.
	MaxRetries int
	// MinRetryBackoff is the shortest pause before a retry: 8 ms by default, -1 for none.
	MinRetryBackoff time.Duration
	// MaxRetryBackoff is the longest: 512 ms by default, -1 for none.
	MaxRetryBackoff time.Duration
	// ReplayWrites sends a write again when its reply is lost, which may apply it
	// twice. Without it, such a call fails with ErrOutcomeUnknown.
	ReplayWrites bool

	// DialTimeout limits the opening of a connection: 5 s by default.
	DialTimeout time.Duration
	// ReadTimeout limits the wait for a reply, or for each 64 KiB of a large one:
	// 3 s by default, -1 for no limit, -2 to never set a deadline on the socket.
	ReadTimeout time.Duration
	// WriteTimeout is the same for requests. The default is ReadTimeout.
	WriteTimeout time.Duration
	// ContextTimeoutEnabled lets a context end a call that has been sent. Without
	// it, only blocking commands and waits before sending obey their context.
	ContextTimeoutEnabled bool

	// DisableBatching gives each call a round trip of its own.
	DisableBatching bool
	// ReadBufferSize is each connection's read buffer in bytes: 32 KiB by default.
	ReadBufferSize int
	// WriteBufferSize is the most bytes that calls share in one write: 32 KiB by
	// default. A larger request gets a connection to itself.
	WriteBufferSize int

	// PoolFIFO reuses the connection that has been idle longest, not the newest.
	PoolFIFO bool
	// PoolSize is the most connections in use at once, blocking commands and
	// Pub/Sub aside: 10 × GOMAXPROCS by default.
	PoolSize int
	// PoolTimeout limits the wait when all are in use: ReadTimeout + 1 s by
	// default, or 30 s if there is none; -1 for no limit.
	PoolTimeout time.Duration
	// MaxConcurrentDials is the most dials at once: PoolSize by default, and at most.
	MaxConcurrentDials int
	// MinIdleConns is how many idle connections are kept ready.
	MinIdleConns int
	// MaxIdleConns is the most that are kept: PoolSize by default.
	MaxIdleConns int
	// MaxActiveConns caps all connections but those of Pub/Sub and the cache. A call
	// that would need more fails with ErrPoolExhausted. The default is no cap.
	MaxActiveConns int
	// ConnMaxIdleTime closes a connection that has been idle this long: 30 min by
	// default, -1 for never.
	ConnMaxIdleTime time.Duration
	// ConnMaxLifetime closes a connection of this age once it is idle. The default
	// is never.
	ConnMaxLifetime time.Duration
	// ConnMaxLifetimeJitter moves each lifetime at random by up to this much either way.
	ConnMaxLifetimeJitter time.Duration

	// Cache turns on the client-side cache.
	Cache *CacheOptions
	// TLSConfig turns TLS on.
	TLSConfig *tls.Config
	// Limiter may refuse calls.
	Limiter Limiter
	// Logger receives the client's own events. Without it, warnings go to the
	// logger of SetLogger.
	Logger *slog.Logger

	// DisableIdentity leaves CLIENT SETINFO out of the handshake.
	DisableIdentity bool
	// DisableIndentity is an old spelling of DisableIdentity.
	DisableIndentity bool
	// IdentitySuffix is added to the library name that CLIENT SETINFO reports.
	IdentitySuffix string
	// UnstableResp3 changes nothing: every reply is decoded in both protocols.
	UnstableResp3 bool

	retriedAbove bool    // by the Ring or Cluster that the node is part of
	readOnly     bool    // send READONLY, for a cluster's replicas
	log          *logger // may be shared by the nodes of one client
	invalid      error   // what init found wrong

	cursors *cursorBook // may be shared likewise
	shard   string      // the address by which a Ring or a cluster knows the node
	ownSlot func() int  // returns any slot that a cluster's node serves
	hold    *writeHold  // set where sentinels announce failovers
	follows bool        // its client finds the master, so the address is not to be watched

	vet connectionVet

	cache       *clientCache // set by init
	parentCache *clientCache // for init to take, in place of a new one
	// absentFor limits how long a missing key is cached in a cluster, where nothing tells
	// that it was created on the node that its slot has moved to.
	absentFor time.Duration
}

// initialized returns a copy of o, which may be nil, with the defaults filled in.
func (o *Options) initialized() *Options {
	var opt Options
	if o != nil {
		opt = *o
	}
	opt.init()
	return &opt
}

// init fills in the defaults. It must run only once, because it turns -1 into 0.
func (o *Options) init() {
	o.invalid = errors.Join(o.initAddr(), o.validate(), o.initCache())

	o.Protocol = cmp.Or(o.Protocol, 3)
	o.DisableIdentity = o.DisableIdentity || o.DisableIndentity
	o.DialTimeout = cmp.Or(o.DialTimeout, 5*time.Second)
	o.ReadTimeout = timeoutOr(o.ReadTimeout, 3*time.Second)
	o.WriteTimeout = timeoutOr(o.WriteTimeout, o.ReadTimeout)
	o.ReadBufferSize = cmp.Or(o.ReadBufferSize, defaultBufferSize)
	o.WriteBufferSize = cmp.Or(o.WriteBufferSize, defaultBufferSize)

	o.MaxRetries = max(cmp.Or(o.MaxRetries, 3), 0)
	o.MinRetryBackoff = max(cmp.Or(o.MinRetryBackoff, 8*time.Millisecond), 0)
	o.MaxRetryBackoff = max(cmp.Or(o.MaxRetryBackoff, 512*time.Millisecond), 0)

	o.PoolSize = cmp.Or(o.PoolSize, 10*runtime.GOMAXPROCS(0))
	if o.MaxConcurrentDials <= 0 || o.MaxConcurrentDials > o.PoolSize {
		o.MaxConcurrentDials = o.PoolSize
	}
	if o.ReadTimeout > 0 {
		o.PoolTimeout = cmp.Or(o.PoolTimeout, max(o.ReadTimeout+time.Second, o.ReadTimeout))
	}
	o.PoolTimeout = cmp.Or(o.PoolTimeout, 30*time.Second)
	o.ConnMaxIdleTime = cmp.Or(o.ConnMaxIdleTime, 30*time.Minute)
	o.ConnMaxLifetimeJitter = min(o.ConnMaxLifetimeJitter, o.ConnMaxLifetime)

	if o.Dialer == nil {
		o.Dialer = o.NewDialer()
	}
	if o.log == nil || o.log.dest != o.Logger {
		o.log = newLogger(o.Logger)
	}
	if o.cursors == nil {
		o.cursors = new(cursorBook)
	}
}

func timeoutOr(d, fallback time.Duration) time.Duration {
	switch d {
	case 0:
		return fallback
	case -1:
		return 0
	case -2:
		return -1
	}
	return d
}

func (o *Options) validate() error {
	var errs []error
	if o.Protocol != 0 && o.Protocol != 2 && o.Protocol != 3 {
		errs = append(errs, fmt.Errorf("redis: Protocol is %d, and must be 2 or 3", o.Protocol))
	}
	for _, f := range []struct {
		name  string
		value int
	}{{"DB", o.DB}, {"PoolSize", o.PoolSize}, {"ReadBufferSize", o.ReadBufferSize}, {"WriteBufferSize", o.WriteBufferSize}} {
		if f.value < 0 {
			errs = append(errs, fmt.Errorf("redis: %s is %d, and must not be negative", f.name, f.value))
		}
	}
	for _, f := range []struct {
		name  string
		value time.Duration
	}{{"DialTimeout", o.DialTimeout}, {"ReadTimeout", o.ReadTimeout}, {"WriteTimeout", o.WriteTimeout}} {
		if hasPassed(f.value) {
			errs = append(errs, fmt.Errorf("redis: %s is %v, which has passed: use -1 for no limit", f.name, f.value))
		}
	}
	if o.ReadBufferSize > maxBufferSize {
		errs = append(errs, fmt.Errorf("redis: ReadBufferSize is %d, and must be at most 1 GiB", o.ReadBufferSize))
	}
	return errors.Join(errs...)
}

func (o *Options) credentials(ctx context.Context) (username, password string, err error) {
	switch {
	case o.CredentialsProviderContext != nil:
		return o.CredentialsProviderContext(ctx)
	case o.CredentialsProvider != nil:
		username, password = o.CredentialsProvider()
		return username, password, nil
	}
	return o.Username, o.Password, nil
}

// poolTimeout returns PoolTimeout as a timer takes it.
func (o *Options) poolTimeout() time.Duration {
	if o.PoolTimeout == noLimit {
		return forever
	}
	return max(o.PoolTimeout, 1)
}

func (o *Options) poolConfig(dial func(context.Context) (*pool.Conn, error)) pool.Config {
	return pool.Config{
		Dial:           dial,
		Size:           max(o.PoolSize, 1),
		MinIdle:        o.MinIdleConns,
		MaxIdle:        o.MaxIdleConns,
		MaxActive:      o.MaxActiveConns,
		MaxDials:       max(o.MaxConcurrentDials, 1),
		FIFO:           o.PoolFIFO,
		Timeout:        o.poolTimeout(),
		MaxIdleTime:    o.ConnMaxIdleTime,
		MaxLifetime:    o.ConnMaxLifetime,
		LifetimeJitter: o.ConnMaxLifetimeJitter,
	}
}

func (o *Options) batchConfig() batch.Config {
	cfg := batch.Config{ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout, Interruptible: o.ContextTimeoutEnabled}
	if !o.DisableBatching {
		cfg.MaxBytes = o.WriteBufferSize
	}
	return cfg
}

func (o *Options) retryPolicy() retryPolicy {
	return retryPolicy{
		maxRetries:   o.MaxRetries,
		minBackoff:   o.MinRetryBackoff,
		maxBackoff:   o.MaxRetryBackoff,
		replayWrites: o.ReplayWrites,
	}
}

// initAddr fills in Network, and gives Addr its clean form.
func (o *Options) initAddr() (err error) {
	o.Network, o.Addr, err = address.Normalize(o.Network, o.Addr, o.Dialer != nil)
	return err
}
