package maintnotifications_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	maint "github.com/redwing-go/redis/maintnotifications"
)

func TestMaintNotifications(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "maintnotifications")
}

var _ = Describe("a Config", func() {
	It("has defaults, which it fills into a copy", func() {
		want := &maint.Config{Mode: "auto", EndpointType: "auto", RelaxedTimeout: 10 * time.Second, PostHandoffRelaxedDuration: 20 * time.Second}
		given := &maint.Config{Mode: " Auto "}
		Expect([]*maint.Config{maint.DefaultConfig(), given.ApplyDefaults(), (*maint.Config)(nil).ApplyDefaults()}).To(HaveEach(want))
		Expect(given).To(Equal(&maint.Config{Mode: " Auto "}))
	})

	DescribeTable("is enabled", func(config *maint.Config, want bool) { Expect(config.IsEnabled()).To(Equal(want)) },
		Entry("not if it is nil", nil, false),
		Entry("not if it is disabled, however that is typed", &maint.Config{Mode: "DISABLED "}, false),
		Entry("if it is empty", &maint.Config{}, true),
	)

	DescribeTable("is checked", func(config maint.Config, want OmegaMatcher) { Expect(config.Validate()).To(want) },
		Entry("with nothing set", maint.Config{}, Succeed()),
		Entry("for its mode", maint.Config{Mode: "on"}, MatchError(maint.ErrInvalidMaintNotifications)),
		Entry("for its endpoint", maint.Config{EndpointType: "ip"}, MatchError(maint.ErrInvalidEndpointType)),
		Entry("for its timeout", maint.Config{RelaxedTimeout: -1}, MatchError(maint.ErrInvalidRelaxedTimeout)),
		Entry("for how long that lasts", maint.Config{PostHandoffRelaxedDuration: -1}, MatchError(maint.ErrInvalidPostHandoffRelaxedDuration)),
	)
})

var _ = DescribeTable("DetectEndpointType", func(addr string, hasTLS bool, want string) {
	Expect(maint.DetectEndpointType(addr, hasTLS).String()).To(Equal(want))
},
	Entry(nil, "10.0.0.1:6379", false, "internal-ip"),
	Entry(nil, "[::1]:6379", true, "internal-fqdn"),
	Entry(nil, "192.0.2.1", false, "external-ip"),
	Entry(nil, "192.0.2.1:6379", true, "external-fqdn"),
)
