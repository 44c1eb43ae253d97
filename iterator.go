package redis

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/redwing-go/redis/internal/proto"
)

// ScanCmd is a command that replies with a page of elements and the cursor of
// the next page, which is 0 after the last.
type ScanCmd struct {
	baseCmd
	page   []string
	cursor uint64

	process cmdable
	server  scanOrigin // the process that gave the page
	given   []any      // args before any hook, so that no page's key is rewritten twice
}

// NewScanCmd returns a command whose Iterator gets further pages from process.
func NewScanCmd(_ context.Context, process cmdable, args ...any) *ScanCmd {
	return &ScanCmd{baseCmd: baseCmd{args: args}, process: process, given: slices.Clone(args)}
}

// NewScanCmdResult returns a ScanCmd that has this result, for tests.
func NewScanCmdResult(keys []string, cursor uint64, err error) *ScanCmd {
	return &ScanCmd{baseCmd: baseCmd{err: err}, page: keys, cursor: cursor}
}

// scanArgs appends the options that all scans share.
func scanArgs(match string, count int64, head ...any) []any {
	return appendIf(appendIf(head, match != "", "match", match), count > 0, "count", count)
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

func (c *ScanCmd) nextCursor() uint64  { return c.cursor }
func (c *ScanCmd) origin() *scanOrigin { return &c.server }

// Val returns the page and the next cursor.
func (c *ScanCmd) Val() (keys []string, cursor uint64) { return c.page, c.cursor }

// Result returns the page, the next cursor and the error.
func (c *ScanCmd) Result() (keys []string, cursor uint64, err error) { return c.page, c.cursor, c.err }

// SetVal sets the page and the next cursor.
func (c *ScanCmd) SetVal(page []string, cursor uint64) { c.page, c.cursor = page, cursor }

// String shows the command and its page.
func (c *ScanCmd) String() string { return c.format(c.page) }

// Iterator returns an iterator over this page and all that follow. It reuses
// the command for each of them.
func (c *ScanCmd) Iterator() *ScanIterator { return &ScanIterator{cmd: c} }

var errNoNextPage = errors.New("redis: cannot get the next page of a scan that did not run directly on a client")

// advance replaces the page with the next one.
func (c *ScanCmd) advance(ctx context.Context) {
	pos, cursor := c.cursorPos(), c.cursor
	// A pipeline only queues the command, and so leaves this error in place.
	c.page, c.cursor, c.err = nil, 0, errNoNextPage
	if c.process == nil || pos >= len(c.given) {
		return
	}
	c.args = slices.Clone(c.given)
	c.args[pos] = cursor
	if err := c.process(ctx, c); err != nil {
		c.err = err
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
	for it.cmd.err == nil {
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
	if it.cmd.err != nil || it.seen == 0 || it.seen > len(it.cmd.page) {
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
func (it *ScanIterator) Err() error { return it.cmd.err }
