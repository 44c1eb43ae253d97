package shard

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/recent"
)

// The cursor of a SCAN over several masters is, from the top: a zero bit, a digest
// of the topology, the index of a master, and that master's own cursor. So any
// client of the same nodes can go on with it.
//
// A master's cursor may not fit. The client then keeps all that, and gives out a
// ticket for it: a random number with ticketBit set.
const (
	cursorBits = 42
	masterBits = 10
	digestBits = 11

	ticketBit = 1 << 63
)

var (
	errScanMoved  = errors.New("redis: the keys were divided differently when this scan began: start again from cursor 0")
	errScanTicket = errors.New("redis: this scan's cursor is from another client, or too old: start again from cursor 0")
)

type scanCursor struct{ digest, master, cursor uint64 }

// scanTickets holds the cursors that are too wide to give out.
type scanTickets struct{ recent.Map[uint64, scanCursor] }

func lowBits(n uint64, bits int) uint64 { return n & (1<<bits - 1) }

func (t *scanTickets) pack(c scanCursor) uint64 {
	if c.cursor < 1<<cursorBits {
		return (c.digest<<masterBits|c.master)<<cursorBits | c.cursor
	}
	ticket := rand.Uint64() | ticketBit
	t.Put(ticket, c)
	return ticket
}

func (t *scanTickets) unpack(n uint64) (c scanCursor, ok bool) {
	if n&ticketBit != 0 {
		return t.Get(n)
	}
	return scanCursor{
		digest: n >> (cursorBits + masterBits),
		master: lowBits(n>>cursorBits, masterBits),
		cursor: lowBits(n, cursorBits),
	}, true
}

// isFor reports whether the cursor was made for this division of the keys.
func (c *scanCursor) isFor(masters []*Shard, digest uint64) bool {
	return c.digest == lowBits(digest, digestBits) && c.master < uint64(len(masters))
}

// parseCursor takes what a server does, which includes a sign and spaces before the number.
func parseCursor(text string) (uint64, error) {
	text = strings.TrimSpace(text)
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil {
		return uint64(signed), nil
	}
	return strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 64)
}

// scan makes the piece that asks one master for its next page.
func (f *Fanout) scan(ctx context.Context, c command.Item) (*spread, error) {
	given, err := parseCursor(c.Arg(1))
	if err != nil {
		return nil, nil //nolint:nilerr // any node says what is wrong with it
	}
	at, ok := f.tickets.unpack(given)
	if !ok {
		return nil, fault.Final(errScanTicket)
	}
	begins := given == 0
	masters, digest, err := f.keys.Reach(ctx, c.Facts(), begins)
	if err == nil && !begins && !at.isFor(masters, digest) {
		masters, digest, err = f.keys.Reach(ctx, c.Facts(), true) // the cursor may be the newer
	}
	switch {
	case err != nil:
		return nil, err
	case len(masters) > 1<<masterBits:
		return nil, fault.Final(fmt.Errorf("redis: a scan covers at most %d masters, and there are %d: scan each", 1<<masterBits, len(masters)))
	case begins:
		at.digest = lowBits(digest, digestBits)
	case !at.isFor(masters, digest):
		return nil, fault.Final(errScanMoved)
	}
	args := slices.Clone(c.PeekArgs())
	args[1] = at.cursor
	p := NewPiece(args, masters[at.master])
	if page, ok := c.Page(); ok {
		p.origin = page.Origin
	}
	merge := func([]*Piece) ([]byte, error) { return f.turnPage(ctx, p, at, len(masters)) }
	return &spread{pieces: []*Piece{p}, merge: merge}, nil
}

// turnPage returns the reply to p, which asked for the page at, with the cursor of
// the whole scan in place of its master's.
func (f *Fanout) turnPage(ctx context.Context, p *Piece, at scanCursor, masters int) ([]byte, error) {
	cursor, elements, err := splitPage(p.Val)
	if err != nil {
		return nil, err
	}
	at.cursor = cursor
	if cursor == 0 {
		at.master++
	}
	var next uint64
	if at.master < uint64(masters) {
		next = f.tickets.pack(at)
	} else if err := f.checkUnmoved(ctx, p, at); err != nil {
		return nil, err
	}
	return encodeArray([][]byte{proto.AppendString(nil, strconv.FormatUint(next, 10)), elements}), nil
}

// checkUnmoved ends a scan. Keys that moved to a master which was done have been missed.
func (f *Fanout) checkUnmoved(ctx context.Context, last *Piece, at scanCursor) error {
	_, digest, err := f.keys.Reach(ctx, last.Facts(), true)
	if err == nil && lowBits(digest, digestBits) != at.digest {
		return errScanMoved
	}
	return err
}

// splitPage returns the cursor in a scan's reply, and its elements as they came.
func splitPage(reply []byte) (cursor uint64, elements []byte, err error) {
	err = command.DecodeStored(reply, func(r *proto.Reader) error {
		return proto.Tuple(r, 2, proto.Into(&cursor, proto.Uint), proto.Into(&elements, proto.Raw))
	})
	return cursor, elements, err
}

// Page lets the node check who gave a scan its cursor.
func (p *Piece) Page() command.Page {
	if p.origin == nil {
		p.origin = new(command.Origin)
	}
	next, _, _ := splitPage(p.Val) // turnPage reports a bad reply
	return command.Page{Next: next, Origin: p.origin}
}
