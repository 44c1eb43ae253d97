package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
)

// The bridge files are where the public types meet the engine, which knows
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
	ShowsShapes: showsShapes,
}

func showsShapes(owner any) bool {
	switch cmd := owner.(type) {
	case *Cmd, *RawCmd, *RawWriteToCmd, *SliceCmd, *JSONCmd, *JSONSliceCmd,
		*MapStringInterfaceCmd, *MapStringInterfaceSliceCmd, *MapStringSliceInterfaceCmd, *MapMapStringInterfaceCmd,
		interface{ RawVal() any }:
		return true
	case *engineCmd:
		return cmd.item.Replies.ShowsShapes(cmd.item.Owner)
	}
	return false
}

// wholeCalls returns the steps within a client's hooks, which hand their commands to loop. The
// terms of a context are read here, so that a hook can set them.
func wholeCalls(loop *attempt.Loop) steps {
	s := pipelinesInto(func(ctx context.Context, j command.Job) error {
		if terms := command.TermsOf(ctx); terms != nil || j.HasTerms() {
			defer j.Impose(terms)()
		}
		return loop.Run(ctx, j)
	})
	s.process = func(ctx context.Context, cmd Cmder) error {
		c := itemOf(cmd)
		c.SetTerms(command.TermsOf(ctx))
		return loop.Run(ctx, command.One(c))
	}
	return s
}

// recalling returns s, except that a single command is first looked for in memory.
func (s steps) recalling(memory node.Memory) steps {
	process := s.process
	s.process = func(ctx context.Context, cmd Cmder) error {
		if item := itemOf(cmd); memory.Recall(ctx, item) {
			return item.Err
		}
		return process(ctx, cmd)
	}
	return s
}

// pipelinesInto returns the steps that hand pipelines and transactions to run.
func pipelinesInto(run func(context.Context, command.Job) error) steps {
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
	return steps{pipeline: many(command.Pipeline), txPipeline: many(command.Transaction)}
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
func (c *engineCmd) Err() error              { return c.item.Err }
func (c *engineCmd) state() *command.State   { return c.item.State }
func (c *engineCmd) dropValue()              { c.item.Drop() }
func (c *engineCmd) scanPage() command.Page  { return c.item.Replies.Page(c.item.Owner) }

func (c *engineCmd) SetErr(err error) {
	c.item.Err = err
	c.item.Supply()
}

func (c *engineCmd) readReply(r *proto.Reader) error { return c.item.Replies.Read(c.item.Owner, r) }
