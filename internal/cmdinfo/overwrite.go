package cmdinfo

import (
	"slices"
	"strings"
)

// expiries are the options of SET that have nothing to do with the key's old value.
var expiries = []string{"ex", "px", "exat", "pxat"}

// Overwrites reports whether the call leaves its keys the same, whatever they held.
func (c *Command) Overwrites(args []any) bool {
	hasOptions := c.Name == "set" && len(args) > 3
	if !hasOptions {
		return c.Is(Replaces)
	}
	return len(args) == 5 && slices.Contains(expiries, strings.ToLower(text(args[3])))
}
