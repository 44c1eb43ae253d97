package ring_test

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

// A process is a Ring to which any of the shards can be made to look down.
type process struct {
	*redis.Ring
	down map[string]*atomic.Bool // by address
}

func newProcess(opt redis.RingOptions) process {
	p := process{down: map[string]*atomic.Bool{}}
	for _, addr := range addrsOf(names...) {
		p.down[addr] = new(atomic.Bool)
	}
	// Long enough for a busy machine to keep to it.
	opt.HeartbeatFrequency = 100 * time.Millisecond
	opt.PoolTimeout = time.Minute
	opt.HeartbeatFn = func(_ context.Context, c *redis.Client) bool { return !p.down[c.Options().Addr].Load() }
	p.Ring = ConnectRing(withDefaults(opt))
	return p
}

func (p process) cut(name string, cut bool) { p.down[servers[name].Addr()].Store(cut) }

// set makes a shard look down or up, and waits until so many are live.
func (p process) set(name string, cut bool, live int) {
	GinkgoHelper()
	p.cut(name, cut)
	Eventually(p.Len).Should(Equal(live))
}

// asUser returns the options of a user who has the given ACL rules on every server.
func asUser(rules ...string) redis.RingOptions {
	ctx := context.Background()
	for _, c := range direct {
		Must(c.ACLSetUser(ctx, "app", append([]string{"on", ">secret"}, rules...)...))
		DeferCleanup(func() { Must(c.ACLDelUser(ctx, "app")) })
	}
	return redis.RingOptions{Username: "app", Password: "secret"}
}

// modulo is a ConsistentHash that is not consistent.
type modulo []string

func (m modulo) Get(key string) string { return m[crc32.ChecksumIEEE([]byte(key))%uint32(len(m))] }

var _ = Describe("a shard that returns", func() {
	const keys = 60
	ctx := context.Background()
	setAll := func(r redis.Cmdable, value string) {
		GinkgoHelper()
		for i := range keys {
			Must(r.Set(ctx, Key(i), value, time.Hour))
		}
	}
	values := func(r redis.Cmdable) (all []string) {
		GinkgoHelper()
		for i := range keys {
			value, err := r.Get(ctx, Key(i)).Result()
			Expect(err).To(Or(Succeed(), Equal(redis.Nil)))
			all = append(all, value)
		}
		return all
	}
	// change writes each key but the first ten, by every kind of call, and returns the values.
	change := func(r *redis.Ring) (want []string) {
		GinkgoHelper()
		pipe, tx := r.Pipeline(), r.TxPipeline()
		for i := range 10 {
			Must(r.Set(ctx, Key(10+i), "new", time.Hour))
			pipe.Set(ctx, Key(20+i), "new", 0)
			tx.Set(ctx, Key(30+i), "new", 0)
			Must(r.MSet(ctx, Key(40+i), "new"))
		}
		Expect(errors.Join(ExecErr(pipe.Exec(ctx)), ExecErr(tx.Exec(ctx)))).To(Succeed())
		var deleted []string
		for i := range keys {
			switch {
			case i < 10:
				want = append(want, "old")
			case i < 50:
				want = append(want, "new")
			default:
				want = append(want, "")
				deleted = append(deleted, Key(i))
			}
		}
		Must(r.Del(ctx, deleted...))
		return want
	}

	It("has what was written meanwhile, and keeps the rest", func() {
		p := newProcess(redis.RingOptions{})
		setAll(p, "old")
		p.set("c", true, 2)
		want := change(p.Ring)
		p.set("c", false, 3)
		Expect(values(p)).To(Equal(want))
		for i := 10; i < 20; i++ {
			Expect(p.TTL(ctx, Key(i)).Result()).To(BeNumerically("~", time.Hour, time.Minute))
		}
		Expect(p.DBSize(ctx).Result()).To(BeEquivalentTo(50), "copies or ledgers are left")
	})

	It("is cleaned by a process that starts after the writer has gone", func() {
		p := newProcess(redis.RingOptions{})
		setAll(p, "old")
		p.set("c", true, 2)
		want := change(p.Ring)
		Expect(p.Close()).To(Succeed())
		later := newProcess(redis.RingOptions{})
		Expect(values(later)[10:]).To(Equal(want[10:]))
		Eventually(values).WithArguments(later).Should(Equal(want))
	})

	It("gives no process an older value than another has written, though only one loses it", func() {
		writer, reader := newProcess(redis.RingOptions{}), newProcess(redis.RingOptions{})
		key := KeyOn(writer.Ring, servers["c"].Addr())
		var stop atomic.Bool
		done := Async(func() (rounds int) {
			for ; !stop.Load(); rounds++ {
				Must(writer.Set(ctx, key, rounds, 0))
				// The value is missing if the shard has left in between.
				Expect(reader.Get(ctx, key).Val()).To(BeElementOf(strconv.Itoa(rounds), ""))
			}
			return rounds
		})
		for range 2 {
			writer.set("c", true, 2)
			Eventually(func() int64 { return direct["a"].Exists(ctx, key).Val() + direct["b"].Exists(ctx, key).Val() }).Should(BeEquivalentTo(1))
			Expect(reader.Len()).To(Equal(2))
			writer.set("c", false, 3)
			Eventually(reader.Len).Should(Equal(3))
		}
		stop.Store(true)
		Expect(Await(done)).To(BeNumerically(">", 2))
	})

	It("leaves its stand-ins nothing to bring back, whoever put it there", func() {
		for _, name := range []string{"a", "b"} {
			setAll(direct[name], "stale")
		}
		p := newProcess(redis.RingOptions{})
		setAll(p, "new")
		p.set("c", true, 2)
		for i := range keys {
			value, err := p.Get(ctx, Key(i)).Result()
			if value != "new" {
				Expect(err).To(MatchError(ContainSubstring("a value of unknown age")))
			}
		}
		setAll(p, "newest")
		Expect(values(p)).To(HaveEach("newest"))
	})

	It("stays out for as long as a stand-in is", func() {
		p := newProcess(redis.RingOptions{})
		setAll(p, "old")
		p.set("c", true, 2)
		setAll(p, "new")
		p.set("b", true, 1)
		p.cut("c", false)
		Consistently(p.Len, time.Second).Should(Equal(1))
		Expect(values(p)).NotTo(ContainElement("old"))
		setAll(p, "newest")
		p.set("b", false, 3)
		Expect(values(p)).To(HaveEach("newest"))
	})

	It("has what was written while another was out too", func() {
		p := newProcess(redis.RingOptions{})
		setAll(p, "old")
		p.set("c", true, 2)
		p.set("b", true, 1)
		setAll(p, "new")
		p.set("b", false, 2)
		Expect(values(p)).To(HaveEach("new"))
		p.set("c", false, 3)
		Expect(values(p)).To(HaveEach("new"))
		Expect(p.DBSize(ctx).Result()).To(BeEquivalentTo(keys), "copies or ledgers are left")
	})

	It("has what was written by a user who may run no dangerous command", func() {
		p := newProcess(asUser("~*", "+@all", "-@dangerous"))
		p.set("c", true, 2)
		setAll(p, "new")
		p.set("c", false, 3)
		Expect(values(p)).To(HaveEach("new"))
	})

	It("stays away, and loses nothing, while its values cannot be read", func() {
		p := newProcess(asUser("~*", "+@all"))
		key := KeyOn(p.Ring, servers["c"].Addr())
		p.set("c", true, 2)
		Must(p.Set(ctx, key, "new", 0))
		standIn := shardFor(p.Ring, key)
		Must(standIn.ACLSetUser(ctx, "app", "-get"))
		p.cut("c", false)
		Eventually(func() error { return p.StrLen(ctx, key).Err() }).Should(MatchError(ContainSubstring("leaving or returning")))
		Must(standIn.ACLSetUser(ctx, "app", "+get"))
		Eventually(p.Len).Should(Equal(3))
		Expect(p.Get(ctx, key).Result()).To(Equal("new"))
	})

	It("gets values that take longer to move than the cleaner's lease lasts", func() {
		const count, size = 14, 512 << 10
		link := faultproxy.Start(GinkgoT(), servers["c"].Addr())
		addrs := addrsOf(names...)
		addrs["c"] = link.Addr()
		p := process{Ring: ConnectRing(withDefaults(redis.RingOptions{Addrs: addrs, HeartbeatFrequency: 100 * time.Millisecond}))}
		tag, value := "{"+KeyOn(p.Ring, link.Addr())+"}", strings.Repeat("v", size)
		link.Refuse()
		Eventually(p.Len).Should(Equal(2))
		for i := range count {
			Must(p.Set(ctx, tag+Key(i), value, 0))
		}
		link.Throttle(count * size / 6)
		Expect(link.Accept()).To(Succeed())
		Eventually(p.Len, time.Minute).Should(Equal(3))
		for i := range count {
			Expect(direct["c"].StrLen(ctx, tag+Key(i)).Result()).To(BeEquivalentTo(size))
		}
	})

	It("has the latest value of a key that SetAddrs has given a second stand-in", func() {
		for _, added := range []string{"a", "b"} {
			p := newProcess(redis.RingOptions{})
			var lost []string
			for i := range keys {
				if addrFor(p.Ring, Key(i)) == servers["c"].Addr() {
					lost = append(lost, Key(i))
				}
			}
			p.SetAddrs(addrsOf(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == added })...))
			p.set("c", true, 1)
			setAll(p, "old")
			p.SetAddrs(addrsOf(names...))
			setAll(p, "new")
			p.set("c", false, 3)
			Expect(p.MGet(ctx, lost...).Result()).To(HaveEach("new"))
			Expect(p.FlushAll(ctx).Err()).To(Succeed())
			Expect(p.Close()).To(Succeed())
		}
	})

	It("returns for a user who may only read", func() {
		writer, reader := newProcess(redis.RingOptions{}), newProcess(asUser("~*", "+@read", "+@connection"))
		writer.set("c", true, 2)
		setAll(writer, "new")
		Expect(values(reader)).To(HaveEach("new"))
		writer.set("c", false, 3)
		Eventually(reader.Len).Should(Equal(3))
		Expect(values(reader)).To(HaveEach("new"))
	})

	It("is left alone by a process that gets its shards from SetAddrs", func() {
		p := newProcess(redis.RingOptions{})
		setAll(p, "old")
		p.set("c", true, 2)
		setAll(p, "new")
		for _, first := range [][]string{{}, {"a"}, {"a", "b"}} {
			late := newProcess(redis.RingOptions{Addrs: addrsOf(first...)})
			late.Ping(ctx)
			late.SetAddrs(addrsOf(names...))
			Expect(values(late)).To(HaveEach("new"))
		}
	})

	It("takes nothing more from its stand-ins once it is said to be down again", func() {
		p := newProcess(redis.RingOptions{})
		key := KeyOn(p.Ring, servers["c"].Addr())
		p.set("c", true, 2)
		Must(p.Set(ctx, key, "new", 0))
		standIn := shardFor(p.Ring, key)

		// The cleaning is held at its first step, while another process reports the shard.
		Must(direct["c"].Do(ctx, "client", "pause", 60_000, "write"))
		DeferCleanup(func() { Must(direct["c"].ClientUnpause(ctx)) })
		p.cut("c", false)
		Eventually(func() string { return direct["c"].ClientList(ctx).Val() }).Should(ContainSubstring("cmd=eval"))
		other := newProcess(redis.RingOptions{})
		other.cut("c", true)
		Eventually(func() int64 { return standIn.Exists(ctx, "redwing:ring:down:c").Val() }).Should(BeEquivalentTo(1))
		Must(direct["c"].ClientUnpause(ctx))
		Consistently(func() string { return standIn.Get(ctx, key).Val() }, 500*time.Millisecond).Should(Equal("new"))
	})

	It("brings nothing back with a hash that moves other shards' keys too", func() {
		p := newProcess(redis.RingOptions{NewConsistentHash: func(shards []string) redis.ConsistentHash { return modulo(shards) }})
		setAll(p, "old")
		p.set("c", true, 2)
		setAll(p, "new")
		p.set("c", false, 3)
		Expect(values(p)).To(HaveEach(BeElementOf("new", "")))
	})

	DescribeTable("has no stand-in where the ledger cannot be kept", func(rules []string) {
		p := newProcess(asUser(rules...))
		lost, kept := KeyOn(p.Ring, servers["c"].Addr()), KeyOn(p.Ring, servers["a"].Addr())
		p.set("c", true, 2)
		Expect(p.Set(ctx, lost, "v", 0).Err()).To(Satisfy(redis.IsPermissionError))
		Must(p.Set(ctx, kept, "v", 0))
		p.set("c", false, 3)
	}, Entry("for its keys", []string{"~k*", "+@all"}), Entry("for its scripts", []string{"~*", "+@all", "-@scripting"}))
})
