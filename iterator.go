package redis

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

// ScanCmd is a command that replies with a page of elements and the cursor of
// the next page, which is 0 after the last.
type ScanCmd struct {
	baseCmd
	page   []string
	cursor uint64

	process cmdable
	server  command.Origin // the process that gave the page
	given   []any          // args before any hook, so that no page's key is rewritten twice
}

// NewScanCmd returns a command whose Iterator gets further pages from process.
func NewScanCmd(_ context.Context, process cmdable, args ...any) *ScanCmd {
	return &ScanCmd{baseCmd: withArgs(args), process: process, given: slices.Clone(args)}
}

// NewScanCmdResult returns a ScanCmd that has this result, for tests.
func NewScanCmdResult(keys []string, cursor uint64, err error) *ScanCmd {
	return &ScanCmd{baseCmd: withErr(err), page: keys, cursor: cursor}
}

// scanArgs appends the options that all scans share.
func scanArgs(match string, count int64, head ...any) []any {
	args := appendOption(head, "match", match)
	return appendIf(args, count > 0, "count", count)
}

func (c *ScanCmd) readReply(r *proto.Reader) error {
	c.SetVal(nil, 0)
	err := proto.Tuple(r, 2, proto.Into(&c.cursor, proto.Uint), proto.Into(&c.page, readStrings))
	if err != nil {
		c.SetVal(nil, 0)
	}
	return err
}

func (c *ScanCmd) dropValue() { c.SetVal(nil, 0) }

func (c *ScanCmd) scanPage() command.Page { return command.Page{Next: c.cursor, Origin: &c.server} }

// Val returns the page and the next cursor.
func (c *ScanCmd) Val() (keys []string, cursor uint64) { return c.page, c.cursor }

// Result returns the page, the next cursor and the error.
func (c *ScanCmd) Result() (keys []string, cursor uint64, err error) {
	return c.page, c.cursor, c.s.Err
}

// SetVal sets the page and the next cursor.
func (c *ScanCmd) SetVal(page []string, cursor uint64) {
	c.page = page
	c.cursor = cursor
	c.s.Supply()
}

// String shows the command and its page.
func (c *ScanCmd) String() string { return format(&c.s, c.page) }

// Iterator returns an iterator over this page and all that follow. It reuses
// the command for each of them.
func (c *ScanCmd) Iterator() *ScanIterator { return &ScanIterator{cmd: c} }

var errNoNextPage = errors.New("redis: cannot get the next page of a scan that did not run directly on a client")

// advance replaces the page with the next one.
func (c *ScanCmd) advance(ctx context.Context) {
	c.s.Lookup()
	pos := c.s.CursorPos()
	cursor := c.cursor
	c.SetVal(nil, 0)
	// A pipeline only queues the command, and so leaves this error in place.
	c.s.Err = errNoNextPage
	if c.process == nil || pos >= len(c.given) {
		return
	}
	args := slices.Clone(c.given)
	args[pos] = cursor
	c.s.SetArgs(args)
	if err := c.process(ctx, c); err != nil {
		c.s.Err = err
	}
}

// ScanIterator goes through the elements of a scan, page by page. As with SCAN
// itself, an element may come more than once. If another server takes over midway,
// it ends with an error. It is not safe for concurrent use.
type ScanIterator struct {
	cmd  *ScanCmd
	seen int // elements of the current page
}

// Next moves to the next element, and reports whether there is one. Check Err
// once it returns false.
func (it *ScanIterator) Next(ctx context.Context) bool {
	for it.cmd.s.Err == nil {
		if it.seen < len(it.cmd.page) {
			it.seen++
			return true
		}
		if it.cmd.cursor == 0 {
			break
		}
		it.seen = 0
		it.cmd.advance(ctx)
	}
	return false
}

// Val returns the element that Next moved to.
func (it *ScanIterator) Val() string {
	if it.cmd.s.Err != nil || it.seen == 0 || it.seen > len(it.cmd.page) {
		return ""
	}
	return it.cmd.page[it.seen-1]
}

// Vals returns the remaining elements, for a range loop. Check Err after it.
func (it *ScanIterator) Vals(ctx context.Context) iter.Seq[string] {
	return func(yield func(string) bool) {
		for it.Next(ctx) {
			if !yield(it.Val()) {
				return
			}
		}
	}
}

// Err returns the error that ended the iteration, if any.
func (it *ScanIterator) Err() error { return it.cmd.s.Err }

const (
	// rangePage is how many elements the iterators ask for in a round trip.
	rangePage = 256
	// lastStreamID is the ID after which no range can start.
	lastStreamID = "18446744073709551615-18446744073709551615"
)

var (
	errNilClient     = errors.New("redis: the client is nil")
	errRangePipeline = errors.New("redis: an iterator needs a client, not a pipeline")
)

// ScanKeys iterates over the keys that match a glob pattern, or over all if it is
// empty. On a Ring or Cluster it covers every master.
//
// It gets a page at a time, as the loop goes on. An error ends the loop, and
// comes with a zero element. As with SCAN, a key may come more than once, and
// one that is added or deleted meanwhile may not come at all.
func ScanKeys(ctx context.Context, c Cmdable, match string) iter.Seq2[string, error] {
	return scanned(ctx, c, func() *ScanCmd { return c.Scan(ctx, 0, match, rangePage) })
}

// ScanSet is ScanKeys for the members of a set.
func ScanSet(ctx context.Context, c Cmdable, key, match string) iter.Seq2[string, error] {
	return scanned(ctx, c, func() *ScanCmd { return c.SScan(ctx, key, 0, match, rangePage) })
}

// ScanHash is ScanKeys for the fields of a hash, with their values.
func ScanHash(ctx context.Context, c Cmdable, key, match string) iter.Seq2[KeyValue, error] {
	elements := scanned(ctx, c, func() *ScanCmd { return c.HScan(ctx, key, 0, match, rangePage) })
	return paired(elements, func(field, value string) (KeyValue, error) { return KeyValue{field, value}, nil })
}

// ScanSortedSet is ScanKeys for the members of a sorted set, with their scores.
// They come in no particular order.
func ScanSortedSet(ctx context.Context, c Cmdable, key, match string) iter.Seq2[Z, error] {
	elements := scanned(ctx, c, func() *ScanCmd { return c.ZScan(ctx, key, 0, match, rangePage) })
	return paired(elements, func(member, score string) (Z, error) {
		n, err := parseFloat64(score)
		if err != nil {
			return Z{}, fmt.Errorf("redis: the score %.40q of member %.40q is not a number", score, member)
		}
		return Z{Score: n, Member: member}, nil
	})
}

// ScanStream iterates, in order, over the entries of a stream from start to stop,
// which are IDs as for XRange: "-" and "+" take all. Pages and errors are as in
// ScanKeys, but no entry comes twice.
func ScanStream(ctx context.Context, c Cmdable, key, start, stop string) iter.Seq2[XMessage, error] {
	return sequence(c, func(yield func(XMessage) bool) error {
		from := start
		for {
			page, err := c.XRangeN(ctx, key, from, stop, rangePage).Result()
			if err != nil {
				return err
			}
			for _, entry := range page {
				if !yield(entry) || entry.ID == lastStreamID {
					return nil
				}
				from = "(" + entry.ID // the bracket excludes it
			}
			if len(page) < rangePage {
				return nil
			}
		}
	})
}

// sequence returns the elements that walk yields, and then its error, if any.
func sequence[T any](c Cmdable, walk func(yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var err error
		switch c.(type) {
		case nil:
			err = errNilClient
		case Pipeliner:
			err = errRangePipeline
		default:
			err = walk(func(v T) bool { return yield(v, nil) })
		}
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

func scanned(ctx context.Context, c Cmdable, firstPage func() *ScanCmd) iter.Seq2[string, error] {
	return sequence(c, func(yield func(string) bool) error {
		it := firstPage().Iterator()
		for it.Next(ctx) {
			if !yield(it.Val()) {
				return nil
			}
		}
		return it.Err()
	})
}

// paired joins each two elements into one.
func paired[T any](elements iter.Seq2[string, error], join func(name, value string) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		name := ""
		named := false // name waits for its value
		for element, err := range elements {
			if err != nil {
				yield(zero, err)
				return
			}
			if !named {
				name = element
				named = true
				continue
			}
			named = false
			pair, err := join(name, element)
			wantsMore := yield(pair, err)
			if !wantsMore || err != nil {
				return
			}
		}
		if named {
			yield(zero, fmt.Errorf("redis: the scan gave no value for %.40q", name))
		}
	}
}
