package command_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "command")
}

type (
	reply = proto.RedisError
	query = command.Query[any]
)

const (
	loading  = reply("LOADING Redis is loading the dataset in memory")
	readOnly = reply("READONLY You can't write against a read only replica.")
	moved    = reply("MOVED 1 b:1")
	aborted  = reply("EXECABORT Transaction discarded because of previous errors.")
)

const addr, otherAddr = "a:1", "b:1"

func at(addr string) *pool.Remote { return &pool.Remote{Addr: addr} }

// prepared returns the command whose arguments are the words of line.
func prepared(line string) *query {
	q := command.NewQuery(proto.Any, command.Strings(strings.Fields(line))...)
	q.Prepare()
	return q
}

// unsent returns a command whose attempt on addr failed before it was sent.
func unsent(line string, err error) *query {
	q := prepared(line)
	q.Tried(at(addr), 0)
	q.Fail(err)
	return q
}

// answered returns a command that addr has answered with err.
func answered(line string, err error) *query {
	q := unsent(line, err)
	q.Answer()
	return q
}

// lost returns a command that was sent to addr and got no reply.
func lost(line string, err error) *query {
	q := unsent(line, nil)
	q.Lose(err)
	if q.IsWrite() {
		q.Doubt()
	}
	return q
}

func jobOf(kind command.Kind, queries ...*query) *command.Job {
	var items []command.Item
	for _, q := range queries {
		items = append(items, q.Item())
	}
	template := command.Job{Kind: kind}
	j := template.With(items)
	return &j
}
