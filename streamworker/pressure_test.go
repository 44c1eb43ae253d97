package streamworker_test

import (
	"context"
	"errors"
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
)

var _ = Describe("A worker", func() {
	letters := func() ([]redis.XMessage, error) { return env.Client.XRange(ctx, "s:dead", "-", "+").Result() }
	letterOf := func(why string) OmegaMatcher {
		return ConsistOf(HaveField("Values", HaveKeyWithValue("redwing:error", ContainSubstring(why))))
	}
	BeforeEach(func() { Expect(env.Client.XGroupCreateMkStream(ctx, "s", "g", "0").Err()).To(Succeed()) })

	It("buries a message that another consumer has given up, without handling it", func() {
		id := add(1)[0]
		Expect(env.Client.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: "other", Streams: []string{"s", ">"}}).Err()).To(Succeed())
		giveUp := []any{"xclaim", "s", "g", "other", 0, id, "retrycount", int64(math.MaxInt64)} // as XNACK FATAL does
		if env.Server.AtLeast("8.8") && !env.Server.IsValkey() {
			giveUp = []any{"xnack", "s", "g", "fatal", "ids", 1, id}
		}
		Expect(env.Client.Do(ctx, giveUp...).Err()).To(Succeed())
		started, _ := work(env.Client, config{ClaimAfter: brief, MaxAttempts: math.MaxInt}, nil)
		Eventually(letters).Should(letterOf("XNACK FATAL"))
		Eventually(func() int64 { return env.Client.XPending(ctx, "s", "g").Val().Count }).Should(BeZero())
		Expect(started).NotTo(Receive())
	})

	It("goes on while a full server has no room for a dead letter, and writes it later", func() {
		ids := add(2)
		free := recipetest.Fill(env.Client)
		started, _ := work(env.Client, config{ClaimAfter: brief, MaxAttempts: 1}, func(_ context.Context, msg redis.XMessage) error {
			if msg.ID == ids[0] {
				return errors.New("poison")
			}
			return nil
		})
		Eventually(started).Should(Receive(HaveField("ID", ids[0])))
		Eventually(started).Should(Receive(HaveField("ID", ids[1])))
		Consistently(started, 3*brief).ShouldNot(Receive())
		free()
		Eventually(letters).Should(letterOf("poison"))
	})
})
