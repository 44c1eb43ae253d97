package recipe_test

import (
	"math"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/recipe"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func TestRecipe(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "recipe")
}

var _ = DescribeTable("A backoff doubles within its bounds", func(b recipe.Backoff, failures int, least, most time.Duration) {
	for range 100 {
		Expect(b.After(failures)).To(And(BeNumerically(">=", least), BeNumerically("<=", most)))
	}
},
	Entry("at first", recipe.Backoff{Min: time.Second, Max: time.Hour}, 1, time.Second, 1500*time.Millisecond),
	Entry("later", recipe.Backoff{Min: time.Second, Max: time.Hour}, 4, 8*time.Second, 12*time.Second),
	Entry("for ever", recipe.Backoff{Min: time.Second, Max: time.Hour}, math.MaxInt, 40*time.Minute, time.Hour),
	Entry("fixed", recipe.Backoff{Min: time.Second, Max: time.Second}, 3, time.Second, time.Second),
	Entry("none", recipe.Backoff{}, 3, time.Duration(0), time.Duration(0)),
	Entry("unbounded", recipe.Backoff{Min: 1, Max: math.MaxInt64}, 64, time.Duration(1<<62), time.Duration(math.MaxInt64)),
)
