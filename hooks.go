package redis

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/drain"
	"github.com/redwing-go/redis/internal/node"
)

// Hook wraps what a client does. Each method is given the next step and returns
// the one to run in its place; returning next, or nil, leaves it alone. The hook
// that was added first is outermost.
type Hook interface {
	// DialHook wraps the opening of a network connection.
	DialHook(next DialHook) DialHook
	// ProcessHook wraps a single command, with all its attempts.
	ProcessHook(next ProcessHook) ProcessHook
	// ProcessPipelineHook wraps a pipeline, or a transaction from MULTI to EXEC.
	ProcessPipelineHook(next ProcessPipelineHook) ProcessPipelineHook
}

type (
	// DialHook opens a network connection.
	DialHook func(ctx context.Context, network, addr string) (net.Conn, error)
	// ProcessHook runs a command. What it returns becomes the command's error.
	ProcessHook func(ctx context.Context, cmd Cmder) error
	// ProcessPipelineHook runs the commands of a pipeline or a transaction.
	ProcessPipelineHook func(ctx context.Context, cmds []Cmder) error
)

// steps are the four things that hooks wrap. dial is nil for a client that does
// not dial itself.
type steps struct {
	dial       DialHook
	process    ProcessHook
	pipeline   ProcessPipelineHook
	txPipeline ProcessPipelineHook
}

// A hookChain is immutable, so calls use it without a lock.
type hookChain struct {
	steps  // with the hooks around them
	bare   steps
	hooks  []Hook
	memory node.Memory // nil unless calls may be answered from it

	// A node of a Ring or a cluster is sent their jobs for a single attempt each. These
	// steps are zero for any other client.
	forwarded, bareForwarded steps
}

type hooksMixin struct {
	addMu sync.Mutex // serializes changes of chain
	chain atomic.Pointer[hookChain]
	calls *drain.Gate // may be nil
}

// within returns s with hooks around it, the first outermost.
func (s steps) within(hooks []Hook) steps {
	for _, h := range slices.Backward(hooks) {
		if s.dial != nil {
			s.dial = orElse(h.DialHook(s.dial), s.dial)
		}
		s.process = orElse(h.ProcessHook(s.process), s.process)
		s.pipeline = orElse(h.ProcessPipelineHook(s.pipeline), s.pipeline)
		s.txPipeline = orElse(h.ProcessPipelineHook(s.txPipeline), s.txPipeline)
	}
	return s
}

// many returns the step of a pipeline or a transaction.
func (s steps) many(kind command.Kind) ProcessPipelineHook {
	if kind == command.Transaction {
		return s.txPipeline
	}
	return s.pipeline
}

// with returns the chain with other hooks.
func (c hookChain) with(hooks []Hook) *hookChain {
	c.hooks = hooks
	inner := c.bare
	if c.memory != nil && len(hooks) > 0 { // without hooks, Process looks there itself
		inner = inner.recalling(c.memory)
	}
	c.steps = inner.within(hooks)
	if isNode := c.bareForwarded.process != nil; isNode {
		c.forwarded = c.bareForwarded.within(hooks)
	}
	return &c
}

// forwardTo makes the client a node, whose hooks pass what it is sent to bare.
func (m *hooksMixin) forwardTo(bare steps) {
	m.addMu.Lock()
	defer m.addMu.Unlock()
	chain := *m.chain.Load()
	chain.bareForwarded = bare
	chain.forwarded = bare.within(chain.hooks)
	m.chain.Store(&chain)
}

func orElse[F DialHook | ProcessHook | ProcessPipelineHook](wrapped, next F) F {
	if wrapped == nil {
		return next
	}
	return wrapped
}

func (m *hooksMixin) hooks() []Hook { return m.chain.Load().hooks }

// AddHook adds h inside the hooks that are already there. It is safe while calls
// run; those that have started do not see h.
func (m *hooksMixin) AddHook(h Hook) {
	if h == nil {
		return
	}
	m.addMu.Lock()
	defer m.addMu.Unlock()
	old := m.chain.Load()
	m.chain.Store(old.with(append(slices.Clip(old.hooks), h)))
}

var errNilCmd = errors.New("redis: the command is nil")

// Process runs cmd through the hooks, and returns its error.
func (m *hooksMixin) Process(ctx context.Context, cmd Cmder) error {
	if cmd == nil {
		return errNilCmd
	}
	c := cmd.state()
	c.Begin()
	cmd.dropValue()
	chain := m.chain.Load()
	// A hit that no hook has to see is over at once, and is spared the cost of being counted.
	mayRecall := chain.memory != nil && len(chain.hooks) == 0 && !m.calls.IsDraining()
	if mayRecall && chain.memory.Recall(ctx, itemOf(cmd)) {
		return c.Err
	}
	if !m.calls.Enter() {
		c.Err = ErrClosed
		return c.Err
	}
	defer m.calls.Leave()
	c.Err = chain.process(ctx, cmd)
	return c.Err
}

// processMany runs a pipeline or a transaction through the hooks.
func (m *hooksMixin) processMany(ctx context.Context, kind command.Kind, cmds []Cmder) error {
	for _, cmd := range cmds {
		cmd.state().Begin()
		cmd.dropValue()
	}
	err := m.asOneCall(func() error { return m.chain.Load().many(kind)(ctx, cmds) })
	if err != nil && !slices.ContainsFunc(cmds, wasHandled) {
		for _, cmd := range cmds {
			cmd.SetErr(err) // a hook or Drain refused them all
		}
	}
	return err
}

// asOneCall runs fn as a call that Drain waits for, or refuses it.
func (m *hooksMixin) asOneCall(fn func() error) error {
	if !m.calls.Enter() {
		return ErrClosed
	}
	defer m.calls.Leave()
	return fn()
}

func wasHandled(cmd Cmder) bool { return cmd.Err() != nil || cmd.state().Fate() != command.Unsent }
