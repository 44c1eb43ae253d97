package redis

import (
	"context"
	"errors"
	"slices"

	"github.com/redwing-go/redis/internal/command"
)

// Pipeliner queues commands and sends them in one round trip. A command has its
// result once Exec has returned. It is not safe for concurrent use.
type Pipeliner interface {
	StatefulCmdable

	// Len returns the number of queued commands.
	Len() int
	// Do queues any command.
	Do(ctx context.Context, args ...any) *Cmd
	// Process queues cmd.
	Process(ctx context.Context, cmd Cmder) error
	// BatchProcess queues cmds.
	BatchProcess(ctx context.Context, cmds ...Cmder) error
	// Discard empties the queue.
	Discard()
	// Exec sends the queued commands and returns them.
	Exec(ctx context.Context) ([]Cmder, error)
	// Cmds returns the queued commands.
	Cmds() []Cmder
}

// Pipeline implements Pipeliner. Get one from a client's Pipeline or TxPipeline.
type Pipeline struct {
	cmdable
	statefulCmdable

	client *hooksMixin
	kind   command.Kind
	cmds   []Cmder
	gets   []StringCmd // allocated together for Get, and not used yet
}

var (
	_ Pipeliner = (*Pipeline)(nil)

	errNilFunc  = errors.New("redis: the function is nil")
	errNoClient = errors.New("redis: the pipeline belongs to no client")
)

func newPipeline(client *hooksMixin, kind command.Kind) *Pipeline {
	p := &Pipeline{client: client, kind: kind}
	p.cmdable = p.Process
	p.statefulCmdable = statefulCmdable(p.cmdable)
	return p
}

// Len returns the number of queued commands.
func (p *Pipeline) Len() int { return len(p.cmds) }

// Cmds returns the queued commands.
func (p *Pipeline) Cmds() []Cmder { return p.cmds }

// Discard empties the queue.
func (p *Pipeline) Discard() { p.cmds = nil }

// Process queues cmd.
func (p *Pipeline) Process(ctx context.Context, cmd Cmder) error {
	if cmd == nil {
		return errNilCmd
	}
	cmd.state().Queue(command.TermsOf(ctx))
	p.cmds = append(p.cmds, cmd)
	return nil
}

// maxBlock bounds the commands that are allocated together, and so what keeping one
// of them pins.
const maxBlock = 32

// Get queues a read of the value of key.
func (p *Pipeline) Get(_ context.Context, key string) *StringCmd {
	if len(p.gets) == 0 {
		p.gets = make([]StringCmd, min(len(p.cmds)+1, maxBlock))
	}
	cmd := &p.gets[0]
	p.gets = p.gets[1:]
	cmd.s.SetKeyed(getFacts, key)
	p.cmds = append(p.cmds, cmd)
	return cmd
}

// BatchProcess queues cmds.
func (p *Pipeline) BatchProcess(ctx context.Context, cmds ...Cmder) error {
	if slices.Contains(cmds, nil) {
		return errNilCmd
	}
	for _, cmd := range cmds {
		cmd.state().Queue(command.TermsOf(ctx))
	}
	p.cmds = append(p.cmds, cmds...)
	return nil
}

// Exec sends the queued commands and returns them, leaving the pipeline empty.
// The error is why a transaction did not run, else that of the first write whose
// outcome is unknown, else that of the first command that failed, else Nil if one
// of them missed.
func (p *Pipeline) Exec(ctx context.Context) ([]Cmder, error) {
	cmds := p.cmds
	if len(cmds) == 0 {
		return nil, nil
	}
	if p.client == nil {
		return nil, errNoClient
	}
	p.cmds = nil
	sent := cmds
	if p.kind == command.Transaction {
		sent = slices.Concat([]Cmder{NewStatusCmd(ctx, "multi")}, cmds, []Cmder{NewSliceCmd(ctx, "exec")})
	}
	return cmds, p.client.processMany(ctx, p.kind, sent)
}

// Pipelined has fn queue commands, and then calls Exec. If fn fails, it sends
// nothing.
func (p *Pipeline) Pipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error) {
	if fn == nil {
		return nil, errNilFunc
	}
	if err := fn(p); err != nil {
		return nil, err
	}
	return p.Exec(ctx)
}

// TxPipelined is Pipelined: a pipeline stays the kind that it was made as.
func (p *Pipeline) TxPipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error) {
	return p.Pipelined(ctx, fn)
}

// Pipeline returns p.
func (p *Pipeline) Pipeline() Pipeliner { return p }

// TxPipeline returns p.
func (p *Pipeline) TxPipeline() Pipeliner { return p }
