package faults_test

import (
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("sending again", func() {
	It("is not done for a script that has published before it met READONLY", func() {
		_, replica := replicated()
		client := Connect(redis.Options{Addr: replica.Addr()})
		sub := client.Subscribe(ctx, "events")
		Expect(sub.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
		script := redis.NewScript(`redis.call('PUBLISH', 'events', ARGV[1]) return redis.call('SET', KEYS[1], 1)`)
		for _, payload := range []string{"by source", "by hash"} {
			Expect(script.Run(ctx, client, []string{"k"}, payload).Err()).To(Satisfy(redis.IsReadOnlyError))
		}
		Must(client.Publish(ctx, "events", "end"))
		for _, payload := range []string{"by source", "by hash", "end"} {
			Expect(sub.ReceiveMessage(ctx)).To(HaveField("Payload", payload))
		}
	})

	It("is done for one that only writes, so that it follows a name to the new master", func() {
		if !server.AtLeast("7") {
			Skip("Redis 6 does not say that a script was refused")
		}
		master, replica := replicated()
		script := redis.NewScript(`return redis.call('INCR', KEYS[1])`)
		proxy.Retarget(replica.Addr())
		client := Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		Must(script.Load(ctx, client))
		proxy.Retarget(master.Addr())
		Expect(script.Run(ctx, client, []string{"n"}).Result()).To(BeEquivalentTo(1))
	})

	DescribeTable("is done for a cut XRead only if it is known where that started", func(id, acl string, result OmegaMatcher) {
		opt := ordinaryUser()
		Must(admin.ACLSetUser(ctx, opt.Username, acl))
		client := Ready(Connect(viaProxy(opt)))
		read := Async(func() error { return client.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", id}}).Err() })
		awaitBlocked(1)
		proxy.Freeze()
		Must(admin.XAdd(ctx, &redis.XAddArgs{Stream: "s", Values: []any{"a", 1}}))
		proxy.CutAll()
		proxy.Thaw()
		Expect(Await(read)).To(result)
	},
		Entry("from an ID", "0", "-xrevrange", BeNil()),
		Entry("from an end that the client could look up", "$", "+xrevrange", BeNil()),
		Entry("from one that it could not", "$", "-xrevrange", And(HaveOccurred(), Not(beUnknown()))),
	)
})

var _ = Describe("an error that stands for several commands", func() {
	It("shows a write in doubt behind a read that timed out, and behind an error reply", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReadTimeout: 100 * time.Millisecond, MaxRetries: -1}))
		proxy.Freeze()
		pipe := client.Pipeline()
		pipe.Get(ctx, "stock")
		pipe.Decr(ctx, "stock")
		err := ExecErr(pipe.Exec(ctx))
		Expect(err).To(beUnknown())
		Expect(err.(net.Error).Timeout()).To(BeTrue()) //nolint:errorlint // programs assert it

		client, _ = scripted(redis.Options{}, "decr", func(c *fakeserver.Conn, _ []string) { c.Close() })
		pipe = client.Pipeline()
		pipe.Do(ctx, "nosuch")
		pipe.Decr(ctx, "stock")
		Expect(ExecErr(pipe.Exec(ctx))).To(beUnknown())
	})
})

var _ = Describe("a scan", func() {
	var client *redis.Client
	var next *redistest.Server
	BeforeEach(func() {
		client = Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		next = redistest.Start(GinkgoT())
		for _, c := range []*redis.Client{admin, Connect(redis.Options{Addr: next.Addr()})} {
			Must(c.Eval(ctx, `for i = 1, 1000 do redis.call('SET', 'k' .. i, 1) redis.call('SADD', 'set', 'm' .. i) end return 1`, nil))
		}
	})

	It("goes on after a cut", func() {
		it, seen := client.SScan(ctx, "set", 0, "", 10).Iterator(), map[string]bool{}
		proxy.CutAll()
		for member := range it.Vals(ctx) {
			seen[member] = true
		}
		Expect(it.Err()).To(Succeed())
		Expect(seen).To(HaveLen(1000))
	})

	It("goes on over connections that know more and less of their server", func() {
		quiet := Ready(Connect(redis.Options{Addr: proxy.Addr(), DisableIdentity: true}))
		Expect(quiet.BLPop(ctx, time.Millisecond, "none").Err()).To(MatchError(redis.Nil)) // which asks for the run ID
		it := quiet.SScan(ctx, "set", 0, "", 10).Iterator()
		_, cursor := Must(quiet.Scan(ctx, 0, "", 10)).Val()
		proxy.CutAll()
		for it.Next(ctx) {
			Expect(it.Val()).To(HavePrefix("m"))
		}
		Expect(it.Err()).To(Succeed())
		Must(quiet.Scan(ctx, cursor, "", 10))
	})

	It("fails when another process answers at the address, by iterator or by cursor", func() {
		it := client.SScan(ctx, "set", 0, "", 10).Iterator()
		_, cursor := Must(client.Scan(ctx, 0, "", 10)).Val()
		proxy.Retarget(next.Addr())
		proxy.CutAll()
		for it.Next(ctx) {
			Expect(it.Val()).To(HavePrefix("m"))
		}
		Expect(it.Err()).To(MatchError(ContainSubstring("start again from cursor 0")))
		Expect(client.Scan(ctx, cursor, "", 10).Err()).To(MatchError(ContainSubstring("start again from cursor 0")))

		_, cursor = Must(client.Scan(ctx, 0, "", 10)).Val()
		Must(client.Scan(ctx, cursor, "", 10))
	})
})
