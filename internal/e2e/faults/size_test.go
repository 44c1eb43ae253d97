package faults_test

import (
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("size", func() {
	patient := func() *redis.Client {
		DeferCleanup(debug.FreeOSMemory)
		return Ready(Connect(redis.Options{Addr: server.Addr(), ReadTimeout: time.Minute}))
	}

	It("is no limit for a pipeline of 1,000,000 commands", func() {
		const n = 1_000_000
		pipe := patient().Pipeline()
		for range n {
			pipe.Incr(ctx, "k")
		}
		cmds, err := pipe.Exec(ctx)
		Expect(len(cmds), err).To(Equal(n))
		for i, cmd := range cmds {
			if got := cmd.(*redis.IntCmd).Val(); got != int64(i+1) {
				Fail(fmt.Sprintf("command %d got %d", i, got))
			}
		}
	})

	It("is none for one with 200 MB each way", func() {
		value, pipe := strings.Repeat("x", 1_000_000), patient().Pipeline()
		for range 200 {
			pipe.Echo(ctx, value)
		}
		cmds, err := pipe.Exec(ctx)
		Expect(len(cmds), err).To(Equal(200))
		for _, cmd := range cmds {
			Expect(cmd.(*redis.StringCmd).Val() == value).To(BeTrue())
		}
	})

	It("does not deadlock with a server that reads no more until its replies are taken", func() {
		client, _ := scripted(redis.Options{ReadTimeout: 10 * time.Second}, "echo", func(c *fakeserver.Conn, args []string) { c.Write(fakeserver.Bulk(args[1])) })
		value, pipe := strings.Repeat("x", 64<<10), client.Pipeline()
		for range 400 {
			pipe.Echo(ctx, value)
		}
		cmds, err := pipe.Exec(ctx)
		Expect(len(cmds), err).To(Equal(400))
	})

	DescribeTable("of 64 MiB in transit does not stall small calls",
		func(transfer func(*redis.Client) error) {
			Must(admin.SetRange(ctx, "large", 64<<20-1, "x"))
			client := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReadTimeout: time.Minute}))
			proxy.Throttle(1 << 20) // so it takes a minute
			large := Async(func() error { return transfer(client) })
			Together(16, func(int) {
				for range 20 {
					Must(client.Incr(ctx, "k"))
					Must(client.Get(ctx, "k"))
				}
			})
			Expect(large).NotTo(Receive())
			proxy.Throttle(0)
			Expect(Await(large)).To(Succeed())
		},
		Entry("outward", func(c *redis.Client) error { return c.Set(ctx, "large", make([]byte, 64<<20), 0).Err() }),
		Entry("inward", func(c *redis.Client) error { return c.Get(ctx, "large").Err() }),
	)
})
