package acl_test

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

const (
	valkeyRow    = "Valkey, without Sentinel or a cluster"
	sentinelsRow = "Sentinel: on the sentinels"
	serversRow   = "Sentinel: on the servers"
	replicasRow  = "Replica reads, Zone"
)

var _ = feature(valkeyRow, "follows a redirect", func(t *trial) {
	valkey := testkit.Valkey(GinkgoT())
	pair := []*redistest.Server{redistest.Start(GinkgoT(), valkey), redistest.Start(GinkgoT(), valkey)}
	t.grant(pair, "+incr +eval")
	t.unused = []string{"+dbsize"} // for when the new primary is gone too
	opt := redis.Options{Addr: pair[0].Addr(), Username: user, Password: password}
	c := Connect(opt)
	scripter := Connect(opt)
	Must(c.Incr(ctx, "app:before"))
	Must(scripter.Incr(ctx, "app:before"))

	host, port, _ := net.SplitHostPort(pair[1].Addr())
	Must(t.admin().Do(ctx, "replicaof", host, port))
	err := c.Incr(ctx, "app:after").Err()
	if t.hasOptional {
		Expect(t.admins[1].Get(ctx, "app:after").Val(), err).To(Equal("1"))
		script := func() (int, error) {
			return scripter.Eval(ctx, "return redis.call('INCR', KEYS[1])", []string{"app:after"}).Int()
		}
		Eventually(script).Should(Equal(2))
	} else {
		Expect(err).To(MatchError(ContainSubstring("READONLY")))
	}
})

// startSentinel returns a master, a replica and a sentinel that know the user, and its options.
func startSentinel(t *trial) (*redistest.Sentinel, redis.FailoverOptions) {
	GinkgoHelper()
	group := redistest.StartSentinel(GinkgoT(), 1, 1)
	for _, s := range append(group.Replicas(), group.Master()) {
		admin := setUser(s, append(t.rules("Any client", serversRow), "+incr", "+get"))
		Must(admin.ConfigRewrite(ctx))
		t.admins = append(t.admins, admin)
	}
	t.admins = append(t.admins, setUser(group.Sentinels()[0], t.rules("Any client", sentinelsRow)))
	return group, redis.FailoverOptions{
		MasterName: group.MasterName(), SentinelAddrs: group.Addrs(),
		Username: user, Password: password, SentinelUsername: user, SentinelPassword: password,
	}
}

var _ = feature(sentinelsRow, "follows a failover", func(t *trial) {
	t.spare(strings.Join(t.rules(sentinelsRow), " ")) // a sentinel has no command statistics
	group, opt := startSentinel(t)
	heir := group.Replicas()[0]
	c := ConnectFailover(opt)
	Must(c.Incr(ctx, "app:n"))
	Must(ConnectSentinel(redis.Options{Addr: group.Addrs()[0]}).Failover(ctx, group.MasterName()))
	Eventually(func() string { return c.Health(ctx)[0].Addr }).Should(Equal(heir.Addr()))
	Eventually(func() error { return c.Incr(ctx, "app:after").Err() }).Should(Succeed())
	Expect(t.admin().Get(ctx, "app:after").Result()).To(Equal("1"))
})

var _ = feature(serversRow, "reads from a replica, and goes on after a restart of the master", func(t *trial) {
	group, opt := startSentinel(t)
	Must(ConnectSentinel(redis.Options{Addr: group.Addrs()[0]}).Set(ctx, group.MasterName(), "down-after-milliseconds", "30000"))
	c := ConnectFailover(opt)
	Must(c.Incr(ctx, "app:n"))
	Eventually(func() (string, error) { return c.Get(redis.FromReplica(ctx), "app:n").Result() }).Should(Equal("1"))
	if t.hasOptional {
		Expect(t.refusals()).To(BeEmpty()) // the restart empties the log
	}

	Expect(group.Master().Restart()).To(Succeed())
	Eventually(func() error { return c.Incr(ctx, "app:n").Err() }).Should(Succeed())
	t.spare("+pubsub|numsub +unsubscribe") // unless the sentinel is the first to notice the restart
})

func clusterOptions() redis.ClusterOptions {
	return redis.ClusterOptions{Addrs: cluster.Addrs(), Username: user, Password: password}
}

var _ = feature("Cluster", "follows a migration, and reaches every master", func(t *trial) {
	t.grant(cluster.Nodes(), "+incr +keys")
	key := "app:" + strconv.FormatBool(t.hasOptional)
	c := ConnectCluster(clusterOptions())
	Expect(c.Keys(ctx, key).Result()).To(BeEmpty())

	slot := topology.Slot(key)
	from := slices.Index(cluster.Nodes(), cluster.MasterOf(slot))
	source := t.admins[from]
	target := t.admins[1-from]
	Must(target.Do(ctx, "cluster", "setslot", slot, "importing", source.ClusterMyID(ctx).Val()))
	Must(source.Do(ctx, "cluster", "setslot", slot, "migrating", target.ClusterMyID(ctx).Val()))
	Expect(c.Incr(ctx, key).Result()).To(BeEquivalentTo(1))
	Expect(cluster.MigrateSlot(slot, cluster.Nodes()[1-from])).To(Succeed())
	Expect(c.Incr(ctx, key).Result()).To(BeEquivalentTo(2))
	Expect(c.Keys(ctx, key).Result()).To(ConsistOf(key))
	Expect(c.Health(ctx)).To(HaveEach(HaveField("Err", Succeed())))
})

var _ = feature(replicasRow, "reach a replica", func(t *trial) {
	t.spare("+dbsize") // for a replica that is just starting
	t.grant(cluster.Nodes(), "+incr +get", "Cluster")
	replicas := t.admins[2:]
	readsOnReplicas := func() int { return TimesRun(replicas[0], "get") + TimesRun(replicas[1], "get") }
	for _, choose := range []func(*redis.ClusterOptions){
		func(o *redis.ClusterOptions) { o.ReadOnly = true },
		func(o *redis.ClusterOptions) {
			o.Zone = "here"
			o.ZoneOf = func(string) string { return "here" }
		},
	} {
		opt := clusterOptions()
		choose(&opt)
		c := ConnectCluster(opt)
		n := Must(c.Incr(ctx, "app:read")).Val()
		before := readsOnReplicas()
		Eventually(func() (int64, error) { return c.Get(ctx, "app:read").Int64() }).Should(Equal(n))
		Expect(readsOnReplicas()).To(BeNumerically(">", before))
	}
})

var _ = feature("Ring", "stands in for a shard, and gives its keys back", func(t *trial) {
	t.spare("+pexpire") // for a long cleaning, and for a shard that is removed
	shards := []*redistest.Server{redistest.Start(GinkgoT()), redistest.Start(GinkgoT())}
	t.grant(shards, "", valkeyRow)
	proxy := faultproxy.Start(GinkgoT(), shards[0].Addr())
	c := ConnectRing(redis.RingOptions{
		Addrs:    map[string]string{"a": proxy.Addr(), "b": shards[1].Addr()},
		Username: user, Password: password, HeartbeatFrequency: 20 * time.Millisecond,
	})
	for i := range 20 {
		Must(c.Set(ctx, "app:"+Key(i), "old", 0))
	}
	keys := Must(t.admin().Keys(ctx, "app:*")).Val()

	proxy.Refuse()
	proxy.CutAll()
	Eventually(func() error { return c.Set(ctx, keys[0], "new", time.Hour).Err() }).Should(Succeed())
	Must(c.Del(ctx, keys[1]))
	Expect(c.Get(ctx, keys[0]).Result()).To(Equal("new"))

	Expect(proxy.Accept()).To(Succeed())
	Eventually(func() []any { return t.admin().MGet(ctx, keys[:3]...).Val() }).Should(Equal([]any{"new", nil, "old"}))
	Eventually(func() ([]string, error) { return t.admins[1].Keys(ctx, "redwing:ring:*").Result() }).Should(BeEmpty())
})
