package clientkit

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/redwing-go/redis"
)

// Must fails the spec if cmd has failed.
func Must[C redis.Cmder](cmd C) C {
	ginkgo.GinkgoHelper()
	gomega.Expect(cmd.Err()).NotTo(gomega.HaveOccurred(), "%v", cmd.Args())
	return cmd
}

// Key returns the name of the ith key.
func Key(i int) string { return "key:" + strconv.Itoa(i) }

// ExecErr returns just the error of a pipeline's Exec.
func ExecErr(_ []redis.Cmder, err error) error { return err }

// Cancellable returns a context that ends with the spec at the latest.
func Cancellable() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	ginkgo.DeferCleanup(cancel)
	return ctx, cancel
}

// Cancelled returns a context that has been cancelled.
func Cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Within returns a context whose deadline is d from now.
func Within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	ginkgo.DeferCleanup(cancel)
	return ctx
}

// TimesRun returns how often a client's server has run a command since its figures were reset.
func TimesRun(client *redis.Client, name string) int {
	ginkgo.GinkgoHelper()
	stats := Must(client.Info(context.Background(), "commandstats")).Val()
	match := regexp.MustCompile(`cmdstat_` + name + `:calls=(\d+)`).FindStringSubmatch(stats)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

// NeedsModule skips the spec unless a client's server has this command of a module.
func NeedsModule(client *redis.Client, name string) {
	ginkgo.GinkgoHelper()
	if info := Must(client.Do(context.Background(), "command", "info", name)).Val().([]any); info[0] == nil {
		ginkgo.Skip("the server lacks " + name + ": set REDIS_MODULES")
	}
}
