package options_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type validator interface{ Validate() error }

// clientsOf returns every client that can be made from opt.
func clientsOf(opt validator) []redis.UniversalClient {
	switch opt := opt.(type) {
	case *redis.Options:
		return []redis.UniversalClient{redis.NewClient(opt)}
	case *redis.ClusterOptions:
		return []redis.UniversalClient{redis.NewClusterClient(opt)}
	case *redis.RingOptions:
		return []redis.UniversalClient{redis.NewRing(opt)}
	case *redis.FailoverOptions:
		return []redis.UniversalClient{redis.NewFailoverClient(opt), redis.NewFailoverClusterClient(opt)}
	}
	return []redis.UniversalClient{redis.NewUniversalClient(opt.(*universal))}
}

// everyKind returns options of each type, and for each client, with the first address and
// the settings of base.
func everyKind(base universal) []validator {
	base.Logger = Quiet
	cluster := base
	cluster.IsClusterMode = true
	failover := base
	failover.MasterName = "m"
	routed := failover
	routed.RouteRandomly = true
	ring := &redis.RingOptions{
		Addrs: map[string]string{"a": base.Addrs[0]}, Dialer: base.Dialer, Logger: Quiet,
		Protocol: base.Protocol, PoolSize: base.PoolSize, ReadTimeout: base.ReadTimeout, DB: base.DB,
		MinIdleConns: base.MinIdleConns, Cache: base.Cache,
	}
	return []validator{base.Simple(), base.Cluster(), failover.Failover(), ring, &base, &cluster, &failover, &routed}
}

// expectFault checks that Validate names cause, and that calls fail with the same text.
func expectFault(opt validator, cause string) {
	GinkgoHelper()
	err := opt.Validate()
	Expect(err).To(MatchError(ContainSubstring(cause)), "%v", opt) // so the clients below dial nothing
	for _, c := range clientsOf(opt) {
		Expect(Closing(c).Ping(ctx).Err()).To(MatchError(err.Error()), "%v", opt)
	}
}

var _ = Describe("Validate", func() {
	DescribeTable("reports what a call would, for every kind of client",
		func(cause string, opt universal) {
			opt.Addrs = addrs("h.test")
			opt.Dialer = NoDial
			for _, opt := range everyKind(opt) {
				expectFault(opt, cause)
			}
		},
		byURL,
		Entry(nil, "Protocol is 4", universal{Protocol: 4}),
		Entry(nil, "PoolSize is -1", universal{PoolSize: -1}),
		Entry(nil, "ReadTimeout is -1m0s", universal{ReadTimeout: -time.Minute}),
		Entry(nil, "Cache needs RESP3", universal{Protocol: 2, Cache: &redis.CacheOptions{}}),
		Entry(nil, "Cache.MaxBytes is -1", universal{Cache: &redis.CacheOptions{MaxBytes: -1}}),
	)

	DescribeTable("reports what one kind alone can have",
		func(cause string, opt validator) { expectFault(opt, cause) },
		byURL,
		Entry(nil, `Network is "pigeon"`, &redis.Options{Network: "pigeon", Addr: "h.test"}),
		Entry(nil, "DB is -1", &universal{MasterName: "m", Addrs: addrs("a"), DB: -1, Dialer: NoDial}),
		Entry(nil, "no nodes", (*redis.ClusterOptions)(nil)),
		Entry(nil, "MasterName is empty", (*redis.FailoverOptions)(nil)),
		Entry(nil, "SentinelAddrs is empty", &redis.FailoverOptions{MasterName: "m"}),
		Entry(nil, "database 0", &universal{Addrs: addrs("a b"), DB: 1, Dialer: NoDial}),
		Entry(nil, "blank", &universal{Addrs: []string{" "}, Dialer: NoDial}),
		Entry(nil, `blank (shard "b")`, &redis.RingOptions{Addrs: map[string]string{"a": "h", "b": "", "c": ""}, Dialer: NoDial, Logger: Quiet}),
	)

	It("takes nil for the defaults", func() {
		Expect((*redis.Options)(nil).Validate()).To(Succeed())
		Expect((*universal)(nil).Validate()).To(Succeed())
		Expect((*redis.RingOptions)(nil).Validate()).To(MatchError(ContainSubstring("Addrs is empty")))
	})

	It("passes good options, and neither changes them, dials, nor starts or calls anything", func() {
		var dials DialLog
		noClient := func(*redis.Options) *redis.Client { panic("called") }
		noSlots := func(context.Context) ([]redis.ClusterSlot, error) { panic("called") }
		all := everyKind(universal{Addrs: []string{" h "}, Dialer: dials.Dial, MinIdleConns: 2, ReadTimeout: -1, Cache: &redis.CacheOptions{}})
		all = append(all,
			&redis.ClusterOptions{ClusterSlots: noSlots, NewClient: noClient},
			&redis.RingOptions{Addrs: map[string]string{"a": "h"}, NewClient: noClient})
		running := gleak.Goroutines()
		for _, opt := range all {
			before := fmt.Sprint(opt)
			Expect(opt.Validate()).To(Succeed(), before)
			Expect(fmt.Sprint(opt)).To(Equal(before))
		}
		Expect(gleak.Goroutines()).NotTo(gleak.HaveLeaked(running))
		Expect(dials.All()).To(BeEmpty())
	})
})

var _ = DescribeTable("An address that cannot be one is named for what it is, by every kind of client",
	func(addr, cause string) {
		for _, opt := range everyKind(universal{Addrs: []string{addr}}) {
			expectFault(opt, cause)
			Expect(opt.Validate().Error()).NotTo(ContainSubstring(secret))
		}
	},
	byURL,
	Entry(nil, "redis://h.test", "use ParseURL"),
	Entry(nil, "rediss://:"+secret+"@h.test:6380/0", "use ParseURL"),
	Entry(nil, "h.test:6380,password="+secret+",ssl=True", "ParseUniversalURL"),
	Entry(nil, "a.test:1,b.test:2", "its own element"),
	Entry(nil, "a.test;b.test", "its own element"),
	Entry(nil, `["a.test:1", "b.test:2"]`, "its own element"),
	Entry(nil, `"h.test:6379"`, "quotes"),
	Entry(nil, "'h.test'", "quotes"),
	Entry(nil, "h.test 6379", "a space"),
	Entry(nil, "h.test:6379 "+secret, "a space"),
	Entry(nil, "\ufeffh.test:6379", "invisible"),
	Entry(nil, "h.test:"+secret, "1 to 65535"),
	Entry(nil, "h.test:65536", "1 to 65535"),
	Entry(nil, "h.test:-1", "1 to 65535"),
	Entry(nil, "h.test:0", "1 to 65535"),
	Entry(nil, "${REDIS_HOST}:6379", "not filled in"),
	Entry(nil, "h.test:$PORT", "not filled in"),
	Entry(nil, "%REDIS_HOST%", "not filled in"),
	Entry(nil, "{{ .Values.redis }}:6379", "not filled in"),
	Entry(nil, "<host>:<port>", "not filled in"),
	Entry(nil, ".redis.test:6379", "is empty"),
	Entry(nil, "6379", "Write localhost:6379"),
	Entry(nil, "6379:6379", "Write localhost:6379"),
	Entry(nil, "127.0.0.1.6379", "a colon comes before the port"),
	Entry(nil, "127.0.0.256:6379", "up to 255"),
	Entry(nil, "::1:6379", "in brackets"),
	Entry(nil, "h.test:6379/0", "Put that in DB"),
	Entry(nil, "./redis.sock", "must start with a slash"),
	Entry(nil, "/"+strings.Repeat("s", 107), "at most 107 bytes"),
)
