package cmdinfo

import (
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// maxName is more than the length of any name in the table.
const maxName = 40

// entry is a command with its subcommands, if it has any.
type entry struct {
	command *Command
	subs    index
}

// index finds entries by one lower-case word.
type index map[string]entry

var (
	unknown  = &Command{Flags: Unknown}
	commands = buildIndex()
	byNumber = listByNumber()
)

func buildIndex() index {
	top := make(index, len(table))
	for i := range table {
		c := &table[i]
		c.Number = uint16(i + 1)
		c.KeyedHead = string(proto.AppendString(proto.AppendArrayLen(nil, 2), c.Name))
		name, sub, isSub := strings.Cut(c.Name, " ")
		e := top[name]
		if isSub {
			if e.subs == nil {
				e.subs = index{}
			}
			e.subs[sub] = entry{command: c}
		} else {
			e.command = c
		}
		top[name] = e
	}
	return top
}

func listByNumber() (all [len(table) + 1]*Command) {
	all[0] = unknown
	for i := range table {
		all[i+1] = &table[i]
	}
	return all
}

// find ignores ASCII letter case, as the server does.
func (x index) find(word string) entry {
	if e, ok := x[word]; ok {
		return e
	}
	if len(word) <= maxName {
		var buf [maxName]byte
		for i := range len(word) {
			buf[i] = lower(word[i])
		}
		if e, ok := x[string(buf[:len(word)])]; ok {
			return e
		}
	}
	return entry{command: unknown}
}

// Lookup returns the command that args calls, in any letter case. A command or
// subcommand that is not in the table gives one with no Name and the Unknown flag.
func Lookup(args []any) *Command {
	if len(args) == 0 {
		return unknown
	}
	e := commands.find(text(args[0]))
	if e.subs != nil && len(args) > 1 {
		e = e.subs.find(text(args[1]))
	}
	return e.command
}

// Numbered returns the command with that Number. It has no branch, since each call asks it a
// dozen times.
func Numbered(number uint16) *Command { return byNumber[number] }

// Named is Lookup for a name such as "get" or "client setname".
func Named(name string) *Command {
	name, sub, isSub := strings.Cut(strings.TrimSpace(name), " ")
	e := commands.find(name)
	if isSub {
		e = e.subs.find(strings.TrimSpace(sub))
	}
	return e.command
}
