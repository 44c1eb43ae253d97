package ring_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-rendezvous"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type fixedHash string

func (h fixedHash) Get(string) string { return string(h) }

var _ = Describe("placement", func() {
	It("follows rendezvous hashing of the names, and hash tags", func(ctx context.Context) {
		r, hash := ConnectRing(withDefaults(redis.RingOptions{})), rendezvous.New(names, xxhash.Sum64String)
		for _, key := range sharded.Fill(ctx, r, 100) {
			tagged := "x{" + key + "}y"
			Expect(r.Set(ctx, tagged, 1, 0).Err()).To(Succeed())
			Expect(direct[hash.Lookup(key)].Exists(ctx, key, tagged).Result()).To(BeEquivalentTo(2))
		}
	})

	It("publishes on the channel's shard", func(ctx context.Context) {
		r := ConnectRing(withDefaults(redis.RingOptions{}))
		sub := direct["b"].Subscribe(ctx, KeyOn(r, servers["b"].Addr()))
		DeferCleanup(sub.Close)
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		for range 10 {
			Expect(r.Publish(ctx, KeyOn(r, servers["b"].Addr()), "m").Result()).To(BeEquivalentTo(1))
		}
	})

	It("uses the ConsistentHash that it is given", func(ctx context.Context) {
		with := func(h redis.ConsistentHash) *redis.Ring {
			return ConnectRing(withDefaults(redis.RingOptions{NewConsistentHash: func([]string) redis.ConsistentHash { return h }}))
		}
		sharded.Fill(ctx, with(fixedHash("b")), 10)
		Expect(direct["b"].DBSize(ctx).Result()).To(BeEquivalentTo(10))
		Expect(with(fixedHash("z")).Get(ctx, "k").Err()).To(MatchError(ContainSubstring(`"z"`)))
		Expect(with(nil).Get(ctx, "k").Err()).To(MatchError(ContainSubstring("NewConsistentHash")))
	})

	It("counts a server with two names once", func(ctx context.Context) {
		r := ConnectRing(withDefaults(redis.RingOptions{Addrs: map[string]string{"x": servers["a"].Addr(), "y": " " + servers["a"].Addr()}}))
		sharded.Fill(ctx, r, 10)
		Expect(r.DBSize(ctx).Result()).To(BeEquivalentTo(10))
		Expect(r.Len()).To(Equal(2))
		Expect(r.GetShardClients()).To(HaveLen(1))
	})
})

var _ = Describe("keys on different shards", func() {
	var r *redis.Ring
	var a, b string
	BeforeEach(func() {
		r = ConnectRing(withDefaults(redis.RingOptions{}))
		a = KeyOn(r, servers["a"].Addr())
		b = KeyOn(r, servers["b"].Addr())
	})

	It("splits MSet", func(ctx context.Context) {
		Expect(r.MSet(ctx, a, 1, b, 2).Result()).To(Equal("OK"))
		Expect(direct["a"].Get(ctx, a).Result()).To(Equal("1"))
		Expect(direct["b"].Get(ctx, b).Result()).To(Equal("2"))
	})

	It("refuses a command that cannot be split", func(ctx context.Context) {
		for _, err := range []error{
			r.SUnion(ctx, a, b).Err(), r.MSetNX(ctx, a, 1, b, 2).Err(), r.Rename(ctx, a, b).Err(),
			r.Eval(ctx, "return 1", []string{a, b}).Err(), r.BLPop(ctx, time.Second, a, b).Err(),
		} {
			Expect(err).To(MatchError(ContainSubstring("different shards")))
		}
		Expect(r.MSetNX(ctx, a, 1, "{"+a+"}2", 2).Result()).To(BeTrue())
	})

	It("runs a transaction on each", func(ctx context.Context) {
		p := r.TxPipeline()
		p.Incr(ctx, a)
		p.IncrBy(ctx, b, 5)
		both := p.MGet(ctx, a, b)
		Expect(p.Exec(ctx)).To(HaveLen(3))
		Expect(both.Val()).To(Equal([]any{"1", "5"}))

		ran, aborted := p.Incr(ctx, a), p.Incr(ctx, b)
		p.Do(ctx, "incr", b, "surplus")
		Expect(sharded.ExecErr(ctx, p)).To(Satisfy(redis.IsExecAbortError))
		Expect(ran.Result()).To(BeEquivalentTo(2))
		Expect(aborted.Err()).To(Satisfy(redis.IsExecAbortError))
	})

	It("keeps Watch from writing a key to the wrong shard", func(ctx context.Context) {
		Expect(r.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, b).Err() })
			return err
		}, a)).To(MatchError(ContainSubstring("same shard")))
		Expect(r.DBSize(ctx).Result()).To(BeZero())
	})
})

var _ = Describe("options", func() {
	It("fills in the defaults, once", func() {
		r := ConnectRing(withDefaults(redis.RingOptions{ReadTimeout: -1, DB: 2}))
		opt, node := r.Options(), r.GetShardClients()[0].Options()
		Expect(opt.HeartbeatFrequency).To(Equal(500 * time.Millisecond))
		Expect([]int{opt.MaxRetries, node.MaxRetries, node.DB}).To(Equal([]int{3, 0, 2}))
		Expect([]time.Duration{opt.ReadTimeout, node.ReadTimeout}).To(HaveEach(BeZero()))
	})

	It("has no shards without addresses", func(ctx context.Context) {
		r := Closing(redis.NewRing(nil))
		Expect(r.Get(ctx, "k").Err()).To(MatchError("redis: all ring shards are down"))
		Expect(r.Keys(ctx, "*").Err()).To(MatchError("redis: all ring shards are down"))
		r.SetAddrs(addrsOf("a"))
		Expect(r.Ping(ctx).Err()).To(Succeed())
	})

	DescribeTable("fails every call with what is wrong",
		func(ctx context.Context, opt redis.RingOptions, cause string) {
			opt.Dialer = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("dialed") }
			r := ConnectRing(withDefaults(opt))
			for _, err := range []error{r.Get(ctx, "k").Err(), r.Ping(ctx).Err(), r.Del(ctx, "a", "b").Err()} {
				Expect(err).To(MatchError(ContainSubstring(cause)))
				Expect(strings.Contains(err.Error(), "secret")).To(BeFalse())
			}
		},
		Entry(nil, redis.RingOptions{Protocol: 4}, "Protocol"),
		Entry(nil, redis.RingOptions{Addrs: map[string]string{"x": "redis://:secret@host"}}, `shard "x"`),
		Entry(nil, redis.RingOptions{NewClient: func(*redis.Options) *redis.Client { return nil }}, "NewClient"),
	)
})
