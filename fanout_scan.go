package redis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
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
type scanTickets struct{ recent[uint64, scanCursor] }

func lowBits(n uint64, bits int) uint64 { return n & (1<<bits - 1) }

func (t *scanTickets) pack(c scanCursor) uint64 {
	if c.cursor < 1<<cursorBits {
		return (c.digest<<masterBits|c.master)<<cursorBits | c.cursor
	}
	ticket := rand.Uint64() | ticketBit
	t.put(ticket, c)
	return ticket
}

func (t *scanTickets) unpack(n uint64) (c scanCursor, ok bool) {
	if n&ticketBit != 0 {
		return t.get(n)
	}
	return scanCursor{n >> (cursorBits + masterBits), lowBits(n>>cursorBits, masterBits), lowBits(n, cursorBits)}, true
}

// isFor reports whether the cursor was made for this division of the keys.
func (c *scanCursor) isFor(masters []*shard, digest uint64) bool {
	return c.digest == lowBits(digest, digestBits) && c.master < uint64(len(masters))
}

// scan makes the piece that asks one master for its next page.
func (f fanout) scan(ctx context.Context, cmd Cmder) (*spread, error) {
	c := cmd.base()
	given, err := strconv.ParseUint(c.stringArg(1), 10, 64)
	if err != nil {
		return nil, nil //nolint:nilerr // any node says what is wrong with it
	}
	at, ok := f.tickets.unpack(given)
	if !ok {
		return nil, errScanTicket
	}
	masters, digest, err := f.keys.reach(ctx, c.facts, given == 0)
	if err == nil && given != 0 && !at.isFor(masters, digest) {
		masters, digest, err = f.keys.reach(ctx, c.facts, true) // the cursor may be the newer
	}
	switch {
	case err != nil:
		return nil, err
	case len(masters) > 1<<masterBits:
		return nil, fmt.Errorf("redis: a scan covers at most %d masters, and there are %d: scan each", 1<<masterBits, len(masters))
	case given == 0:
		at.digest = lowBits(digest, digestBits)
	case !at.isFor(masters, digest):
		return nil, errScanMoved
	}
	args := slices.Clone(c.args)
	args[1] = at.cursor
	p := newPiece(args, masters[at.master])
	if whole, ok := cmd.(scanner); ok {
		p.scanOrigin = whole.origin()
	}
	merge := func([]*piece) ([]byte, error) { return f.turnPage(ctx, p, at, len(masters)) }
	return &spread{pieces: []*piece{p}, merge: merge}, nil
}

// turnPage returns the reply to p, which asked for the page at, with the cursor of
// the whole scan in place of its master's.
func (f fanout) turnPage(ctx context.Context, p *piece, at scanCursor, masters int) ([]byte, error) {
	cursor, page, err := splitPage(p.val)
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
	} else if err := f.checkUnmoved(ctx, p.facts, at); err != nil {
		return nil, err
	}
	return encodeArray([][]byte{proto.AppendString(nil, strconv.FormatUint(next, 10)), page}), nil
}

// checkUnmoved ends a scan. Keys that moved to a master which was done have been missed.
func (f fanout) checkUnmoved(ctx context.Context, facts *cmdinfo.Command, at scanCursor) error {
	_, digest, err := f.keys.reach(ctx, facts, true)
	if err == nil && lowBits(digest, digestBits) != at.digest {
		return errScanMoved
	}
	return err
}

// splitPage returns the cursor in a scan's reply, and its elements as they came.
func splitPage(reply []byte) (cursor uint64, page []byte, err error) {
	_, err = proto.Decode(reply, func(r *proto.Reader) (struct{}, error) {
		return struct{}{}, proto.Tuple(r, 2, proto.Into(&cursor, proto.Uint), proto.Into(&page, proto.Raw))
	})
	return cursor, page, err
}

func (p *piece) nextCursor() uint64 {
	cursor, _, _ := splitPage(p.val) // turnPage reports a bad reply
	return cursor
}

func (p *piece) origin() *scanOrigin {
	if p.scanOrigin == nil {
		p.scanOrigin = new(scanOrigin)
	}
	return p.scanOrigin
}
