package cmdinfo

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// forever is the timeout from which a call counts as having none. It leaves
// callers room to add to a timeout without overflow.
const forever = 100 * 365 * 24 * time.Hour

// timeoutSpec locates a blocking command's timeout.
type timeoutSpec struct {
	index   int    // from the end of the call if negative
	keyword string // if set, the option that makes the call block and gives the timeout
	unit    time.Duration
}

// Blocks reports whether this call may block, and for how long, rounded up to a
// millisecond. A timeout of 0 means for ever, and stands for an invalid one too.
func (c *Command) Blocks(args []any) (timeout time.Duration, ok bool) {
	if c.Flags&Blocking == 0 {
		return 0, false
	}
	return c.blocks(args)
}

// TimeoutAt returns the position of the timeout in a call that may block, and its
// unit. The position is 0 if the call has no valid timeout.
func (c *Command) TimeoutAt(args []any) (pos int, unit time.Duration) {
	pos, _ = c.timeoutPos(args)
	if pos < 1 || pos >= len(args) {
		return 0, 0
	}
	timeout, err := strconv.ParseFloat(text(args[pos]), 64)
	isValid := err == nil && timeout >= 0
	if !isValid {
		return 0, 0
	}
	return pos, c.timeout.unit
}

// ReadsFromNow reports whether the call waits for entries after the present end of a stream or
// a series, which it does not name. Sent again, it would pass over those added meanwhile.
func (c *Command) ReadsFromNow(args []any) bool {
	_, ids := c.TailedStreams(args)
	if _, blocks := c.Blocks(args); blocks && c.Is(Gathers) {
		ids = args[2:3]
	}
	return slices.ContainsFunc(ids, func(id any) bool { return text(id) == "$" || text(id) == "+" })
}

// TailedStreams returns the parts of args that name the streams of a blocking XREAD, and the ID
// that it reads each from.
func (c *Command) TailedStreams(args []any) (keys, ids []any) {
	if !c.Is(Tails) {
		return nil, nil
	}
	_, blocks := c.timeoutPos(args)
	first := c.options.operand(args, "streams")
	if !blocks || first == 0 {
		return nil, nil
	}
	streams := (len(args) - first) / 2
	return args[first : first+streams], args[first+streams:]
}

func (c *Command) timeoutPos(args []any) (pos int, blocks bool) {
	switch {
	case c.timeout.keyword != "":
		pos = c.options.operand(args, c.timeout.keyword)
		return pos, pos != 0
	case c.timeout.index < 0:
		return len(args) + c.timeout.index, true
	}
	return c.timeout.index, true
}

func (c *Command) blocks(args []any) (time.Duration, bool) {
	pos, blocks := c.timeoutPos(args)
	if !blocks {
		return 0, false
	}
	if pos < 1 || pos >= len(args) {
		return 0, true
	}
	// Rounding to a nanosecond first drops the error of a binary fraction.
	ns := math.Round(number(args[pos]) * float64(c.timeout.unit))
	isFinite := ns > 0 && ns < float64(forever)
	if isFinite {
		return (time.Duration(ns) + time.Millisecond - 1).Truncate(time.Millisecond), true
	}
	return 0, true
}
