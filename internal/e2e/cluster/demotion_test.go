package cluster_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// After READONLY a demoted master gives no MOVED for a read, nor does Valkey 9.1 for a script.
var _ = DescribeTable("the first call after a failover reaches the new master",
	func(ctx context.Context, onValkey bool) {
		var server []redistest.Option
		if onValkey {
			server = append(server, testkit.Valkey(GinkgoT()))
		}
		own := redistest.StartCluster(GinkgoT(), 1, 1, server...)
		writeThrough(ctx, own, "k", "0")
		const incr = `return redis.call('incr', KEYS[1])`
		keys := []string{"k"}
		admin := warm(ctx, redis.ClusterOptions{Addrs: own.Addrs()})
		sha := Must(admin.ScriptLoad(ctx, incr)).Val()

		type call = func(context.Context, tracer) error
		queue := func(ctx context.Context, p redis.Pipeliner) error {
			p.Eval(ctx, incr, keys)
			return ExecErr(p.Exec(ctx))
		}
		writes := map[string]call{
			"Eval":    func(ctx context.Context, c tracer) error { return c.Eval(ctx, incr, keys).Err() },
			"EvalSha": func(ctx context.Context, c tracer) error { return c.EvalSha(ctx, sha, keys).Err() },
			"a script that hides its error": func(ctx context.Context, c tracer) error {
				return c.Eval(ctx, `redis.pcall('incr', KEYS[1]) return 1`, keys).Err()
			},
			"a pipeline":    func(ctx context.Context, c tracer) error { return queue(ctx, c.Pipeline()) },
			"a transaction": func(ctx context.Context, c tracer) error { return queue(ctx, c.TxPipeline()) },
			"Watch": func(ctx context.Context, c tracer) error {
				return c.Watch(ctx, func(tx *redis.Tx) error { return queue(ctx, tx.TxPipeline()) }, keys...)
			},
		}
		if own.Nodes()[0].AtLeast("7") {
			Must(admin.FunctionLoad(ctx, "#!lua name=lib\nredis.register_function('incr', function(KEYS) "+incr+" end)"))
			writes["FCall"] = func(ctx context.Context, c tracer) error { return c.FCall(ctx, "incr", keys).Err() }
		}

		// Each call has a client of its own, which nothing else has told of the failover.
		var checks []func(master string)
		written := 0
		for _, opt := range []redis.ClusterOptions{{}, {ReadOnly: true}, {RouteRandomly: true}} {
			opt.Addrs = own.Addrs()
			opt.ClusterStateReloadInterval = -1
			reading := func() tracer {
				c := trace(opt)
				Expect(c.reader(redis.FromReplica(ctx), "k")).To(Equal(own.Addrs()[1]))
				return c
			}
			for name, write := range writes {
				c := reading()
				checks = append(checks, func(string) {
					Expect(write(ctx, c)).To(Succeed(), name)
					written++
				})
			}
			c := reading()
			fresh := ctx
			if c.Options().ReadOnly {
				fresh = redis.FromMaster(ctx)
			}
			checks = append(checks, func(master string) { Expect(c.reader(fresh, "k")).To(Equal(master)) })
		}

		master, heir := own.Nodes()[0], own.Nodes()[1]
		for round := range 3 { // so that the replica, too, gets to be a demoted master
			if round > 0 {
				promote(ctx, heir, master)
				master, heir = heir, master
			}
			for _, check := range checks {
				check(master.Addr())
			}
			Expect(direct(master).Get(ctx, "k").Int()).To(Equal(written))
		}
	},
	Entry("on the suite's server", false),
	Entry("on Valkey", true),
)
