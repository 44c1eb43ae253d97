package streamworker_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
	"github.com/redwing-go/redis/streamworker"
)

var _ = DescribeTable("Run outlasts a late secret, at its start and in an acknowledgement", func(start func() *recipetest.Secret) {
	secret := start()
	rdb := secret.Client
	Expect(rdb.XAdd(ctx, &redis.XAddArgs{Stream: "s", Values: []string{"a", "b"}}).Err()).To(Succeed())
	secret.Lose()
	recipetest.Background(func(ctx context.Context) error {
		cfg := config{Stream: "s", Group: "g", ClaimAfter: time.Hour, Logger: env.Logs.Logger}
		return streamworker.Run(ctx, rdb, cfg, func(context.Context, redis.XMessage) error {
			secret.Lose()
			return nil
		})
	})
	Eventually(env.Logs).Should(gbytes.Say("fetching failed.*(WRONGPASS|sealed)"))
	secret.Arrive()
	Eventually(env.Logs).Should(gbytes.Say("recording a result failed.*(WRONGPASS|sealed)"))
	secret.Arrive()
	Eventually(func() (*redis.XPending, error) { return rdb.XPending(ctx, "s", "g").Result() }).Should(HaveField("Count", BeZero()))
}, recipetest.LateSecrets())
