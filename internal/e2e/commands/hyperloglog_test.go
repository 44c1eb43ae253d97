package commands_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("HyperLogLogs", func() {
	It("estimates and merges", func() {
		Expect(rdb.PFAdd(ctx, "a", 1, 2, 3).Result()).To(BeEquivalentTo(1))
		Expect(rdb.PFAdd(ctx, "a", 1).Result()).To(BeZero())
		Must(rdb.PFAdd(ctx, "b", []string{"3", "4"}))
		Expect(rdb.PFCount(ctx, "a").Result()).To(BeEquivalentTo(3))
		Expect(rdb.PFCount(ctx, "a", "b").Result()).To(BeEquivalentTo(4))
		Expect(rdb.PFMerge(ctx, "b", "a").Result()).To(Equal("OK"))
		Expect(rdb.PFCount(ctx, "b").Result()).To(BeEquivalentTo(4))
	})
})
