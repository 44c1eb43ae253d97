package fakemember

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// ErrUnreachable stands for a dial that has failed.
var ErrUnreachable = errors.New("fakemember: connection refused")

// A Script says what becomes of a command, given as its words with spaces between, on the
// server at addr. It may block, and is called from any goroutine.
type Script func(addr, line string) Outcome

// An Outcome is the end of one attempt at a command.
type Outcome struct {
	fate  command.Fate
	reply string
	err   error
}

// Reply is a reply in the protocol's encoding.
func Reply(raw string) Outcome { return Outcome{fate: command.Answered, reply: raw} }

// OK is the reply OK.
func OK() Outcome { return Reply("+OK\r\n") }

// Refuse is an error reply.
func Refuse(text string) Outcome { return Reply("-" + text + "\r\n") }

// Lose is err in place of the reply to a command that was sent.
func Lose(err error) Outcome { return Outcome{fate: command.Lost, err: err} }

// Fail is a failure to send.
func Fail(err error) Outcome { return Outcome{fate: command.Unsent, err: err} }

// Befall makes o the outcome of an attempt at c on the server at addr.
func (o Outcome) Befall(c command.Item, addr string) {
	c.Tried(&pool.Remote{Addr: addr}, 0)
	switch o.fate {
	case command.Answered:
		c.Answer()
		_ = command.DecodeStored([]byte(o.reply), func(r *proto.Reader) error { // the error is on c
			c.Receive(r)
			return nil
		})
	case command.Lost:
		c.Lose(o.err)
		if c.IsWrite() {
			c.Doubt()
		}
	default:
		c.Fail(o.err)
	}
}

// Array encodes an array of values that are encoded already.
func Array(elements ...string) string {
	return fmt.Sprintf("*%d\r\n%s", len(elements), strings.Join(elements, ""))
}

// Bulks encodes an array of strings.
func Bulks(texts ...string) string { return string(proto.AppendCommand(nil, texts...)) }

// Int encodes an integer.
func Int(n int) string { return fmt.Sprintf(":%d\r\n", n) }

// Cmd returns the command whose words are in line.
func Cmd(line string) command.Item {
	q := command.NewQuery(proto.Any, command.Strings(strings.Fields(line))...)
	q.Lookup()
	return q.Item()
}

// Val returns the value of a command that Cmd has made.
func Val(c command.Item) any { return c.Owner.(*command.Query[any]).Val }

// One returns the job of a single command.
func One(line string) command.Job { return command.One(Cmd(line)) }

// Pipeline returns the job of a pipeline.
func Pipeline(lines ...string) command.Job {
	items := make([]command.Item, len(lines))
	for i, line := range lines {
		items[i] = Cmd(line)
	}
	return command.Pipelined(items)
}

// Tx returns the job of a transaction, to which it adds MULTI and EXEC.
func Tx(lines ...string) command.Job {
	j := Pipeline(append(append([]string{"multi"}, lines...), "exec")...)
	j.Kind = command.Transaction
	return j
}

// Lines returns a job's commands, each as its words with spaces between.
func Lines(j command.Job) (lines []string) {
	for _, c := range j.Items() {
		lines = append(lines, lineOf(c))
	}
	return lines
}
