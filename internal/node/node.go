// Package node talks to one server: it makes and checks the connections, puts a job on
// the wire and gives each command its reply and its fate. It knows what a command needs of
// its connection, such as to have it alone. It knows no other server, and never retries.
package node

import (
	"context"
	"errors"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/receipt"
)

// Why a node may be closed while its client lives on. Unlike after pool.ErrClosed, the
// calls that were not sent are then tried again.
var (
	ErrFailedOver = fault.Unavailable(errors.New("redis: the client has moved to another server after a failover"))
	ErrRetired    = fault.Unavailable(errors.New("redis: the node is no longer in use"))
)

// A Node is the connections to one address. It is an attempt.Server, and the Backend that
// always picks itself.
//
// A copy with other timeouts shares everything that the fields point to.
type Node struct {
	cfg         *Config
	remote      *pool.Remote // as far as it is known without a connection
	connector   *connector
	pool        *pool.ConnPool
	batcher     *batch.Batcher
	unblocker   *unblocker
	tracker     *tracker // nil if the cache is off
	writes      *writeLog
	spent       *receipt.Spent
	parties     *parties
	nameless    *Refusal // the server will not say which process it is
	tailless    *Refusal // nor where a stream ends
	forwarding  *forwarding
	keyring     *keyring      // nil unless the credentials come as a stream
	breaker     *breaker      // nil without FailFast
	maintenance *maintenance  // nil unless notices are wanted
	primary     *PrimaryWatch // nil where the client has its own way to find the master
}

var _ Backend = (*Node)(nil)

// New returns a node that has not dialled yet.
func New(cfg Config) *Node {
	n := &Node{cfg: &cfg, writes: new(writeLog), nameless: new(Refusal), tailless: new(Refusal), forwarding: new(forwarding)}
	n.remote = &pool.Remote{Addr: cfg.Addr}
	n.connector = &connector{node: n, cfg: n.cfg}
	cfg.Pool.Dial = n.Connect
	cfg.Pool.Check = n.checkIdle
	n.pool = pool.New(cfg.Pool)
	n.batcher = batch.New(n.pool, cfg.batchConfig())
	n.unblocker = newUnblocker(n)
	n.spent = new(receipt.Spent)
	n.parties = newParties(cfg.Pool.MaxActive)
	if cfg.Cache != nil {
		n.tracker = newTracker(n)
	}
	if !cfg.SkipsPrimaryWatch {
		n.primary = newPrimaryWatch(n)
	}
	if cfg.CredentialStream != nil {
		n.keyring = newKeyring(n)
	}
	if cfg.FailFast {
		n.breaker = &breaker{node: n}
	}
	if cfg.Maintenance != nil {
		n.maintenance = newMaintenance(n)
	}
	return n
}

// Addr returns the server's address.
func (n *Node) Addr() string { return n.cfg.Addr }

// Timeouts returns the limits of the node's reads and writes.
func (n *Node) Timeouts() Timeouts { return n.cfg.Timeouts }

// Pool returns the node's connections. It also tells whether two Nodes are the same
// but for their timeouts.
func (n *Node) Pool() *pool.ConnPool { return n.pool }

// Primary returns the watch on where the address leads, or nil if the client finds the
// master itself.
func (n *Node) Primary() *PrimaryWatch { return n.primary }

// Connect returns a new connection, ready for commands, that belongs to no pool.
func (n *Node) Connect(ctx context.Context) (*pool.Conn, error) {
	return n.connector.connect(ctx, false)
}

// Renew has the calls that follow use new connections. If the server has become a replica, its
// name may lead to the new master by now.
func (n *Node) Renew() {
	n.pool.Renew()
	n.tracker.reset(errRenewed)
}

// Current implements Backend.
func (n *Node) Current(context.Context) (*Node, error) { return n, nil }

// Admit implements Backend.
func (n *Node) Admit(ctx context.Context, j command.Job) error { return n.cfg.Gate.Pass(ctx, j) }

// View implements attempt.Router.
func (n *Node) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	return n, n.cfg.Gate.Pass(ctx, j)
}

// Pick implements attempt.Picker.
func (n *Node) Pick(command.Job) (attempt.Server, error) { return n, nil }

// Heard implements attempt.Router.
func (n *Node) Heard(_ attempt.Server, j command.Job) {
	n.Learn(&j)
	if j.Any((*command.State).MetReplica) {
		n.Renew()
	}
}

// Learn is Heard for a node that may well be a replica.
func (n *Node) Learn(j *command.Job) {
	if !j.Any(hasFailed) {
		return
	}
	n.breaker.heard(j)
	n.followRedirects(j)
	nameKeysApart(j)
	if j.Any(lacksRights) && n.connector.hasAnonymous.Swap(false) {
		n.Renew()
	}
}

func hasFailed(c *command.State) bool { return c.Err != nil && c.Err != proto.Nil }

func lacksRights(c *command.State) bool { return fault.IsAuth(c.Err) || fault.IsPermission(c.Err) }

// Closing implements attempt.Router.
func (n *Node) Closing() <-chan struct{} { return n.pool.Closing().Done() }

// Cache implements Backend.
func (n *Node) Cache() *Cache { return n.cfg.Cache }

// Log implements Backend.
func (n *Node) Log() *eventlog.Logger { return n.cfg.Log }

// Stats implements Backend.
func (n *Node) Stats() Stats { return Stats{Pool: n.pool.Stats(), Batch: n.batcher.Stats()} }

// Close implements Backend.
func (n *Node) Close(cause error) error {
	err := n.pool.Close(cause)
	n.unblocker.close(cause)
	n.tracker.close(cause)
	n.keyring.close()
	return err
}

// AwaitClosed implements Backend.
func (n *Node) AwaitClosed() {
	n.unblocker.awaitClosed()
	n.keyring.awaitClosed()
}
