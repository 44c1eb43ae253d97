package commands_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("the server", func() {
	DescribeTable("flushes",
		func(flush func() *redis.StatusCmd, leftElsewhere int) {
			elsewhere := Connect(redis.Options{Addr: server.Addr(), DB: 1})
			Must(elsewhere.Set(ctx, "k", "v", 0))
			Must(rdb.Set(ctx, "k", "v", 0))

			Expect(flush().Result()).To(Equal("OK"))
			Expect(rdb.DBSize(ctx).Result()).To(BeZero())
			Expect(elsewhere.DBSize(ctx).Result()).To(BeEquivalentTo(leftElsewhere))
		},
		Entry("one database", func() *redis.StatusCmd { return rdb.FlushDB(ctx) }, 1),
		Entry("one database in the background", func() *redis.StatusCmd { return rdb.FlushDBAsync(ctx) }, 1),
		Entry("all of them in the background", func() *redis.StatusCmd { return rdb.FlushAllAsync(ctx) }, 0),
	)

	It("tells the time", func() {
		before := time.Now().Truncate(time.Microsecond)
		now := Must(rdb.Time(ctx)).Val()
		Expect(now).To(And(BeTemporally(">=", before), BeTemporally("<=", time.Now())))
	})
})
