package operations_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/maintnotifications"
)

// An endpoint is a scripted server that gives notice of maintenance. Its keys have its name as
// their value, and "slow" takes longer than the specs' ReadTimeout.
type endpoint struct {
	*fakeserver.Server
	listeners   Journal[*fakeserver.Conn]
	subscribers Journal[*fakeserver.Conn]
	requests    Journal[string]
}

const usualTimeout = 200 * time.Millisecond

func startEndpoint(name string) *endpoint {
	e := new(endpoint)
	e.Server = fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
		line := strings.ToLower(strings.Join(args, " "))
		switch {
		case strings.HasPrefix(line, "client maint_notifications"):
			e.requests.Add(line)
			e.listeners.Add(c)
			c.Write("+OK\r\n")
		case args[0] == "subscribe":
			e.subscribers.Add(c)
			c.Write(push(fakeserver.Bulk("subscribe"), fakeserver.Bulk(args[1]), ":1\r\n"))
		case args[0] == "blpop" && name == "old":
			Elapse(10 * time.Millisecond)
			c.Write("_\r\n")
		case args[0] == "blpop":
			c.Write("*2\r\n" + fakeserver.Bulk(args[1]) + fakeserver.Bulk(name))
		case args[0] == "get", args[0] == "getdel":
			if args[1] == "slow" {
				Elapse(3 * usualTimeout)
			}
			c.Write(fakeserver.Bulk(name))
		default:
			return false
		}
		return true
	})
	return e
}

func push(values ...string) string {
	return fmt.Sprintf(">%d\r\n%s", len(values), strings.Join(values, ""))
}

// announce sends a notice on every connection that has asked for them.
func (e *endpoint) announce(kind string, id int, rest ...string) {
	for _, c := range e.listeners.All() {
		c.Write(push(append([]string{"+" + kind + "\r\n", fmt.Sprintf(":%d\r\n", id)}, rest...)...))
	}
}

var _ = Describe("notices of maintenance", func() {
	var old, next *endpoint
	BeforeEach(func() {
		old = startEndpoint("old")
		next = startEndpoint("next")
	})
	connect := func(config *maintnotifications.Config) *redis.Client {
		return Connect(redis.Options{Addr: old.Addr(), ReadTimeout: usualTimeout, MaxRetries: -1, MaintNotificationsConfig: config})
	}
	enabled := &maintnotifications.Config{Mode: maintnotifications.ModeEnabled}

	DescribeTable("are asked for only if the options say so", func(config *maintnotifications.Config, want ...string) {
		Ready(connect(config))
		Expect(old.requests.All()).To(HaveExactElements(want))
	},
		Entry("by default", nil),
		Entry("disabled", &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}),
		Entry("auto", &maintnotifications.Config{}, "client maint_notifications on moving-endpoint-type internal-ip"),
		Entry("enabled", &maintnotifications.Config{Mode: " Enabled", EndpointType: "External-FQDN"},
			"client maint_notifications on moving-endpoint-type external-fqdn"),
	)

	It("are done without in auto mode on a server that has none, and not if they are enabled", func() {
		addr := single.servers[0].Addr()
		Ready(Connect(redis.Options{Addr: addr, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeAuto}}))
		Expect(Connect(redis.Options{Addr: addr, MaintNotificationsConfig: enabled}).Ping(ctx).Err()).To(say("refused CLIENT MAINT_NOTIFICATIONS"))
		Expect(Connect(redis.Options{Addr: addr, MaintNotificationsConfig: enabled, Protocol: 2}).Ping(ctx).Err()).To(say("needs RESP3"))
		Expect(connect(&maintnotifications.Config{Mode: "on"}).Ping(ctx).Err()).To(MatchError(maintnotifications.ErrInvalidMaintNotifications))
	})

	DescribeTable("relax timeouts while the work lasts", func(begins, ends string) {
		c := Ready(connect(enabled))
		old.announce(begins, 1, ":2\r\n", fakeserver.Bulk(`["1"]`))
		Together(4, func(int) { Expect(c.GetDel(ctx, "slow").Result()).To(Equal("old")) })
		old.announce(ends, 2, fakeserver.Bulk(`["1"]`))
		Expect(c.GetDel(ctx, "slow").Err()).To(beUnknown())
	},
		Entry(nil, "MIGRATING", "MIGRATED"), Entry(nil, "FAILING_OVER", "FAILED_OVER"), Entry(nil, "SMIGRATING", "SMIGRATED"),
	)

	It("relax them no further than RelaxedTimeout", func() {
		c := Ready(connect(&maintnotifications.Config{RelaxedTimeout: usualTimeout + 50*time.Millisecond}))
		old.announce("MIGRATING", 1, ":2\r\n")
		Expect(c.GetDel(ctx, "slow").Err()).To(beUnknown())
	})

	It("hand calls, pops, subscribers and Conns over to a new endpoint, and fail none", func() {
		c := Connect(redis.Options{Addr: old.Addr(), MaxRetries: -1, MaintNotificationsConfig: enabled})
		conn := Ready(Closing(c.Conn()))
		sub := Closing(c.Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		popped := Async(func() *redis.StringSliceCmd { return c.BLPop(ctx, 0, "jobs") })
		Eventually(old.Count).WithArguments("blpop").Should(BeNumerically(">", 0))
		moved := Async(func() bool {
			Together(8, func(int) {
				for Must(c.GetDel(ctx, "k")).Val() != "next" {
					Elapse(time.Millisecond)
				}
			})
			return true
		})
		old.announce("MOVING", 1, ":15\r\n", fakeserver.Bulk(next.Addr()))
		Await(moved)
		Expect(Await(popped).Result()).To(Equal([]string{"jobs", "next"}))
		Expect(conn.Get(ctx, "k").Result()).To(Equal("next"))
		Eventually(next.subscribers.All).Should(HaveLen(1))
		Eventually(func() (any, error) {
			next.subscribers.All()[0].Write(push(fakeserver.Bulk("message"), fakeserver.Bulk("news"), fakeserver.Bulk("hello")))
			return sub.ReceiveTimeout(ctx, 20*time.Millisecond)
		}).Should(HaveField("Payload", "hello"))
	})

	It("move a client that only subscribes", func() {
		sub := Closing(connect(enabled).Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		old.announce("MOVING", 1, ":15\r\n", fakeserver.Bulk(next.Addr()))
		Eventually(next.subscribers.All).ShouldNot(BeEmpty())
	})

	It("have the client dial its own address again, if they name none or one that is closed", func() {
		c := Ready(connect(enabled))
		redials := func() int {
			Must(c.Get(ctx, "k"))
			return old.Accepted() - 1
		}
		old.announce("MOVING", 1, ":1\r\n", "_\r\n")
		Eventually(redials).Should(Equal(1))
		next.Close()
		old.announce("MOVING", 2, ":15\r\n", fakeserver.Bulk(next.Addr()))
		Eventually(redials).Should(Equal(2))
	})

	It("do no harm if they are malformed", func() {
		c := Ready(connect(enabled))
		old.announce("MOVING", 1)
		old.announce("MOVING", 2, "+soon\r\n", "*0\r\n")
		old.announce("SHRINKING", 3)
		old.listeners.All()[0].Write(">0\r\n")
		Expect(c.Get(ctx, "k").Result()).To(Equal("old"))
		Expect(old.Accepted()).To(Equal(1))
	})
})
