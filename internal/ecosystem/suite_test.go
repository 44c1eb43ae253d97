// Package ecosystem_test runs unmodified libraries that were written for
// go-redis. The replace line in go.mod moves them to this client.
package ecosystem_test

import (
	"context"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/redistest"
)

var ctx = context.Background()

func TestEcosystem(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Libraries built on go-redis")
}

// onEachServer declares specs once for Redis and once for miniredis, which
// people's own tests run on. Each call of start gives an empty server's address.
func onEachServer(library string, specs func(start func() string)) bool {
	return DescribeTableSubtree(library, specs,
		Entry("on Redis", func() string { return redistest.Start(GinkgoT()).Addr() }),
		Entry("on miniredis", func() string { return miniredis.RunT(GinkgoT()).Addr() }),
	)
}
