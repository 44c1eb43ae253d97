package cluster_test

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

var _ = Describe("reading from replicas", func() {
	var (
		master, replica string
		proxies         map[string]*faultproxy.Proxy
		key             = tagOn(2, 3)
	)

	// reading returns a client, and a function that tells which node answers a Get.
	reading := func(ctx context.Context, opt redis.ClusterOptions) (*redis.ClusterClient, func() string) {
		master = masters()[2].Addr()
		replica = replicaOf(2).Addr()
		proxies, opt.Dialer = proxied(cluster.Addrs()...)
		c := ConnectCluster(withDefaults(opt))
		var last atomic.Value
		c.OnNewNode(func(node *redis.Client) {
			node.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				if cmd.Name() == "get" {
					last.Store(node.Options().Addr)
				}
				return next(ctx, cmd)
			}})
		})
		Expect(c.Pipelined(ctx, func(p redis.Pipeliner) error {
			p.Set(ctx, key, "v", 0)
			return p.Do(ctx, "wait", 1, 0).Err()
		})).To(HaveLen(2))
		return c, func() string {
			Expect(c.Get(ctx, key).Result()).To(Equal("v"))
			return last.Load().(string)
		}
	}

	It("is off by default", func(ctx context.Context) {
		c, reader := reading(ctx, redis.ClusterOptions{})
		Expect(reader()).To(Equal(master))
		Expect(c.SlaveForKey(ctx, key)).To(HaveField("Options().Addr", replica))
	})

	Context("when a caller's deadline passes", func() {
		// timeOut silences the replica, and lets one read run into its deadline there.
		timeOut := func(c *redis.ClusterClient) {
			GinkgoHelper()
			proxies[replica].Freeze()
			Expect(c.Get(Within(200*time.Millisecond), key).Err()).To(MatchError(context.DeadlineExceeded))
		}
		chosen := func(ctx context.Context, c *redis.ClusterClient) (*redis.Client, error) {
			return c.SlaveForKey(ctx, key)
		}

		It("holds nothing against the node", func(ctx context.Context) {
			c, reader := reading(ctx, redis.ClusterOptions{ReadOnly: true, ContextTimeoutEnabled: true, ReadTimeout: time.Minute})
			Expect(reader()).To(Equal(replica))
			timeOut(c)
			Consistently(chosen).WithArguments(ctx, c).Should(HaveField("Options().Addr", replica))
			proxies[replica].Thaw()
			Expect(reader()).To(Equal(replica))
		})

		It("finds out for itself that the node hangs, and that it is back", func(ctx context.Context) {
			c, reader := reading(ctx, redis.ClusterOptions{
				ReadOnly: true, ContextTimeoutEnabled: true, ReadTimeout: 2 * time.Second, ClusterStateReloadInterval: -1,
			})
			Expect(reader()).To(Equal(replica))
			timeOut(c)
			Eventually(chosen).WithArguments(ctx, c).Should(HaveField("Options().Addr", master))
			proxies[replica].Thaw()
			Eventually(chosen).WithArguments(ctx, c).Should(HaveField("Options().Addr", replica))
		})
	})

	It("falls back on the master while the replica does not work", func(ctx context.Context) {
		_, reader := reading(ctx, redis.ClusterOptions{ReadOnly: true})
		Expect(reader()).To(Equal(replica))
		proxies[replica].Refuse()
		proxies[replica].CutAll()
		Expect(reader()).To(Equal(master))
		Expect(proxies[replica].Accept()).To(Succeed())
		Eventually(reader).Should(Equal(replica))
	})

	It("leaves a pipeline that writes on the master", func(ctx context.Context) {
		c, _ := reading(ctx, redis.ClusterOptions{ReadOnly: true})
		proxies[master].SetLatency(20 * time.Millisecond)
		p := c.Pipeline()
		p.Set(ctx, key, "new", 0)
		get := p.Get(ctx, key)
		Expect(p.Exec(ctx)).To(HaveLen(2))
		Expect(get.Val()).To(Equal("new"))

		proxies[master].Freeze()
		p.Exists(ctx, key)
		Expect(p.Exec(ctx)).To(HaveLen(1))
	})

	It("uses both nodes with RouteRandomly", func(ctx context.Context) {
		_, reader := reading(ctx, redis.ClusterOptions{RouteRandomly: true})
		Eventually(reader).Should(Equal(master))
		Eventually(reader).Should(Equal(replica))
	})

	It("uses the nearer node with RouteByLatency", func(ctx context.Context) {
		_, reader := reading(ctx, redis.ClusterOptions{RouteByLatency: true, ClusterStateReloadInterval: time.Millisecond})
		for _, pair := range [][2]string{{master, replica}, {replica, master}} {
			proxies[pair[0]].SetLatency(30 * time.Millisecond)
			proxies[pair[1]].SetLatency(0)
			Eventually(reader).MustPassRepeatedly(10).Should(Equal(pair[1]))
		}
	})
})
