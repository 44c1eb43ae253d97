package commands_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// infoField returns a function that asks c for one field of INFO, for Eventually.
func infoField(c *redis.Client, section, field string) func() (string, error) {
	return func() (string, error) {
		cmd := c.InfoMap(ctx, section)
		return cmd.Item(section, field), cmd.Err()
	}
}

var _ = describe("administration", func() {
	const patience = 30 * time.Second
	var own *redistest.Server
	start := func(args ...string) {
		own = redistest.Start(GinkgoT(), redistest.WithArgs(args...))
		rdb = onRealServer.watch(Connect(options(own.Addr())))
	}

	It("changes and keeps the configuration, and shows no password", func() {
		start()
		Expect(rdb.ConfigSet(ctx, "maxmemory-samples", "7").Result()).To(Equal("OK"))
		Expect(rdb.ConfigRewrite(ctx).Result()).To(Equal("OK"))
		Expect(own.Restart()).To(Succeed())
		Expect(rdb.ConfigGet(ctx, "maxmemory-sam*").Result()).To(Equal(map[string]string{"maxmemory-samples": "7"}))

		set, get := Must(rdb.ConfigSet(ctx, "masterauth", "s3cret")), Must(rdb.ConfigGet(ctx, "*"))
		Expect(fmt.Sprint(set, get, rdb.Do(ctx, "CONFIG", "GET", "masterauth"))).
			To(And(ContainSubstring("maxmemory-samples:7"), Not(ContainSubstring("s3cret"))))
		Expect(get.Val()).To(HaveKeyWithValue("masterauth", "s3cret"))
	})

	It("resets the statistics", func() {
		rdb.Get(ctx, "missing")
		Expect(rdb.ConfigResetStat(ctx).Result()).To(Equal("OK"))
		Expect(infoField(rdb, "Stats", "keyspace_misses")()).To(Equal("0"))
	})

	It("writes its files", func() {
		start()
		unsaved := infoField(rdb, "Persistence", "rdb_changes_since_last_save")
		Must(rdb.Incr(ctx, "n"))
		Expect(rdb.WithTimeout(patience).Save(ctx).Result()).To(Equal("OK"))
		Expect(unsaved()).To(Equal("0"))
		Expect(rdb.LastSave(ctx).Result()).To(BeNumerically("~", time.Now().Unix(), 600))
		Must(rdb.Incr(ctx, "n"))
		Expect(rdb.BgSave(ctx).Result()).To(Equal("Background saving started"))
		Eventually(unsaved, patience).Should(Equal("0"))
		Expect(rdb.BgRewriteAOF(ctx).Result()).To(HavePrefix("Background append only file rewriting"))
	})

	DescribeTable("shuts down",
		func(shutdown func(*redis.Client) *redis.StatusCmd, savePoints string, kept int64) {
			start()
			Must(rdb.ConfigSet(ctx, "save", savePoints))
			Must(rdb.Set(ctx, "k", "v", 0))
			Expect(shutdown(rdb.WithTimeout(patience)).Result()).To(BeEmpty())
			Expect(own.Restart()).To(Succeed())
			Eventually(func() (int64, error) { return rdb.DBSize(ctx).Result() }, patience).Should(Equal(kept))
		},
		Entry("as configured", func(c *redis.Client) *redis.StatusCmd { return c.Shutdown(ctx) }, "3600 1", int64(1)),
		Entry("with a snapshot", func(c *redis.Client) *redis.StatusCmd { return c.ShutdownSave(ctx) }, "", int64(1)),
		Entry("without one", func(c *redis.Client) *redis.StatusCmd { return c.ShutdownNoSave(ctx) }, "3600 1", int64(0)),
	)

	It("reports a shutdown that failed, or reached no server", func() {
		start()
		dir := Must(rdb.ConfigGet(ctx, "dir")).Val()["dir"]
		Expect(os.MkdirAll(filepath.Join(dir, "dump.rdb", "in the way"), 0o700)).To(Succeed())
		Expect(rdb.ShutdownSave(ctx).Err()).To(MatchError(ContainSubstring("Errors trying to SHUTDOWN")))
		own.Kill()
		Expect(rdb.Shutdown(ctx).Err()).To(MatchError(ContainSubstring("refused")))
	})

	It("replicates, and waits for the replica", func() {
		start("--repl-diskless-sync-delay", "0")
		replica := onRealServer.watch(Connect(options(redistest.Start(GinkgoT()).Addr())))
		host, port, _ := net.SplitHostPort(own.Addr())
		Expect(rdb.Wait(ctx, 1, time.Nanosecond).Result()).To(BeZero())
		Expect(replica.ReplicaOf(ctx, host, port).Result()).To(Equal("OK"))
		Eventually(infoField(replica, "Replication", "master_link_status"), patience).Should(Equal("up"))

		pipe := rdb.Pipeline()
		pipe.Set(ctx, "k", "v", 0)
		acknowledged := pipe.(*redis.Pipeline).Wait(ctx, 1, patience)
		Expect(pipe.Exec(ctx)).To(HaveLen(2))
		Expect(acknowledged.Val()).To(Equal(int64(1)))
		Expect(replica.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(replica.SlaveOf(ctx, "no", "one").Result()).To(Equal("OK"))
		Expect(infoField(replica, "Replication", "role")()).To(Equal("master"))
	})

	It("waits for the append-only file", func() {
		needsVersion("7.2")
		start("--appendonly", "yes", "--appendfsync", "always")
		Must(rdb.Set(ctx, "k", "v", 0))
		Expect(rdb.WaitAOF(ctx, 1, 0, patience).Result()).To(Equal([]int64{1, 0}))
	})

	It("asks for a module to be loaded", func() {
		Expect(rdb.ModuleLoadex(ctx, nil).Err()).To(MatchError(ContainSubstring("nil config")))
		needsVersion("7")
		path := filepath.Join(GinkgoT().TempDir(), "missing.so")
		conf := &redis.ModuleLoadexConfig{Path: path, Conf: map[string]any{"b": 2, "a": 1}, Args: []any{"x", "y"}}
		Expect(rdb.ModuleLoadex(ctx, conf).Err()).To(MatchError(HavePrefix("ERR Error loading")))

		client, fake := scripted(map[string]string{"module": "+OK\r\n"})
		Expect(client.ModuleLoadex(ctx, conf).Result()).To(Equal("OK"))
		Expect(fake.Commands()).To(ContainElement([]string{"module", "LOADEX", path, "CONFIG", "a", "1", "CONFIG", "b", "2", "ARGS", "x", "y"}))
	})
})
