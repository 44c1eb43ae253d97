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

// replicated starts a master with a replica that is up to date, behind proxy.
func replicated() (master, replica *redistest.Server) {
	GinkgoHelper()
	master = redistest.Start(GinkgoT(), redistest.WithArgs("--repl-diskless-sync-delay", "0"))
	host, port, _ := net.SplitHostPort(master.Addr())
	replica = redistest.Start(GinkgoT(), redistest.WithArgs("--replicaof", host, port))
	direct := Connect(redis.Options{Addr: master.Addr()})
	Must(direct.Set(ctx, "first", 1, 0))
	Eventually(func() int64 { return direct.Wait(ctx, 1, 100*time.Millisecond).Val() }).Should(BeEquivalentTo(1))
	proxy.Retarget(master.Addr())
	return master, replica
}

var _ = Describe("Wait", func() {
	const brief, long = 200 * time.Millisecond, 20 * time.Second
	var master, replica *redistest.Server
	var client *redis.Client
	BeforeEach(func() {
		master, replica = replicated()
		client = Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		Expect(replica.Pause()).To(Succeed())
	})

	It("covers a write on another connection, and leaves no key behind", func() {
		conn := client.Conn()
		DeferCleanup(conn.Close)
		Must(conn.Set(ctx, "k", "v", 0))
		Expect(client.Wait(ctx, 1, brief).Result()).To(BeZero())
		tx := client.TxPipeline()
		inTx := tx.Do(ctx, "wait", 1, 1)
		Expect(ExecErr(tx.Exec(ctx))).To(Succeed())
		Expect(inTx.Int()).To(BeZero())

		Expect(replica.Resume()).To(Succeed())
		Expect(client.Wait(ctx, 1, long).Result()).To(BeEquivalentTo(1))
		Expect(client.Keys(ctx, "*").Result()).To(ConsistOf("first", "k"))
	})

	Context("on a Conn that has lost its connection", func() {
		var conn *redis.Conn
		reconnect := func() {
			proxy.CutAll()
			Eventually(func() error { return conn.Ping(ctx).Err() }).Should(Succeed())
		}
		orphaned := MatchError(ContainSubstring("connection that was lost"))
		BeforeEach(func() {
			conn = client.Conn()
			DeferCleanup(conn.Close)
			Must(conn.Set(ctx, "k", "v", 0))
		})

		It("fails until there is a write on the new one", func() {
			reconnect()
			Expect(conn.Wait(ctx, 0, brief).Err()).To(orphaned)
			Expect(conn.Wait(ctx, 0, brief).Err()).To(orphaned)
			Must(conn.Publish(ctx, "news", "no write"))
			Expect(conn.Incr(ctx, "k").Err()).To(HaveOccurred())
			Expect(conn.Wait(ctx, 0, brief).Err()).To(orphaned)
			Must(conn.Set(ctx, "k", "again", 0))
			Expect(conn.Wait(ctx, 1, brief).Result()).To(BeZero())
		})

		It("fails for an earlier write that it has not answered for", func() {
			reconnect()
			Must(conn.Set(ctx, "later", "v", 0))
			Expect(conn.Wait(ctx, 0, brief).Err()).To(orphaned)
		})

		It("fails for an earlier write that too few replicas had", func() {
			Expect(conn.Wait(ctx, 1, brief).Result()).To(BeZero())
			reconnect()
			Must(conn.Set(ctx, "later", "v", 0))
			Expect(conn.Wait(ctx, 0, brief).Err()).To(orphaned)
		})

		It("goes on if it has answered for the earlier writes", func() {
			Must(conn.Wait(ctx, 0, brief))
			reconnect()
			pipe := conn.Pipeline()
			pipe.Set(ctx, "later", "v", 0)
			wait := pipe.Do(ctx, "wait", 1, 100)
			Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
			Expect(wait.Int()).To(BeZero())
		})
	})

	It("fails if it is cut, and what was to follow it is not sent", func() {
		pipe := client.Pipeline()
		pipe.Set(ctx, "k", "old", 0)
		wait := pipe.Do(ctx, "wait", 1, 0)
		behind := pipe.Set(ctx, "k", "new", 0)
		done := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
		Eventually(blockedOn(Connect(redis.Options{Addr: master.Addr()}))).Should(Equal(1))
		proxy.CutAll()
		Expect(Await(done)).To(HaveOccurred())
		Expect(wait.Err()).To(HaveOccurred())
		Expect(behind.Err()).To(And(HaveOccurred(), Not(beUnknown())))
		Expect(client.Get(ctx, "k").Result()).NotTo(Equal("new"))
	})

	It("is not sent on another connection than the write before it", func() {
		direct := Connect(redis.Options{Addr: master.Addr()})
		pipe := client.Pipeline()
		pipe.Set(ctx, "k", "v", 0)
		pipe.XRead(ctx, &redis.XReadArgs{Streams: []string{"stream", "0"}})
		wait := pipe.Do(ctx, "wait", 0, 0)
		done := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
		Eventually(blockedOn(direct)).Should(Equal(1))
		proxy.CutAll()
		Must(direct.XAdd(ctx, &redis.XAddArgs{Stream: "stream", Values: []string{"f", "v"}}))
		Expect(Await(done)).To(HaveOccurred())
		Expect(wait.Err()).To(HaveOccurred())
	})

	It("is sent again behind a refused write only if it was satisfied for the others", func() {
		direct := Connect(redis.Options{Addr: master.Addr()})
		waitFor := func(replicas int) *redis.Cmd {
			pipe := client.Pipeline()
			pipe.ConfigSet(ctx, "min-replicas-to-write", "2") // the other write, which has no key
			refused := pipe.Set(ctx, "refused", replicas, 0)
			wait := pipe.Do(ctx, "wait", replicas, 1)
			pipe.ConfigSet(ctx, "min-replicas-to-write", "0")
			_, _ = pipe.Exec(ctx)
			Expect(redis.ExecutionOf(refused).Attempts).To(Equal(2))
			Expect(direct.Get(ctx, "refused").Int()).To(Equal(replicas))
			return wait
		}
		satisfied := waitFor(0)
		Expect(satisfied.Err()).NotTo(HaveOccurred())
		Expect(redis.ExecutionOf(satisfied).Attempts).To(Equal(2))
		short := waitFor(1)
		Expect(short.Err()).To(MatchError(ContainSubstring("WAIT fell short")))
		Expect(short.Val()).To(BeNil())
	})

	It("keeps to an ACL's key patterns, or says why it cannot", func() {
		Must(client.ACLSetUser(ctx, "app", "on", ">secret", "~app:*", "~exact", "+@all"))
		app := Ready(Connect(redis.Options{Addr: proxy.Addr(), Username: "app", Password: "secret"}))
		conn := app.Conn()
		DeferCleanup(conn.Close)
		Must(conn.Set(ctx, "exact", "v", 0))
		Expect(conn.Wait(ctx, 1, brief).Result()).To(BeZero())
		Expect(app.Wait(ctx, 1, brief).Err()).To(And(MatchError(ContainSubstring("marker key")), Satisfy(redis.IsPermissionError)))
		Must(conn.Set(ctx, "app:k", "v", 0))
		Expect(app.Wait(ctx, 1, brief).Result()).To(BeZero())
	})
})

var _ = It("sends a WAIT again with the write before it, if both were refused", func() {
	const loading = "-LOADING Redis is loading the dataset in memory\r\n"
	fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"set": loading, "wait": loading}))
	pipe := Connect(redis.Options{Addr: fake.Addr(), MaxRetries: 2, PoolSize: 1}).Pipeline()
	pipe.Set(ctx, "k", "v", 0)
	pipe.Do(ctx, "wait", 0, 0)
	Expect(ExecErr(pipe.Exec(ctx))).To(Satisfy(redis.IsLoadingError))
	Expect(fake.Count("wait")).To(Equal(3))
})

var _ = It("has WaitAOF cover a write on another connection", func() {
	if !server.AtLeast("7.2") {
		Skip("WAITAOF needs Redis 7.2")
	}
	durable := redistest.Start(GinkgoT(), redistest.WithArgs("--appendonly", "yes", "--appendfsync", "no"))
	client := Connect(redis.Options{Addr: durable.Addr()})
	conn := client.Conn()
	DeferCleanup(conn.Close)
	Must(conn.Set(ctx, "k", "v", 0))
	Expect(client.WaitAOF(ctx, 1, 0, 100*time.Millisecond).Result()).To(Equal([]int64{0, 0}))
})
