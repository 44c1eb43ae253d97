package node_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var ctx = context.Background()

func TestNode(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "node")
}

type (
	reply  = proto.RedisError
	query  = command.Query[any]
	change = func(*node.Config)
)

// patience is a timeout that no spec means to reach.
const patience = 20 * time.Second

// configOf returns the settings of a node of one connection, with changes made.
func configOf(addr string, changes ...change) node.Config {
	cfg := node.Config{
		Network:        "tcp",
		Addr:           addr,
		Dial:           new(net.Dialer).DialContext,
		DialTimeout:    patience,
		Protocol:       3,
		Library:        "lib",
		Version:        "1",
		Timeouts:       node.Timeouts{Read: patience, Write: patience},
		ReadBufferSize: 4096,
		BatchBytes:     4096,
		Pool:           pool.Config{Size: 1, MaxDials: 1, Timeout: patience},
		Membership:     node.Membership{Log: eventlog.New(slog.New(slog.DiscardHandler)), Cursors: new(node.CursorBook)},
	}
	login("", "")(&cfg)
	for _, apply := range changes {
		apply(&cfg)
	}
	return cfg
}

func login(user, password string) change {
	return func(cfg *node.Config) {
		cfg.Credentials = func(context.Context) (string, string, error) { return user, password, nil }
	}
}

// open returns a node that is closed when the spec ends.
func open(addr string, changes ...change) *node.Node {
	n := node.New(configOf(addr, changes...))
	DeferCleanup(func() { n.Close(pool.ErrClosed) })
	return n
}

// scripted starts a server that gives these replies by command name. It hangs up in place of an empty one.
func scripted(replies map[string]string) *fakeserver.Server {
	return fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
		raw, ok := replies[args[0]]
		if ok && raw == "" {
			c.Close()
		}
		c.Write(raw)
		return ok
	})
}

// A sender is a node or a pinned connection.
type sender interface {
	Send(context.Context, command.Job)
}

// sendAs makes one attempt at a job, whose commands are the words of each line.
func sendAs(kind command.Kind, to sender, lines ...string) (queries []*query) {
	var items []command.Item
	for _, line := range lines {
		q := command.NewQuery(proto.Any, command.Strings(strings.Fields(line))...)
		q.Prepare()
		queries = append(queries, q)
		items = append(items, q.Item())
	}
	template := command.Job{Kind: kind}
	to.Send(ctx, template.With(items))
	return queries
}

func send(to sender, line string) *query { return sendAs(command.Single, to, line)[0] }

// transact sends lines between MULTI and EXEC, and returns those two as well.
func transact(to sender, lines ...string) []*query {
	lines = append([]string{"multi"}, lines...)
	return sendAs(command.Transaction, to, append(lines, "exec")...)
}

// value returns the reply to a command that must succeed.
func value(to sender, line string) any {
	GinkgoHelper()
	q := send(to, line)
	Expect(q.Err).To(Succeed())
	return q.Val
}

func haveFate(fate command.Fate) OmegaMatcher { return HaveField("Fate()", fate) }

func failWith(err any) OmegaMatcher { return HaveField("Err", MatchError(err)) }

func beFinal() OmegaMatcher { return HaveField("IsFinal()", true) }

func beInDoubt() OmegaMatcher { return HaveField("MayHaveRun()", true) }
