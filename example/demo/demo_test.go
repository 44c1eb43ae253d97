package main

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/redistest"
)

func TestDemo(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Demo")
}

var _ = Describe("the tour", func() {
	ctx := context.Background()
	expectTourOn := func(server string) {
		GinkgoHelper()
		var out strings.Builder
		Expect(run(ctx, &out, 20*time.Millisecond)).To(Succeed())
		Expect(out.String()).To(MatchRegexp(`(?s)^Using ` + server + `.*\{Name:Ada Visits:42\}.*hello ex 60: OK.*took "wash".*leaves 70.*batching off`))
		Expect(out.String()).To(MatchRegexp(`outcome unknown.* has 1\n.*\(2, <nil>\).* has 2\n.*\(1, <nil>\).* has 1\n.* 30 and 30\n`))
	}
	BeforeEach(func() { GinkgoT().Setenv("REDIS_URL", "") })

	It("starts a real server", func() { expectTourOn("a throwaway Redis") })

	It("leaves the server of REDIS_URL as it was", func() {
		server := redistest.Start(GinkgoT())
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
		defer rdb.Close()
		Expect(rdb.Set(ctx, "user", "mine", 0).Err()).To(Succeed())
		GinkgoT().Setenv("REDIS_URL", "redis://"+server.Addr())
		expectTourOn("the server at")
		Expect(rdb.Keys(ctx, "*").Result()).To(ConsistOf("user"))
	})

	It("falls back on miniredis, and says so", func() {
		GinkgoT().Setenv("REDIS_SERVER", "")
		GinkgoT().Setenv("PATH", "")
		expectTourOn("embedded miniredis")
	})
})
