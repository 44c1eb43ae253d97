// Package fakemember is a shard.Member for the tests of the engine. A script gives its
// replies, with no socket between, so it works in a bubble. It does not import package
// shard, whose own tests use it.
package fakemember

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// Shared returns the membership of a client that logs nothing.
func Shared() node.Membership {
	return node.Membership{Log: eventlog.New(slog.New(slog.DiscardHandler)), Cursors: new(node.CursorBook)}
}

// NodeConfig returns the settings of a plain node at addr.
func NodeConfig(addr string, m node.Membership) node.Config {
	const patience = 30 * time.Second
	return node.Config{
		Network:        "tcp",
		Addr:           addr,
		Dial:           new(net.Dialer).DialContext,
		DialTimeout:    patience,
		Protocol:       3,
		Credentials:    func(context.Context) (string, string, error) { return "", "", nil },
		Timeouts:       node.Timeouts{Read: patience, Write: patience},
		ReadBufferSize: 4096,
		Pool:           pool.Config{Size: 4, MaxDials: 4, Timeout: patience},
		Membership:     m,
	}
}

// A Member answers by its script, and records what it is asked.
type Member struct {
	// Membership is what it was made with.
	Membership node.Membership

	addr   string
	script Script
	node   *node.Node

	mu    sync.Mutex // guards the fields below
	sent  []string
	kinds []command.Kind
	stats node.Stats
}

// New returns the member at addr. Without a script it talks to the real server there.
func New(addr string, m node.Membership, script Script) *Member {
	cfg := NodeConfig(addr, m)
	if script != nil {
		cfg.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, ErrUnreachable }
	}
	return &Member{Membership: m, addr: addr, script: script, node: node.New(cfg)}
}

// Sent returns the commands so far, each as its words with spaces between.
func (m *Member) Sent() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.sent)
}

// Kinds returns the kind of each job so far.
func (m *Member) Kinds() []command.Kind {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.kinds)
}

// SetStats sets what the backend reports from now on.
func (m *Member) SetStats(stats node.Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stats = stats
}

// ClosedBy returns why the backend was closed, or nil.
func (m *Member) ClosedBy() error { return context.Cause(m.node.Pool().Closing()) }

func (m *Member) record(j command.Job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kinds = append(m.kinds, j.Kind)
	for _, c := range j.Items() {
		m.sent = append(m.sent, lineOf(c))
	}
}

func lineOf(c command.Item) string {
	words := make([]string, len(c.PeekArgs()))
	for i := range words {
		words[i] = c.Arg(i)
	}
	return strings.Join(words, " ")
}

// Send implements shard.Member. In a transaction, the script gives each command its
// final reply.
func (m *Member) Send(ctx context.Context, j command.Job) {
	m.record(j)
	if m.script == nil {
		loop := attempt.Loop{Router: m.node}
		_ = loop.Once(ctx, j) // the errors are on the commands
		return
	}
	j.Prepare()
	for _, c := range j.Items() {
		m.script(m.addr, lineOf(c)).Befall(c, m.addr)
	}
}

// Recall implements shard.Member, which has no cache.
func (m *Member) Recall(context.Context, command.Item) bool { return false }

// Via implements shard.Member. conn may refuse a job, and is sent none.
func (m *Member) Via(conn attempt.Router) attempt.Server { return pinned{m, conn} }

type pinned struct {
	member *Member
	conn   attempt.Router
}

func (p pinned) Send(ctx context.Context, j command.Job) {
	if _, err := p.conn.View(ctx, j); err != nil {
		j.Fail(err)
		return
	}
	p.member.Send(ctx, j)
}

// Backend implements shard.Member.
func (m *Member) Backend() node.Backend { return backend{m.node, m} }

type backend struct {
	*node.Node
	member *Member
}

func (b backend) Stats() node.Stats {
	b.member.mu.Lock()
	defer b.member.mu.Unlock()
	return b.member.stats
}

// RunPrivately implements shard.Member.
func (m *Member) RunPrivately(ctx context.Context, j command.Job) error {
	m.Send(ctx, j)
	return j.Err()
}

// Ping implements shard.Member.
func (m *Member) Ping(ctx context.Context) *command.State {
	_, state := ask(ctx, m, proto.String, "ping")
	return state
}

// ClusterSlots implements shard.Member.
func (m *Member) ClusterSlots(ctx context.Context) ([]topology.Range, *command.State) {
	return ask(ctx, m, topology.ReadRanges, "cluster", "slots")
}

// ClusterNodes implements shard.Member.
func (m *Member) ClusterNodes(ctx context.Context) (string, *command.State) {
	return ask(ctx, m, proto.String, "cluster", "nodes")
}

func ask[T any](ctx context.Context, m *Member, decode proto.Decoder[T], args ...any) (T, *command.State) {
	q := command.NewQuery(decode, args...)
	m.Send(ctx, command.One(q.Item()))
	return q.Val, &q.State
}
