package commands_test

import (
	"errors"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = describe("raw replies", func() {
	It("returns values, nulls and errors as they came", func() {
		Must(rdb.RPush(ctx, "l", "a", "bc"))
		Expect(rdb.DoRaw(ctx, "lrange", "l", 0, -1).Bytes()).To(BeEquivalentTo("*2\r\n$1\r\na\r\n$2\r\nbc\r\n"))
		Expect(rdb.DoRaw(ctx, "get", "missing").Result()).To(BeEquivalentTo(map[int]string{2: "$-1\r\n", 3: "_\r\n"}[protocol]))
		Expect(rdb.DoRaw(ctx, "get", "l").Result()).To(HavePrefix("-WRONGTYPE"))
	})

	It("streams a reply to a writer, also within a transaction", func() {
		value := strings.Repeat("x", 1<<20)
		Must(rdb.Set(ctx, "k", value, 0))
		var alone, queued strings.Builder
		Expect(rdb.DoRawWriteTo(ctx, &alone, "get", "k").Result()).To(BeEquivalentTo(len(fakeserver.Bulk(value))))
		Expect(alone.String()).To(Equal(fakeserver.Bulk(value)))

		pipe := rdb.TxPipeline()
		Expect(pipe.Process(ctx, redis.NewRawWriteToCmd(ctx, &queued, "get", "k"))).To(Succeed())
		length := pipe.StrLen(ctx, "k")
		Expect(pipe.Exec(ctx)).To(HaveLen(2))
		Expect(queued.String()).To(Equal(alone.String()))
		Expect(length.Result()).To(BeEquivalentTo(len(value)))
	})

	It("reports a writer that fails or is nil, and goes on", func() {
		full := errors.New("disk full")
		r, w := io.Pipe()
		Expect(r.CloseWithError(full)).To(Succeed())
		Expect(rdb.DoRawWriteTo(ctx, w, "incr", "n").Err()).To(MatchError(full))
		expectRefused(rdb.DoRawWriteTo(ctx, nil, "incr", "n"), "writer")
		Expect(rdb.Get(ctx, "n").Result()).To(Equal("1"))
	})

	It("does not write the start of a reply twice", func() {
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if args[0] == "get" {
				c.Write(fakeserver.Bulk(strings.Repeat("x", 1<<20))[:1<<19])
				c.Close()
			}
			return args[0] == "get"
		})
		var out strings.Builder
		cmd := onScriptedServer.watch(Connect(options(fake.Addr()))).DoRawWriteTo(ctx, &out, "get", "k")
		Expect(cmd.Err()).To(HaveOccurred())
		Expect(cmd.Val()).To(And(BeNumerically(">", 0), BeEquivalentTo(out.Len())))
		Expect(fake.Count("get")).To(Equal(1))
	})
})
