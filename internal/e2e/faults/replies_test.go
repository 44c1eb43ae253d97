package faults_test

import (
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("a bad reply", func() {
	answering := func(reply string, opt redis.Options) (*redis.Client, *fakeserver.Server) {
		return scripted(opt, "get", func(c *fakeserver.Conn, args []string) {
			if args[1] == "bad" {
				c.Write(reply)
			} else {
				c.Write(fakeserver.Bulk(args[1]))
			}
		})
	}

	DescribeTable("is an error, is not retried, and the next call works",
		func(reply, why string, connections int) {
			client, fake := answering(reply, redis.Options{})
			Expect(client.Get(ctx, "bad").Err()).To(MatchError(ContainSubstring(why)))
			Expect(client.Get(ctx, "good").Result()).To(Equal("good"))
			Expect(fake.Count("get")).To(Equal(2))
			Expect(fake.Accepted()).To(Equal(connections))
		},
		Entry("a wrong type", "*2\r\n:1\r\n%1\r\n+a\r\n+b\r\n", "an array, not a string", 1),
		Entry("no type", "HTTP/1.1 400 Bad Request\r\n", "is this a Redis server", 2),
		Entry("a negative length", "$-5\r\n", "negative", 2),
		Entry("an overflowing length", "*99999999999999999999\r\n", "overflows", 2),
		Entry("no CRLF", "$2\r\nabcd\r\n", "CRLF", 2),
		Entry("a string over 2 GiB", "$2147483649\r\n", "2 GiB", 2),
		Entry("a line over 1 MiB", "+"+strings.Repeat("x", 1<<20+1)+"\r\n", "1 MiB", 2),
		Entry("deep nesting", strings.Repeat("*1\r\n", 2000)+":1\r\n", "1,024", 2),
	)

	DescribeTable("that claims much and sends nothing costs a timeout, and little memory",
		func(header string) {
			client, _ := answering(header, redis.Options{MaxRetries: -1})
			Must(client.Ping(ctx))
			Expect(testkit.Allocated(func() {
				Expect(client.WithTimeout(100*time.Millisecond).Do(ctx, "get", "bad").Err()).To(MatchError(os.ErrDeadlineExceeded))
			})).To(BeNumerically("<", 8<<20))
			Expect(client.Get(ctx, "good").Result()).To(Equal("good"))
		},
		Entry(nil, "*2147483647\r\n"), Entry(nil, "%2147483647\r\n"), Entry(nil, "$2147483645\r\n"),
	)

	It("that nobody asked for is not given to the next call", func() {
		client, _ := answering("+first\r\n+second\r\n", redis.Options{})
		Expect(client.Get(ctx, "bad").Result()).To(Equal("first"))
		Expect(client.Get(ctx, "good").Result()).To(Equal("good"))
	})

	It("fails no other read of its batch", func() {
		client, _ := answering("$-5\r\n", redis.Options{PoolSize: 1})
		Together(64, func(i int) {
			if i == 32 {
				Expect(client.Get(ctx, "bad").Err()).To(MatchError(ContainSubstring("negative")))
			} else {
				Expect(client.Get(ctx, Key(i)).Result()).To(Equal(Key(i)))
			}
		})
	})
})

var _ = It("passes over pushes and attributes, before and after a reply", func() {
	const push = ">2\r\n+invalidate\r\n*1\r\n+k\r\n"
	client, fake := scripted(redis.Options{PoolSize: 1}, "get", func(c *fakeserver.Conn, args []string) {
		c.Write(push + "|1\r\n+ttl\r\n:1\r\n" + fakeserver.Bulk(args[1]) + push)
	})
	Together(32, func(i int) { Expect(client.Get(ctx, Key(i)).Result()).To(Equal(Key(i))) })
	Expect(fake.Accepted()).To(Equal(1))
})
