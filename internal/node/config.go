package node

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/redwing-go/redis/auth"
	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/drain"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/maintnotifications"
)

// ProbeTimeout limits the client's own questions to a node that has no ReadTimeout.
const ProbeTimeout = 3 * time.Second

// A Dialer opens a network connection.
type Dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// Timeouts limit the wait for each step of a reply and of a request. 0 is no limit, and
// with less no deadline is ever set on the socket.
type Timeouts struct{ Read, Write time.Duration }

// Config is a node's settings, with every default filled in.
type Config struct {
	// Invalid, unless it is nil, is why no connection is to be made.
	Invalid error

	Network, Addr string
	Dial          Dialer
	DialTimeout   time.Duration
	TLS           *tls.Config
	// DialTries is how often a dial is tried, with DialPause after each that fails.
	DialTries int
	DialPause func(try int) time.Duration

	Protocol    int
	Credentials func(context.Context) (user, password string, err error)
	// CredentialStream, unless it is nil, takes the place of Credentials.
	CredentialStream auth.StreamingCredentialsProvider
	// HasProvider says that Credentials may give others the next time.
	HasProvider bool
	DB          int
	ClientName  string
	// Library and Version are for CLIENT SETINFO.
	Library, Version string
	// MayBeProxy leaves out the commands that a proxy might hang up on.
	MayBeProxy bool
	// OnConnect, unless it is nil, runs on each new connection after the handshake.
	OnConnect func(context.Context, *Pinned) error

	Timeouts
	// Interruptible lets a context end a call that has been sent.
	Interruptible bool
	// ReplayWrites says that a write whose reply is lost is sent again.
	ReplayWrites bool
	// FailFast keeps calls from a server that has stopped answering.
	FailFast bool
	// Maintenance has its defaults filled in, or is nil if no notices are wanted.
	Maintenance *maintnotifications.Config
	// Calls counts those of the node's own client. The node does not use it.
	Calls *drain.Gate

	ReadBufferSize int
	// BatchBytes is the most that calls share in one write, or 0 if they are not to.
	BatchBytes int
	// Pool is the limits of the pool. Its Dial and Check are left to the node.
	Pool pool.Config

	Membership
}

func (c *Config) batchConfig() batch.Config {
	return batch.Config{ReadTimeout: c.Read, WriteTimeout: c.Write, Interruptible: c.Interruptible, MaxBytes: c.BatchBytes}
}

// Membership is what a node shares with the others of its client, and what that client
// asks of it. Only Log and Cursors have to be set.
type Membership struct {
	Log     *eventlog.Logger
	Cursors *CursorBook
	Cache   *Cache // nil if the cache is off
	// Draining, unless it is nil, ends when blocking commands are to.
	Draining context.Context
	// AbsentFor, unless it is 0, limits how long a missing key is cached. In a cluster
	// nothing tells that it was created on the node that its slot has moved to.
	AbsentFor time.Duration

	// Shard is the address by which a Ring or a cluster knows the node.
	Shard string
	// OwnSlot returns any slot that a cluster's node serves.
	OwnSlot func() int
	// SendsReadOnly has READONLY sent, without which a cluster's replica serves nothing.
	SendsReadOnly bool
	// RetriesReads says that a read which meets a dead connection is sent again.
	RetriesReads bool
	// SkipsPrimaryWatch is for a client that follows failovers by other means, or has none.
	SkipsPrimaryWatch bool

	Gate Gate
	Vet  Vet
}

// A Gate holds jobs back while servers change. It returns once j may be sent, or with the
// reason why it will not be.
type Gate func(ctx context.Context, j command.Job) error

// Pass waits at the gate, if there is one.
func (g Gate) Pass(ctx context.Context, j command.Job) error {
	if g == nil {
		return nil
	}
	return g(ctx, j)
}

// A Vet lets a client of several servers check who answers on each new connection, since
// an address says nothing of who has it now. Any of the functions may be nil.
type Vet struct {
	// Check runs after the handshake, and may refuse the connection.
	Check func(Line) error
	// Ended is told how each attempt to connect went.
	Ended func(error)
	// MasterIsEmpty reports whether the master of this replica says that it has no keys.
	MasterIsEmpty func() bool
}
