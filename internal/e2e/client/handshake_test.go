package client_test

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("the handshake", func() {
	It("selects DB, and names the connection and the library", func() {
		client := Connect(redis.Options{Addr: server.Addr(), DB: 5, ClientName: "billing", IdentitySuffix: "my app"})
		info := Must(client.ClientInfo(ctx)).Val()
		Expect(info).To(And(HaveField("DB", 5), HaveField("Name", "billing")))
		if server.AtLeast("7.2") {
			Expect(info).To(And(HaveField("LibName", HavePrefix("redwing(my-app,")), HaveField("LibVer", redis.Version())))
		}
	})

	DescribeTable("sends only what is asked for",
		func(opt redis.Options, want ...string) {
			fake := fakeserver.Start(GinkgoT(), nil)
			opt.Addr = fake.Addr()
			Must(Connect(onServer(opt)).Ping(ctx))
			var names []string
			for _, args := range fake.Commands() {
				names = append(names, args[0])
			}
			Expect(names).To(Equal(want))
		},
		Entry("by default", redis.Options{}, "hello", "client", "client", "ping"),
		Entry("in protocol 2", redis.Options{Protocol: 2}, "client", "client", "ping"),
		Entry("with DisableIdentity", redis.Options{DisableIdentity: true}, "hello", "ping"),
		Entry("with its old spelling", redis.Options{Protocol: 2, DisableIndentity: true}, "ping", "ping"),
	)

	It("reports a database or a name that the server refuses", func() {
		Expect(Connect(redis.Options{Addr: server.Addr(), DB: 99}).Ping(ctx).Err()).To(MatchError(ContainSubstring("DB index")))
		Expect(Connect(redis.Options{Addr: server.Addr(), ClientName: "a b"}).Ping(ctx).Err()).To(MatchError(ContainSubstring("spaces")))
	})

	for name, args := range map[string][]string{
		"takes HELLO":              nil,
		"refuses HELLO and CLIENT": {"--rename-command", "HELLO", "", "--rename-command", "CLIENT", ""},
	} {
		Describe("with a server that "+name, Ordered, func() {
			var addr string
			BeforeAll(func() {
				addr = redistest.Start(GinkgoT(), redistest.WithPassword("hunter2"), redistest.WithArgs(args...)).Addr()
				admin := Connect(redis.Options{Addr: addr, Password: "hunter2"})
				for _, user := range []string{"ann", "bob"} {
					Must(admin.ACLSetUser(ctx, user, "on", ">"+user+"-secret", "+@all", "~*"))
				}
			})

			bob := func() (string, string) { return "bob", "bob-secret" }
			ann := func(context.Context) (string, string, error) { return "ann", "ann-secret", nil }
			DescribeTable("authenticates",
				func(opt redis.Options, user string) {
					opt.Addr = addr
					for _, opt.Protocol = range []int{2, 3} {
						client := Connect(onServer(opt))
						Expect(client.Do(ctx, "acl", "whoami").Text()).To(Equal(user))
						Must(client.RPush(ctx, "k", "v"))
						Expect(client.BLPop(Within(time.Minute), 0, "k").Result()).To(Equal([]string{"k", "v"}))
					}
				},
				Entry("by password", redis.Options{Password: "hunter2"}, "default"),
				Entry("as a user", redis.Options{Username: "ann", Password: "ann-secret"}, "ann"),
				Entry("by provider", redis.Options{Password: "hunter2", CredentialsProvider: bob}, "bob"),
				Entry("by the context provider first", redis.Options{CredentialsProvider: bob, CredentialsProviderContext: ann}, "ann"),
			)

			It("reports wrong or missing credentials without showing them", func() {
				out := NewLog()
				err := Connect(redis.Options{Addr: addr, Password: "hunter3", Logger: out.Logger}).Ping(ctx).Err()
				Expect(err).To(Satisfy(redis.IsAuthError))
				Expect(err.Error() + out.String()).To(And(ContainSubstring("cannot connect"), Not(ContainSubstring("hunter3"))))
				Expect(Connect(redis.Options{Addr: addr}).Ping(ctx).Err()).To(Satisfy(redis.IsAuthError))
			})
		})
	}

	It("hides the password that a server without AUTH quotes", func() {
		bare := redistest.Start(GinkgoT(), redistest.WithArgs("--rename-command", "HELLO", "", "--rename-command", "AUTH", ""))
		Expect(Connect(redis.Options{Addr: bare.Addr(), Password: "hunter2"}).Ping(ctx).Err()).
			To(MatchError(And(ContainSubstring("unknown command"), Not(ContainSubstring("hunter2")))))
		auth := Connect(redis.Options{Addr: bare.Addr()}).Conn().Auth(ctx, "hunter2")
		Expect(auth.String()).To(And(ContainSubstring("unknown command"), Not(ContainSubstring("hunter2"))))
	})

	It("asks the provider for each connection, with the caller's values, and returns its error", func() {
		type key struct{}
		var asked Journal[any]
		client := Connect(redis.Options{Addr: server.Addr(), CredentialsProviderContext: func(ctx context.Context) (string, string, error) {
			asked.Add(ctx.Value(key{}))
			return "", "", errBoom
		}})
		for i := range 2 {
			Expect(client.Ping(context.WithValue(ctx, key{}, i)).Err()).To(Equal(errBoom))
		}
		Expect(asked.All()).To(Equal([]any{0, 1}))
	})

	It("keeps the state that OnConnect sets, once for each connection", func() {
		var calls atomic.Int32
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 1, OnConnect: func(ctx context.Context, cn *redis.Conn) error {
			calls.Add(1)
			return cn.ClientSetName(ctx, "prepared").Err()
		}})
		Together(4, func(int) { Expect(client.ClientGetName(ctx).Result()).To(Equal("prepared")) })
		Expect(calls.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("fails the call if the user's code fails",
		func(opt redis.Options, why string) {
			client := Connect(onServer(opt))
			Expect(client.Ping(ctx).Err()).To(MatchError(ContainSubstring(why)))
			Expect(client.PoolStats().TotalConns).To(BeZero())
		},
		Entry("in OnConnect", redis.Options{OnConnect: func(context.Context, *redis.Conn) error { return errBoom }}, "boom"),
		Entry("by a panic", redis.Options{OnConnect: func(context.Context, *redis.Conn) error { panic("boom") }}, "boom"),
		Entry("with no connection", redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) { return nil, nil }}, "Dialer"),
	)
})
