package difftest_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

// A family is methods that work on the same data.
type family struct {
	name    string
	methods []reflect.Method
	// fixture has commands that are run for each of the keys "a" and "b", as KEY.
	fixture string
	kvrocks bool
}

func matching(methods string) []reflect.Method {
	re := exactly(methods)
	return slices.DeleteFunc(commandsOf[redis.Cmdable](), func(m reflect.Method) bool { return !re.MatchString(m.Name) })
}

func except(names string, methods []reflect.Method) []reflect.Method {
	re := exactly(names)
	return slices.DeleteFunc(methods, func(m reflect.Method) bool { return re.MatchString(m.Name) })
}

// Left out are Migrate, which makes the server dial; Restore, which needs a dump;
// and the commands that Redis 8.8 or Kvrocks lack.
var families = []family{
	{name: "strings", methods: commandsOf[redis.StringCmdable](), fixture: "set KEY 12"},
	{name: "keys", methods: except("Migrate|Restore.*", commandsOf[redis.GenericCmdable]()), fixture: "rpush KEY 2 1; expire a 100"},
	{name: "hashes", methods: except("HImport.*", commandsOf[redis.HashCmdable]()), fixture: "hset KEY a 1 b 2"},
	{name: "lists", methods: commandsOf[redis.ListCmdable](), fixture: "rpush KEY a b a"},
	{name: "sets", methods: commandsOf[redis.SetCmdable](), fixture: "sadd KEY a KEY"},
	{name: "sorted sets", methods: commandsOf[redis.SortedSetCmdable](), fixture: "zadd KEY 1 a 2.5 KEY inf d"},
	{name: "bitmaps", methods: commandsOf[redis.BitMapCmdable](), fixture: "set KEY bits"},
	{name: "HyperLogLog", methods: commandsOf[redis.HyperLogLogCmdable](), fixture: "pfadd KEY a KEY"},
	{name: "geo", methods: commandsOf[redis.GeoCmdable](), fixture: "geoadd KEY 0.1 0.1 a 0.11 0.1 b"},
	{name: "streams", methods: commandsOf[redis.StreamCmdable](), fixture: "xadd KEY 1-1 a 1; xadd KEY 2-1 a 2 b 3; xadd KEY 3-1 b 4; " +
		"xgroup create KEY a 0; xgroup create KEY b 0; xreadgroup group a a count 2 streams KEY >; xdel b 1-1"},
	{name: "arrays", methods: commandsOf[redis.ArrayCmdable](), fixture: "arinsert KEY a 7 b; arset KEY 5 12"},
	{name: "vector sets", methods: commandsOf[redis.VectorSetCmdable](), fixture: `vadd KEY values 2 1 0 a setattr {"n":1}; vadd KEY values 2 1 1 b`},
	{name: "JSON", methods: commandsOf[redis.JSONCmdable](), kvrocks: true, fixture: `json.set KEY $ {"a":[1,"x"],"b":true,"n":2,"o":{"a":1},"s":"x"}`},
	{name: "Bloom filters", methods: except("BFScanDump|BFLoadChunk", matching("BF.*")), kvrocks: true, fixture: "bf.add KEY a"},
	{name: "server", fixture: "set KEY 1; acl setuser a on ~a +get; config set slowlog-log-slower-than 0 slowlog-max-len 4",
		methods: matching("Eval(RO)?|ACL(Cat.*|GetUser|List|Log|Users|WhoAmI)|ClientInfo|CommandGetKeys.*|CommandList|ConfigGet|" +
			"DBSize|Echo|Info(Map)?|Latency|MemoryUsage|Ping|PubSub.*|SlowLogGet|Time")},
}

func (f family) load(client *redis.Client) error {
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.FlushAll(ctx)
		for _, key := range []string{"a", "b"} {
			for line := range strings.SplitSeq(strings.ReplaceAll(f.fixture, "KEY", key), ";") {
				var args []any
				for word := range strings.FieldsSeq(line) {
					args = append(args, word)
				}
				p.Do(ctx, args...)
			}
		}
		return nil
	})
	return err
}

var _ = Describe("Results", Ordered, ContinueOnFailure, func() {
	var server *redistest.Server
	BeforeAll(func() { server = redistest.Start(GinkgoT()) })

	for _, f := range families {
		for _, protocol := range []int{2, 3} {
			Context(fmt.Sprintf("of %s, RESP%d:", f.name, protocol), func() {
				var (
					ours *redis.Client
					peer *goredis.Client
				)
				BeforeAll(func() {
					addr := server.Addr()
					if f.kvrocks {
						addr = testkit.StartKvrocks(GinkgoT())
					} else if !server.AtLeast("8.8") {
						Skip("needs Redis 8.8")
					}
					var t tape
					ours = Connect(redis.Options{Addr: addr, Protocol: protocol, Dialer: t.dial})
					peer = goredis.NewClient(&goredis.Options{Addr: fakeserver.Start(GinkgoT(), t.play).Addr(), Protocol: protocol, MaxRetries: -1})
					DeferCleanup(peer.Close)
				})
				for _, method := range f.methods {
					It(method.Name, func() { f.compare(method, ours, peer) })
				}
			})
		}
	}
})

// compare calls a method until the server has accepted enough of the calls.
func (f family) compare(method reflect.Method, ours *redis.Client, peer *goredis.Client) {
	ourMethod, peerMethod := bound(method.Name, ours, peer)
	g := newGenerator(method, true)
	accepted, enough, dirty := 0, g.scale(2), true
	var refusal error
	for i := 0; i < 500 && accepted < enough; i++ {
		if dirty {
			Expect(f.load(ours)).To(Succeed())
			dirty = false
		}
		c := g.next()
		got := c.on(ourMethod)
		Expect(got.panicked).To(BeNil(), "%v", c)
		if got.err == nil || errors.Is(got.err, redis.Nil) {
			accepted++
			dirty = !cmdinfo.Lookup(got.args).Is(cmdinfo.ReadOnly)
		} else {
			refusal = got.err
		}
		if !got.sendable() {
			continue
		}
		if want := c.on(peerMethod); got.request() != want.request() || got.result() != want.result() {
			expectAllowed(c, got, want)
		}
	}
	Expect(accepted).To(BeNumerically(">", 0), "every call was refused, the last with: %v", refusal)
}
