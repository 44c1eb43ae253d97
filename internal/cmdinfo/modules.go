package cmdinfo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/codec"
)

// This file reads the arguments of the modules' commands.

// maxIncrement is the most that TOPK.INCRBY takes.
const maxIncrement = 100_000

// Check returns why a call of a command that Truncates would get half a reply, or nil.
//
// TOPK.INCRBY announces a result for each pair, and stops at the first bad increment. The replies
// to the next commands on the connection would then pass for the rest of its own.
func (c *Command) Check(args []any) error {
	if hasPairs := len(args)%2 == 0; !hasPairs || !c.Is(Truncates) {
		return nil
	}
	for pos := 3; pos < len(args)-1; pos += 2 {
		given := text(args[pos])
		n, _ := strconv.Atoi(given)
		if isPlain := strconv.Itoa(n) == given; !isPlain || n < 0 || n > maxIncrement {
			err := fmt.Errorf("redis: an increment of TOPK.INCRBY must be an integer from 0 to %d, not %.40q", maxIncrement, given)
			return codec.ArgumentError{Err: err}
		}
	}
	return nil
}

// OpensCursor reports whether the call may ask for a cursor. A value that is spelled like
// the option counts too.
func (c *Command) OpensCursor(args []any) bool {
	return c.Is(MakesCursor) && find(args, 2, "withcursor") < len(args)
}

// TiedNames returns what the call ties to its index: an alias, or the prefixes of the keys that a
// new index covers. That is the empty one if it names none.
func (c *Command) TiedNames(args []any) []string {
	switch c.Name {
	case "ft.create":
		return prefixesIn(args[:find(args, 2, "schema")])
	case "ft.aliasadd", "ft.aliasupdate":
		if len(args) > 1 {
			return []string{text(args[1])}
		}
	}
	return nil
}

func prefixesIn(options []any) (prefixes []string) {
	for count := find(options, 2, "prefix") + 1; count < len(options); count = find(options, count, "prefix") + 1 {
		listed := keySpec{index: count, counted: true, step: 1}
		first, end := listed.span(nil, options)
		for pos := first; pos < end; pos++ {
			prefixes = append(prefixes, text(options[pos]))
		}
	}
	if prefixes == nil {
		return []string{""}
	}
	return prefixes
}

// GroupedFilters returns the filters of a call that is ByLabels, if it makes groups of the series.
func (c *Command) GroupedFilters(args []any) (filters []any, isGrouped bool) {
	first := find(args, 1, "filter") + 1
	end := find(args, first, "groupby")
	if !c.Is(ByLabels) || end == len(args) {
		return nil, false
	}
	return args[first:end], true
}

// find returns the first position of a keyword, from a position on, or else len(args).
func find(args []any, from int, keyword string) int {
	from = min(from, len(args))
	i := slices.IndexFunc(args[from:], func(arg any) bool { return strings.EqualFold(text(arg), keyword) })
	if i < 0 {
		return len(args)
	}
	return from + i
}
