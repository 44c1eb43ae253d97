package redis

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// This file and bridge_options.go are where the public types meet the engine, which knows
// none of them. Here a Cmder becomes a command.Item, and the other way round.

// itemOf returns cmd as the engine passes it around.
func itemOf(cmd Cmder) command.Item {
	return command.Item{State: cmd.state(), Owner: cmd, Replies: &cmderReplies}
}

// What a Cmder may be besides.
type (
	// A sharer can take a reply that is in memory without copying it, as its value cannot
	// be edited. shareReply reports false for one that is to be read as usual.
	sharer interface {
		shareReply(reply []byte) (shared bool, err error)
	}
	// A pager keeps the page of a scan.
	pager interface{ scanPage() command.Page }
	// An inheritor may take over its connection.
	inheritor interface{ heir() command.Heir }
)

var cmderReplies = command.Replies{
	Read: func(owner any, r *proto.Reader) error { return owner.(Cmder).readReply(r) },
	Drop: func(owner any) { owner.(Cmder).dropValue() },
	Stored: func(owner any, reply []byte) error {
		if cmd, ok := owner.(sharer); ok {
			if shared, err := cmd.shareReply(reply); shared {
				return err
			}
		}
		return command.DecodeStored(reply, owner.(Cmder).readReply)
	},
	Page: func(owner any) command.Page {
		if cmd, ok := owner.(pager); ok {
			return cmd.scanPage()
		}
		return command.Page{}
	},
	Heir: func(owner any) command.Heir {
		if cmd, ok := owner.(inheritor); ok {
			return cmd.heir()
		}
		return nil
	},
}

// stepsInto returns the steps within the hooks, which hand their commands to run.
func stepsInto(run func(context.Context, command.Job) error) steps {
	many := func(kind command.Kind) ProcessPipelineHook {
		return func(ctx context.Context, cmds []Cmder) error {
			if len(cmds) == 0 {
				return nil
			}
			items := make([]command.Item, len(cmds))
			for i, cmd := range cmds {
				items[i] = itemOf(cmd)
			}
			return run(ctx, command.Job{Kind: kind, Many: items})
		}
	}
	return steps{
		process:    func(ctx context.Context, cmd Cmder) error { return run(ctx, command.One(itemOf(cmd))) },
		pipeline:   many(command.Pipeline),
		txPipeline: many(command.Transaction),
	}
}

// recalling returns next behind the step that answers from memory.
func recalling(memory node.Memory, next ProcessHook) ProcessHook {
	return func(ctx context.Context, cmd Cmder) error {
		if item := itemOf(cmd); memory.Recall(ctx, item) {
			return item.Err
		}
		return next(ctx, cmd)
	}
}

// cmderOf returns a command as a node's hooks see it.
func cmderOf(item command.Item) Cmder {
	if cmd, ok := item.Owner.(Cmder); ok {
		return cmd
	}
	return &engineCmd{item}
}

// An engineCmd is a command that the engine has made, such as one node's part of an MGET.
type engineCmd struct{ item command.Item }

func (c *engineCmd) Name() string            { return c.item.Name() }
func (c *engineCmd) FullName() string        { return fullName(c.item.State) }
func (c *engineCmd) Args() []any             { return c.item.Args() }
func (c *engineCmd) String() string          { return format(c.item.State, nil) }
func (c *engineCmd) SetFirstKeyPos(pos int8) { c.item.SetKeyPos(pos) }
func (c *engineCmd) SetErr(err error)        { c.item.Err = err }
func (c *engineCmd) Err() error              { return c.item.Err }
func (c *engineCmd) state() *command.State   { return c.item.State }
func (c *engineCmd) dropValue()              { c.item.Drop() }
func (c *engineCmd) scanPage() command.Page  { return c.item.Replies.Page(c.item.Owner) }

func (c *engineCmd) readReply(r *proto.Reader) error { return c.item.Replies.Read(c.item.Owner, r) }

// A member is the Client of one node of a Ring or a cluster, as a shard.Member.
type member struct {
	client *Client
	loop   *attempt.Loop // of which only Once is used
	// prober is the client for the engine's own commands, which must not wait for ever.
	prober func() *Client
	hooked atomic.Pointer[memberChain]
}

// A memberChain is a client's hooks around a single attempt.
type memberChain struct {
	steps
	of *hookChain // which has the same hooks around the client's whole loop
}

func newMember(client *Client) *member {
	prober := func() *Client {
		if client.opt.ReadTimeout == 0 {
			return client.WithTimeout(node.ProbeTimeout)
		}
		return client
	}
	return &member{client: client, loop: &client.loop, prober: prober}
}

// clientOf returns the Client of one of a Ring's or a cluster's nodes.
func clientOf(s *shard.Shard) *Client { return s.Member.(*member).client }

// foundClient is clientOf for the results of a lookup.
func foundClient(s *shard.Shard, err error) (*Client, error) {
	if err != nil {
		return nil, fault.Bare(err)
	}
	return clientOf(s), nil
}

// forEachClient calls fn for the Clients of shards, all at once.
func forEachClient(ctx context.Context, shards []*shard.Shard, fn func(context.Context, *Client) error) error {
	if fn == nil {
		return errNilFunc
	}
	return shard.ForEach(shards, func(s *shard.Shard) error { return fn(ctx, clientOf(s)) })
}

func (m *member) Send(ctx context.Context, j command.Job) {
	for _, c := range j.Items() {
		c.Forward()
	}
	chain := m.client.chain.Load()
	if len(chain.hooks) == 0 {
		_ = m.loop.Once(ctx, j) // the errors are on the commands
		return
	}
	hooked := m.hookedBy(chain)
	if j.Kind == command.Single {
		c := j.First()
		c.Err = hooked.process(ctx, cmderOf(c))
	} else {
		sendMany(ctx, hooked.many(j.Kind), j.Many)
	}
	for _, c := range j.Items() {
		c.Return(&m.client.opt.Addr)
	}
}

// sendMany passes a pipeline or a transaction to a node's hooks.
func sendMany(ctx context.Context, hooks ProcessPipelineHook, items []command.Item) {
	cmds := make([]Cmder, len(items))
	for i, c := range items {
		cmds[i] = cmderOf(c)
	}
	err := hooks(ctx, cmds)
	wasHandled := func(c command.Item) bool { return c.Err != nil || !c.WasIntercepted() }
	if err != nil && !slices.ContainsFunc(items, wasHandled) {
		for _, c := range items {
			c.Err = err // a hook refused them all
		}
	}
}

// hookedBy returns the hooks of chain around a single attempt.
func (m *member) hookedBy(chain *hookChain) *memberChain {
	if last := m.hooked.Load(); last != nil && last.of == chain {
		return last
	}
	hooked := &memberChain{steps: stepsInto(m.loop.Once).within(chain.hooks), of: chain}
	m.hooked.Store(hooked)
	return hooked
}

func (m *member) Recall(ctx context.Context, c command.Item) bool {
	isWatched := len(m.client.hooks()) > 0 || m.loop.Limiter != nil
	return !isWatched && m.client.backend.Recall(ctx, c)
}

func (m *member) Via(conn *node.Pinned) attempt.Server {
	return &member{client: m.client, loop: &attempt.Loop{Router: conn, Limiter: m.loop.Limiter}}
}

func (m *member) Backend() node.Backend { return m.client.backend }

func (m *member) RunPrivately(ctx context.Context, j command.Job) error {
	return m.prober().loop.Run(ctx, j)
}

func (m *member) Ping(ctx context.Context) *command.State { return m.prober().Ping(ctx).state() }

func (m *member) ClusterSlots(ctx context.Context) ([]topology.Range, *command.State) {
	cmd := m.prober().ClusterSlots(ctx)
	return rangesOf(cmd.Val()), cmd.state()
}

func (m *member) ClusterNodes(ctx context.Context) (string, *command.State) {
	cmd := m.prober().ClusterNodes(ctx)
	return cmd.Val(), cmd.state()
}

func rangesOf(slots []ClusterSlot) []topology.Range {
	ranges := make([]topology.Range, len(slots))
	for i, slot := range slots {
		ranges[i] = topology.Range{Start: slot.Start, End: slot.End}
		for _, n := range slot.Nodes {
			ranges[i].Nodes = append(ranges[i].Nodes, topology.Endpoint(n))
		}
	}
	return ranges
}

func slotsOf(ranges []topology.Range) []ClusterSlot {
	slots := make([]ClusterSlot, len(ranges))
	for i, r := range ranges {
		slots[i] = ClusterSlot{Start: r.Start, End: r.End}
		for _, n := range r.Nodes {
			slots[i].Nodes = append(slots[i].Nodes, ClusterNode(n))
		}
	}
	return slots
}
