// Package values_test checks, through a real server, how Go values go in and
// come out, and the helpers that are built on the commands.
package values_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx    = context.Background()
	server *redistest.Server
	rdb    *redis.Client // of the emptied server
)

func TestValues(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Values")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

var _ = BeforeEach(func() {
	rdb = Connect(redis.Options{Addr: server.Addr(), Protocol: 3})
	Must(rdb.FlushAll(ctx))
})

// failWith matches an error of the client's own that mentions every part.
func failWith(parts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix("redis: ")}
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return MatchError(And(matchers...))
}

// errOf returns the error of As, and checks that no value came with it.
func errOf[T any](v T, err error) error {
	GinkgoHelper()
	Expect(v).To(BeZero())
	return err
}

func ptr[T any](v T) *T { return &v }

type userID int64

type user struct {
	ID   userID `redis:"id"`
	Name string `redis:"name"`
	Age  uint8  `redis:"age,omitempty"`
}
