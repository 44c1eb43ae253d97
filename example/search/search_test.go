package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	"github.com/redwing-go/redis/redistest"
)

func TestSearch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Search")
}

var _ = Describe("the examples", func() {
	ctx := context.Background()

	It("find what they should, and leave nothing behind", func() {
		server := redistest.Start(GinkgoT(), testkit.Modules())
		GinkgoT().Setenv("REDIS_URL", "redis://"+server.Addr())
		var out strings.Builder
		err := run(ctx, &out)
		if errors.Is(err, errNoModules) {
			Skip(err.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Split(strings.TrimSpace(out.String()), "\n")).To(HaveExactElements(
			"Products:", "2 A road shoe, for runs in the rain 59", "1 Trail running shoes 89",
			"Articles:", "Sourdough 0.005", "Brewing 0.400",
			"Load:", "12:00 2", "12:01 6",
		))

		rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
		defer rdb.Close()
		Expect(rdb.DBSize(ctx).Result()).To(BeZero())
		Expect(rdb.FT_List(ctx).Result()).To(BeEmpty())
	})

	It("say what to do if the server lacks the modules", func() {
		GinkgoT().Setenv("REDIS_URL", "")
		GinkgoT().Setenv("REDIS_MODULES", "")
		Expect(run(ctx, io.Discard)).To(MatchError(errNoModules))
	})
})
