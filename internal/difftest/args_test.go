package difftest_test

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("Args", Ordered, ContinueOnFailure, func() {
	var (
		ours *redis.Client
		peer *goredis.Client
	)
	BeforeAll(func() {
		ours = Connect(redis.Options{Dialer: NoDial})
		ours.AddHook(ourSink{})
		peer = goredis.NewClient(&goredis.Options{Dialer: NoDial})
		peer.AddHook(peerSink{})
		DeferCleanup(peer.Close)
	})

	for _, method := range commandsOf[redis.Cmdable]() {
		It(method.Name, func() {
			ourMethod, peerMethod := bound(method.Name, ours, peer)
			g := newGenerator(method, false)
			for _, c := range g.calls(g.scale(15)) {
				got, want := c.on(ourMethod), c.on(peerMethod)
				Expect(got.panicked).To(BeNil(), "%v", c)
				if got.err != nil && want.err != nil {
					continue // both refuse
				}
				// Rendering is slower, and needed only for the clients' own types.
				sameRequest := func() bool { return reflect.DeepEqual(got.args, want.args) || got.request() == want.request() }
				if got.err != nil || want.err != nil || !sameRequest() {
					expectAllowed(c, got, want)
				}
			}
		})
	}
})
