package delayqueue_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis/delayqueue"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
)

var _ = DescribeTable("Run outlasts a late secret, at its start and when it records a result", func(start func() *recipetest.Secret) {
	secret := start()
	q := queue(secret.Client, delayqueue.WithLease(time.Hour))
	add(q, "job")
	secret.Lose()
	recipetest.Background(func(ctx context.Context) error {
		return q.Run(ctx, func(context.Context, delayqueue.Job) error {
			secret.Lose()
			return nil
		})
	})
	Eventually(env.Logs).Should(gbytes.Say("fetching failed.*(WRONGPASS|sealed)"))
	secret.Arrive()
	Eventually(env.Logs).Should(gbytes.Say("recording a result failed.*(WRONGPASS|sealed)"))
	secret.Arrive()
	Eventually(recipetest.Keys).WithArguments(secret.Client).Should(BeEmpty())
}, recipetest.LateSecrets())
