package node_test

import (
	"context"
	"io"
	"log/slog"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("the handshake", func() {
	const (
		ok      = "+OK\r\n"
		setInfo = "client setinfo lib-name lib; client setinfo lib-ver 1; "
		noHello = "-ERR unknown command 'hello', with args beginning with: '3' 'auth' 'default' 'sesame'\r\n"
	)
	resp2 := func(cfg *node.Config) { cfg.Protocol = 2 }
	proxy := func(cfg *node.Config) { cfg.MayBeProxy = true }
	received := func(server *fakeserver.Server) string {
		var lines []string
		for _, args := range server.Commands() {
			lines = append(lines, strings.Join(args, " "))
		}
		return strings.Join(lines, "; ")
	}

	DescribeTable("has these steps",
		func(want string, changes ...change) {
			server := scripted(map[string]string{"auth": ok, "select": ok, "readonly": ok, "client": ok})
			value(open(server.Addr(), changes...), "ping")
			Expect(received(server)).To(Equal(want + "ping"))
		},
		Entry("by default", "hello 3; "+setInfo),
		Entry("with a password", "hello 3 auth default sesame; "+setInfo, login("", "sesame")),
		Entry("with a user alone", "hello 3 auth ali ; ", login("ali", ""), proxy),
		Entry("with the default user alone", "hello 3; ", login("default", ""), proxy),
		Entry("in RESP2", "auth sesame; "+setInfo, resp2, login("", "sesame")),
		Entry("in RESP2 with a user", "auth ali sesame; ", resp2, login("ali", "sesame"), proxy),
		Entry("for a proxy", "ping; ", resp2, proxy),
		Entry("with every setting", "hello 3; select 2; readonly; client setname app; "+setInfo+"ping vet; ping hook; ",
			func(cfg *node.Config) {
				cfg.DB = 2
				cfg.SendsReadOnly = true
				cfg.ClientName = "app"
				cfg.Vet.Check = func(line node.Line) error {
					_, err := node.Ask(line, proto.String, "ping", "vet")
					return err
				}
				cfg.OnConnect = func(_ context.Context, conn *node.Pinned) error { return send(conn, "ping hook").Err }
			}),
	)

	It("goes on if HELLO and CLIENT SETINFO are refused", func() {
		server := scripted(map[string]string{"hello": noHello, "auth": ok, "client": "-ERR no\r\n"})
		value(open(server.Addr(), login("", "sesame")), "ping")
		Expect(received(server)).To(Equal("hello 3 auth default sesame; auth sesame; " + setInfo + "ping"))
	})

	DescribeTable("fails with the cause, and no password in the error or the log",
		func(hello, auth, want string) {
			server := scripted(map[string]string{"hello": hello, "auth": auth})
			logged := gbytes.NewBuffer()
			logging := func(cfg *node.Config) { cfg.Log = eventlog.New(slog.New(slog.NewTextHandler(logged, nil))) }
			q := send(open(server.Addr(), login("", "sesame"), proxy, logging), "ping")
			Expect(q).To(And(haveFate(command.Unsent), failWith(ContainSubstring(want))))
			Expect(q.Err.Error()).NotTo(ContainSubstring("sesame"))
			Expect(string(logged.Contents())).To(And(ContainSubstring("cannot connect"), Not(ContainSubstring("sesame"))))
		},
		Entry("a wrong password", noHello, "-WRONGPASS invalid username-password pair\r\n", "WRONGPASS"),
		Entry("an echo of AUTH", noHello, "-ERR unknown command 'auth', with args beginning with: 'sesame'\r\n", "unknown command 'auth'"),
		Entry("a server's own words", noHello, "-ERR sesame is not it\r\n", "ERR (redacted) is not it"),
		Entry("a full server", "-ERR max number of clients reached\r\n", ok, "max number of clients"),
		Entry("a hang-up on HELLO", "", ok, "hung up on HELLO (if it is a proxy, set Protocol 2"),
		Entry("a hang-up on AUTH", noHello, "", "hung up on the handshake"),
	)

	It("explains a user name without a password", func() {
		server := scripted(map[string]string{"auth": "-WRONGPASS invalid username-password pair\r\n"})
		err := send(open(server.Addr(), resp2, login("ali", "")), "ping").Err
		Expect(err).To(MatchError(ContainSubstring("a user name and no password")))
		Expect(fault.IsAuth(err)).To(BeTrue())
	})

	DescribeTable("ends for good on what another attempt would not cure",
		func(want any, apply change) {
			n := open(scripted(nil).Addr(), apply)
			Expect(send(n, "ping")).To(And(haveFate(command.Unsent), beFinal(), failWith(want)))
			Expect(n.Stats().Pool.Total).To(BeZero())
		},
		Entry("invalid options", io.ErrNoProgress, func(cfg *node.Config) { cfg.Invalid = io.ErrNoProgress }),
		Entry("no credentials", io.ErrNoProgress, func(cfg *node.Config) {
			cfg.Credentials = func(context.Context) (string, string, error) { return "", "", io.ErrNoProgress }
		}),
		Entry("an error of OnConnect", io.ErrNoProgress, func(cfg *node.Config) {
			cfg.OnConnect = func(context.Context, *node.Pinned) error { return io.ErrNoProgress }
		}),
		Entry("a panic", ContainSubstring("out of cheese"), func(cfg *node.Config) {
			cfg.OnConnect = func(context.Context, *node.Pinned) error { panic("out of cheese") }
		}),
	)

	It("does not pass off a lost write of OnConnect as the caller's", func() {
		n := open(scripted(map[string]string{"incr": ""}).Addr(), func(cfg *node.Config) {
			cfg.OnConnect = func(_ context.Context, conn *node.Pinned) error {
				j := command.One(send(conn, "incr connections").Item())
				return j.Conclude()
			}
		})
		Expect(send(n, "del k")).To(And(failWith(io.EOF), Not(failWith(fault.ErrOutcomeUnknown)), Not(beFinal())))
	})
})
