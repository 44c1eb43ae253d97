package ecosystem_test

import (
	"log"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// fixedPassword is a provider whose credentials never change.
type fixedPassword string

func (p fixedPassword) Subscribe(auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	return auth.NewBasicCredentials("default", string(p)), func() error { return nil }, nil
}

var _ = Describe("A program that imports go-redis's subpackages", func() {
	It("gives their types to a client", func() {
		rdb := Closing(redis.NewClient(&redis.Options{
			Addr:                         redistest.Start(GinkgoT(), redistest.WithPassword("secret")).Addr(),
			StreamingCredentialsProvider: fixedPassword("secret"),
			MaintNotificationsConfig:     &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		}))
		Expect(rdb.Ping(ctx).Result()).To(Equal("PONG"))
	})

	It("controls the client's log", func() {
		DeferCleanup(log.SetOutput, log.Writer())
		DeferCleanup(logging.Enable)
		DeferCleanup(redis.SetLogLevel, logging.LogLevelWarn)
		out := gbytes.NewBuffer()
		log.SetOutput(out)
		failToConnect := func() {
			rdb := Closing(redis.NewClient(&redis.Options{Dialer: NoDial, MaxRetries: -1}))
			Expect(rdb.Ping(ctx).Err()).To(MatchError(ErrNoDial))
		}

		logging.Disable()
		failToConnect()
		Expect(out.Contents()).To(BeEmpty())

		redis.SetLogLevel(logging.LogLevelError)
		redis.SetLogger(logging.NewWhitelistLogger([]string{"cannot connect"}))
		failToConnect()
		Expect(out).To(gbytes.Say("cannot connect"))
	})
})
