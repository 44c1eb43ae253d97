package recipe_test

import (
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/recipe"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("Persist", func() {
	const refused = proto.RedisError("WRONGPASS invalid username-password pair")
	// persist runs a step whose error depends on the time since it first ran.
	persist := func(errAt func(time.Duration) error) (time.Duration, error) {
		began := time.Now()
		err := recipe.Persist(context.Background(), clientkit.Quiet, "failed", func() error { return errAt(time.Since(began)) })
		return time.Since(began), err
	}

	bubble.It("gives up on a login that is refused for five minutes, and says so", func() {
		took, err := persist(func(time.Duration) error { return refused })
		Expect(err).To(And(MatchError(refused), MatchError(ContainSubstring("refused for 5m0s"))))
		Expect(took).To(BeNumerically("~", 5*time.Minute+time.Second, time.Second))
	})

	bubble.It("does not count an outage toward those", func() {
		_, err := persist(func(at time.Duration) error {
			switch {
			case at < 4*time.Minute:
				return refused
			case at < time.Hour:
				return io.EOF
			case at < time.Hour+4*time.Minute:
				return refused
			}
			return nil
		})
		Expect(err).NotTo(HaveOccurred())
	})

	bubble.It("gives up at once on a forbidden command", func() {
		took, err := persist(func(time.Duration) error { return proto.RedisError("NOPERM no") })
		Expect(err).To(MatchError("NOPERM no"))
		Expect(took).To(BeZero())
	})
})
