package difftest_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// ringKeys returns keys with and without hash tags, and with stray braces.
func ringKeys() []string {
	keys := []string{"{}", "{}a", "{a}", "a{b}c", "{a}{b}", "{{a}}", "}a{", "{}{a}", "{a", "ключ{é}", "\x00\r\n"}
	random := rand.New(rand.NewPCG(*seed, 0))
	for i := range 200 {
		key := make([]byte, 1+random.IntN(10))
		for j := range key {
			key[j] = "{}abc:0"[random.IntN(7)]
		}
		keys = append(keys, string(key), fmt.Sprint("user:", i))
	}
	return keys
}

// shards gives each name an address, which is never dialed.
func shards(names ...string) map[string]string {
	addrs := map[string]string{}
	for i, name := range names {
		addrs[name] = fmt.Sprint("127.0.0.1:", 1+i)
	}
	return addrs
}

var _ = DescribeTable("a Ring puts each key on the shard that go-redis picks", func(names ...string) {
	var got, want string
	note := func(dst *string, addr string) func(string) {
		return func(command string) {
			if command != "ping" {
				*dst = addr
			}
		}
	}
	ours := ConnectRing(redis.RingOptions{
		Addrs: shards(names...), Dialer: NoDial, HeartbeatFrequency: time.Hour,
		NewClient: func(opt *redis.Options) *redis.Client {
			client := redis.NewClient(opt)
			client.AddHook(ourSink{note(&got, opt.Addr)})
			return client
		},
	})
	peer := goredis.NewRing(&goredis.RingOptions{
		Addrs: shards(names...), Dialer: NoDial, HeartbeatFrequency: time.Hour,
		NewClient: func(opt *goredis.Options) *goredis.Client {
			client := goredis.NewClient(opt)
			client.AddHook(peerSink{note(&want, opt.Addr)})
			return client
		},
	})
	DeferCleanup(peer.Close)

	compare := func(shardCount int) {
		used := map[string]bool{}
		for _, key := range ringKeys() {
			Expect(ours.Get(ctx, key).Err()).To(Succeed())
			Expect(peer.Get(ctx, key).Err()).To(Succeed())
			Expect(got).To(Equal(want), "key %q", key)
			used[got] = true
		}
		Expect(used).To(HaveLen(shardCount))
	}
	compare(len(names))

	By("adding a shard")
	names = append(names, "added")
	ours.SetAddrs(shards(names...))
	peer.SetAddrs(shards(names...))
	compare(len(names))
},
	Entry("with one shard", "only"),
	Entry("with three", "shard1", "shard2", "shard3"),
	Entry("with odd names", "a", "A", " a", "{a}", "é", "10.0.0.1:6379", "0"),
)
