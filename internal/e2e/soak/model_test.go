package soak_test

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/anishathalye/porcupine"
)

// A verb is a command on an account's counter or list.
type verb string

const (
	incr   verb = "INCR"
	incrBy verb = "INCRBY"
	get    verb = "GET"
	rPush  verb = "RPUSH"
	lPop   verb = "LPOP"
	lRange verb = "LRANGE"
)

func (v verb) isWrite() bool { return v != get && v != lRange }

// A step is one command and its reply.
type step struct {
	verb  verb
	arg   int64  // the amount of INCRBY, or the value of RPUSH
	reply string // empty for a null, and with spaces between the values of a list
}

func (s step) String() string {
	if s.verb == incrBy || s.verb == rPush {
		return fmt.Sprintf("%s %d = %q", s.verb, s.arg, s.reply)
	}
	return fmt.Sprintf("%s = %q", s.verb, s.reply)
}

// contents are what an account holds.
type contents struct {
	counter string // empty before the first write
	list    string // with spaces between the values
}

// apply does to c what a server would, and returns the reply.
func (c *contents) apply(s step) (reply string) {
	switch s.verb {
	case incr:
		return c.add(1)
	case incrBy:
		return c.add(s.arg)
	case get:
		return c.counter
	case rPush:
		c.list = strings.TrimSpace(c.list + " " + strconv.FormatInt(s.arg, 10))
		return strconv.Itoa(strings.Count(c.list, " ") + 1)
	case lPop:
		reply, c.list, _ = strings.Cut(c.list, " ")
		return reply
	default:
		return c.list
	}
}

func (c *contents) add(amount int64) string {
	count, _ := strconv.ParseInt(c.counter, 10, 64) // a missing counter is 0
	c.counter = strconv.FormatInt(count+amount, 10)
	return c.counter
}

// accountModel is an account on a server that never fails. An operation's input is the steps that
// it takes atomically.
var accountModel = porcupine.Model{
	Init: func() any { return contents{} },
	Step: func(state, input, _ any) (bool, any) {
		held := state.(contents)
		for _, s := range input.([]step) {
			if held.apply(s) != s.reply {
				return false, state
			}
		}
		return true, held
	},
}
