package command

import "github.com/redwing-go/redis/internal/proto"

// A Query is a command that the engine makes for itself, with its value.
type Query[T any] struct {
	State
	Val    T
	Decode proto.Decoder[T]
}

// NewQuery returns the command args, whose reply decode reads.
func NewQuery[T any](decode proto.Decoder[T], args ...any) *Query[T] {
	q := &Query[T]{Decode: decode}
	q.SetArgs(args)
	return q
}

// Item returns q as the engine passes it around.
func (q *Query[T]) Item() Item { return Own(&q.State, q) }

func (q *Query[T]) read(r *proto.Reader) (err error) {
	q.Val, err = q.Decode(r)
	if err != nil {
		q.drop()
	}
	return err
}

func (q *Query[T]) drop() {
	var zero T
	q.Val = zero
}

// An Owner is a *Query, or a type that embeds one. If it keeps the page of a scan, it
// also has a method Page() Page.
type Owner interface {
	read(*proto.Reader) error
	drop()
}

// Own returns the Item of one of the engine's own commands.
func Own(state *State, owner Owner) Item {
	return Item{State: state, Owner: owner, Replies: &ownReplies}
}

var ownReplies = Replies{
	Read:   func(owner any, r *proto.Reader) error { return owner.(Owner).read(r) },
	Stored: func(owner any, reply []byte) error { return DecodeStored(reply, owner.(Owner).read) },
	Drop:   func(owner any) { owner.(Owner).drop() },
	Heir:   func(any) Heir { return nil },

	ShowsShapes: func(any) bool { return false },
	Page: func(owner any) Page {
		if scan, ok := owner.(interface{ Page() Page }); ok {
			return scan.Page()
		}
		return Page{}
	},
}

// Strings returns head followed by tail, as arguments.
func Strings(tail []string, head ...any) []any {
	args := append(make([]any, 0, len(head)+len(tail)), head...)
	for _, arg := range tail {
		args = append(args, arg)
	}
	return args
}
