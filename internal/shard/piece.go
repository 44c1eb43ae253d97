package shard

import (
	"errors"
	"maps"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

var errWaitBypassed = errors.New("redis: WAIT cannot vouch for a write that was redirected to a node it did not ask")

// A Piece is the part of a command that one node or slot gets. Its value is its reply,
// undecoded, so that any type of command can decode the merged replies.
type Piece struct {
	command.Query[[]byte]
	To    *Shard // nil if its key decides
	Era   int    // see Home
	Alone bool   // it is of a single command, not of a pipeline

	origin *command.Origin // of a scan's last page
}

// NewPiece returns the command args, for a node that may be nil.
func NewPiece(args []any, to *Shard) *Piece {
	p := &Piece{To: to}
	p.SetArgs(args)
	p.Lookup()
	p.Decode = readUndecoded
	return p
}

// readUndecoded returns a reply as it came, but an error reply as an error.
func readUndecoded(r *proto.Reader) ([]byte, error) {
	if kind, _ := r.Peek(); kind.IsError() {
		_, err := proto.Any(r)
		return nil, err
	}
	return proto.Raw(r)
}

// Item returns p as the engine passes it around.
func (p *Piece) Item() command.Item { return command.Own(&p.State, p) }

// PieceOf returns nil for a command that is not a piece.
func PieceOf(c command.Item) *Piece {
	p, _ := c.Owner.(*Piece)
	return p
}

// BoundTo returns the node that c must go to, if it is a piece that has one.
func BoundTo(c command.Item) *Shard {
	if p := PieceOf(c); p != nil {
		return p.To
	}
	return nil
}

// A spread is a command with the pieces that are sent in its place.
type spread struct {
	whole  command.Item
	pieces []*Piece
	merge  merger
}

// finish gives the command its result.
func (s *spread) finish() {
	states := make([]*command.State, len(s.pieces))
	for i, p := range s.pieces {
		states[i] = &p.State
	}
	s.whole.Gather(states)
	if err := s.failure(); err != nil {
		s.whole.Err = err
		return
	}
	reply, err := s.merge(s.pieces)
	if err != nil {
		s.whole.Err = fault.Bare(err)
		return
	}
	s.whole.AnswerWith(reply)
	for _, p := range s.pieces {
		if fault.IsNotReplicated(p.Err) {
			s.whole.FallShort(p.Err)
			return
		}
	}
}

// failure returns the error that the pieces add up to.
func (s *spread) failure() error {
	var err error
	anySucceeded := false
	for _, p := range s.pieces {
		if fault.HasValue(p.Err) {
			anySucceeded = true
		} else {
			err = fault.Graver(err, p.Err)
		}
	}
	switch {
	case anySucceeded && s.whole.Facts().Merge == cmdinfo.OneSucceeded:
		return nil
	case anySucceeded && s.whole.IsWrite():
		return fault.PartlyApplied(err)
	}
	return err
}

// checkCoverage fails each WAIT that follows a write on a server which it did not ask.
// Its servers are chosen beforehand, and a redirect may lead to another.
func checkCoverage(spreads []*spread, sent []command.Item) {
	waits := map[*Piece]*spread{} // by first piece
	for _, s := range spreads {
		if s.whole.Is(cmdinfo.Vouches) && s.whole.Err == nil {
			waits[s.pieces[0]] = s
		}
	}
	if len(waits) == 0 {
		return
	}
	written := map[string]bool{}
	for _, c := range sent {
		followsRedirects := len(c.Keys()) > 0
		if followsRedirects && c.HasWritten() && c.Addr() != "" {
			written[c.Addr()] = true
		}
		if wait := waits[PieceOf(c)]; wait != nil && !wait.hasAsked(written) {
			wait.whole.Err = errWaitBypassed
		}
	}
}

// hasAsked reports whether each of addrs has answered one of the pieces.
func (s *spread) hasAsked(addrs map[string]bool) bool {
	unasked := maps.Clone(addrs)
	for _, p := range s.pieces {
		delete(unasked, p.Addr())
	}
	return len(unasked) == 0
}
