package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/monitor"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
)

// MonitorStatus is there for programs that name it. Nothing takes or returns one.
type MonitorStatus int

// MonitorCmd is a feed of the commands that a server runs. Its methods are safe
// for concurrent use.
type MonitorCmd struct {
	baseCmd
	status string // the reply to MONITOR

	feed *monitor.Feed // nil if it can have none
}

// Monitor opens a connection of its own, on which the server reports each command
// that it runs. After Start, ch gets "OK" and then a line for each. Stop, the end
// of ctx and the client's Close each end that and close the connection, but not
// ch. Lines that ch has no room for pile up in the server's memory.
func (c cmdable) Monitor(ctx context.Context, ch chan string) *MonitorCmd {
	args := appendIf([]any{"monitor"}, ch == nil, invalid("Monitor: the channel is nil"))
	m := &MonitorCmd{baseCmd: withArgs(args), feed: monitor.New(ctx)}
	defer m.feed.Abandon() // if it failed, or a hook answered or panicked
	if c(ctx, m) == nil {
		m.feed.Open(m.status, ch)
	}
	return m
}

// Monitor fails, and with it the pipeline: the replies to MONITOR have no end.
func (p *Pipeline) Monitor(ctx context.Context, _ chan string) *MonitorCmd {
	m := &MonitorCmd{baseCmd: withArgs([]any{"monitor", codec.Invalid{Err: node.ErrNoHandOver}})}
	m.SetErr(node.ErrNoHandOver)
	return run(ctx, p.cmdable, m)
}

// Start begins to deliver lines, from the moment of the call of Monitor.
func (m *MonitorCmd) Start() {
	if m.feed != nil {
		m.feed.Start()
	}
}

// Stop ends the feed for good. Once it returns, nothing more is sent on the
// channel, which may thus be closed.
func (m *MonitorCmd) Stop() {
	if m.feed != nil {
		m.feed.Stop()
	}
}

// Err returns why the feed did not begin, or why it ended if that was not Stop.
func (m *MonitorCmd) Err() error {
	if m.s.Err != nil || m.feed == nil {
		return m.s.Err
	}
	return m.feed.Err()
}

// String shows the command, and the error with which it failed to begin.
func (m *MonitorCmd) String() string { return format(&m.s, nil) }

func (m *MonitorCmd) readReply(r *proto.Reader) (err error) {
	m.status, err = proto.String(r)
	return err
}

func (m *MonitorCmd) dropValue() { m.status = "" }

// heir returns nil for a command that is given to Process again: nobody would read its feed.
func (m *MonitorCmd) heir() command.Heir {
	if m.feed == nil || !m.feed.IsOpening() {
		return nil
	}
	return m.feed
}
