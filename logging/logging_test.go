package logging_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/eventlog"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/logging"
)

var ctx = context.Background()

func TestLogging(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "logging")
}

var _ = Describe("The process's log", func() {
	var out *gbytes.Buffer
	logged := func() string { return string(out.Contents()) }
	failToConnect := func(logger *slog.Logger) {
		rdb := Closing(redis.NewClient(&redis.Options{Dialer: NoDial, MaxRetries: -1, Logger: logger}))
		Expect(rdb.Ping(ctx).Err()).To(MatchError(ErrNoDial))
	}
	BeforeEach(func() {
		DeferCleanup(log.SetOutput, log.Writer())
		DeferCleanup(log.SetFlags, log.Flags())
		DeferCleanup(logging.Enable)
		DeferCleanup(logging.SetLogLevel, logging.LogLevelWarn)
		out = gbytes.NewBuffer()
		log.SetOutput(out)
		log.SetFlags(0)
	})

	It("is turned off and on", func() {
		logging.Disable()
		failToConnect(nil)
		Expect(logged()).To(BeEmpty())
		logging.Enable()
		failToConnect(nil)
		Expect(logged()).To(HavePrefix("redis: cannot connect"))
	})

	It("leaves a client's own Logger alone", func() {
		logging.Disable()
		own := NewLog()
		failToConnect(own.Logger)
		Expect(own.String()).To(ContainSubstring("cannot connect"))
	})

	DescribeTable("has more at each level", func(level logging.LogLevelT, lines int) {
		redis.SetLogLevel(level)
		events := eventlog.New(nil)
		events.Always(ctx, slog.LevelWarn, "a", slog.String("error", "e"))
		events.Always(ctx, slog.LevelWarn, "b")
		events.Always(ctx, slog.LevelInfo, "c")
		events.Always(ctx, slog.LevelDebug, "d")
		var want string
		for _, line := range []string{`a error="e"`, "b", "c", "d"}[:lines] {
			want += "redis: " + line + "\n"
		}
		Expect(logged()).To(Equal(want))
	},
		Entry(nil, logging.LogLevelT(-1), 1),
		Entry(nil, logging.LogLevelError, 1),
		Entry(nil, logging.LogLevelWarn, 2),
		Entry(nil, logging.LogLevelInfo, 3),
		Entry(nil, logging.LogLevelDebug, 4),
		Entry(nil, logging.LogLevelT(9), 4),
	)

	DescribeTable("is filtered by the finished line", func(logger redis.Logging, want string) {
		for _, word := range []string{"tea", "TEA", "milk"} {
			logger.Printf(ctx, "%s", word)
		}
		Expect(logged()).To(Equal(want))
	},
		Entry("by a blacklist", logging.NewBlacklistLogger([]string{"ea", "ilk"}), "TEA\n"),
		Entry("by an empty one", logging.NewBlacklistLogger(nil), "tea\nTEA\nmilk\n"),
		Entry("by a whitelist", logging.NewWhitelistLogger([]string{"ea", "ilk"}), "tea\nmilk\n"),
		Entry("by an empty whitelist", logging.NewWhitelistLogger(nil), ""),
	)
})

var _ = It("names the levels", func() {
	Expect(fmt.Sprint([]logging.LogLevelT{-1, 0, 1, 2, 3, 4})).To(Equal("[UNKNOWN ERROR WARN INFO DEBUG UNKNOWN]"))
})
