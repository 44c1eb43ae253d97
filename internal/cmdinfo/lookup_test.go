package cmdinfo

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Lookup", func() {
	It("finds every command in any letter case", func() {
		for i := range table {
			c := &table[i]
			for _, name := range []string{c.Name, strings.ToUpper(c.Name)} {
				Expect(Lookup(call(name))).To(BeIdenticalTo(c), name)
				Expect(Named(name)).To(BeIdenticalTo(c), name)
			}
		}
		Expect(Named(" Client  SetName ").Name).To(Equal("client setname"))
	})

	It("reads a name as the server will", func() {
		name := "select"
		Expect(Lookup([]any{&name, 1}).Name).To(Equal("select"))
		Expect(Lookup([]any{[]byte("Client"), namedString("SETNAME"), "x"}).Name).To(Equal("client setname"))
	})

	DescribeTable("gives the unknown command",
		func(args ...any) {
			c := Lookup(args)
			Expect(*c).To(Equal(Command{Flags: Unknown}))
			Expect(c.FirstKey(args)).To(BeZero())
		},
		Entry("for no arguments"),
		Entry("for a new name", "nosuch", "k"),
		Entry("for a new subcommand", "client", "nosuch"),
		Entry("for two words in one argument", "client setname", "x"),
		Entry("for a long name", strings.Repeat("GET", 100)),
		Entry("for a letter that only Unicode folds", "\u212Aeys", "*"),
		Entry("for a number", 7),
		Entry("for what cannot be sent", struct{}{}),
	)

	DescribeTable("does not allocate, nor do FirstKey, AppendKeys and Blocks",
		func(args ...any) {
			dst, first := make([]int, 0, 4), 0
			Expect(testing.AllocsPerRun(100, func() {
				c := Lookup(args)
				first = c.FirstKey(args)
				c.AppendKeys(dst, args)
				c.Blocks(args)
			})).To(BeZero())
			Expect(args[first]).To(Equal("k"))
		},
		Entry(nil, "get", "k"),
		Entry(nil, "GET", "k"),
		Entry(nil, []byte("Object"), namedString("ENCODING"), "k"),
		Entry(nil, "evalsha", "sha", 1, "k"),
		Entry(nil, "eval", "return 1", "1", "k"),
		Entry(nil, "blpop", "k", 0.5),
		Entry(nil, "xread", "count", 1000, "BLOCK", int64(5000), "streams", "k", "$"),
	)
})

var _ = Describe("The table", func() {
	const read = ReadOnly | ReplicaOK

	const checkedApart = Quick | NoScript | Changes | TellsStep | PacksBits | HasNulls | ByStream | TakesMap

	DescribeTable("knows what a receipt or a quorum needs to",
		func(flag Flags, with, without string) {
			Expect(Named(with).Is(flag)).To(BeTrue())
			Expect(Named(without).Is(flag)).To(BeFalse())
		},
		Entry(nil, NoScript, "config set", "blpop"),
		Entry(nil, Changes, "incr", "sadd"),
		Entry(nil, TellsStep, "increx", "incrby"),
		Entry(nil, PacksBits, "bitfield_ro", "setbit"),
		Entry(nil, HasNulls, "hgetdel", "zpopmin"),
		Entry(nil, ByStream, "xreadgroup", "xclaim"),
		Entry(nil, TakesMap, "xadd", "zadd"),
	)

	DescribeTable("knows the lengths that a server queues",
		func(name string, length int, takes bool) { Expect(Named(name).Takes(length)).To(Equal(takes)) },
		Entry(nil, "incr", 2, true), Entry(nil, "incr", 3, false),
		Entry(nil, "lpush", 2, false), Entry(nil, "lpush", 9, true),
		Entry(nil, "bf.add", 1, true),
	)

	DescribeTable("has exactly these other flags",
		func(names string, flags Flags, instead string) {
			for name := range strings.SplitSeq(names, ",") {
				Expect(Named(name).Flags&^checkedApart).To(Equal(flags), name)
				Expect(Named(name).Instead).To(Equal(instead), name)
			}
		},
		Entry(nil, "set,setex,mset,del", Replaces, ""),
		Entry(nil, "incr,getex,sort,json.set,vadd,delifeq,ts.add,cf.add,ft.sugadd,sentinel failover", Flags(0), ""),
		Entry(nil, "publish", Publishes|AnyNode, ""),
		Entry(nil, "spublish", Publishes, ""),
		Entry(nil, "touch,object freq,object idletime", ReadOnly, ""),
		Entry(nil, "hscan,sscan,zscan", ReadOnly|Scans, ""),
		Entry(nil, "scan", read|Scans, ""),
		Entry(nil, "script exists", ReadOnly|ScriptCache, ""),
		Entry(nil, "script load", ReadOnly|ScriptCache|Replicates, ""),
		Entry(nil, "get,mget,hgetall,smembers,zrange,exists,json.get,bf.exists,vcard", read|Cacheable, ""),
		Entry(nil, "ttl,expiretime,hpexpiretime,memory usage,keys,dbsize", read, ""),
		Entry(nil, "srandmember,vrandmember,xpending,xinfo stream,sort_ro,json.mget,ts.get,ts.range", read, ""),
		Entry(nil, "ft.dictdump", read|ByName, ""),
		Entry(nil, "ft.search,ft.profile,ft.info,ft.spellcheck,ft.tagvals", read|ByName|Indexed, ""),
		Entry(nil, "ft.aggregate,ft.hybrid", read|ByName|Indexed|MakesCursor, ""),
		Entry(nil, "ft.create,ft.alter,ft.aliasadd,ft.synupdate", ByName|Indexed, ""),
		Entry(nil, "ft.dropindex", ByName|Indexed|Flushes, ""),
		Entry(nil, "ft.cursor read,ft.cursor del", ByName|TakesCursor, ""),
		Entry(nil, "ts.mget,ts.mrange,ts.mrevrange,ts.queryindex,ts.querylabels", read|ByLabels, ""),
		Entry(nil, "ts.read", read|Blocking|Gathers, ""),
		Entry(nil, "topk.incrby", Truncates, ""),
		Entry(nil, "ping,info,command,command docs,sentinel masters", ReadOnly, ""),
		Entry(nil, "config get", ReadOnly|TellsSecret, ""),
		Entry(nil, "blpop,bzmpop,xreadgroup", Blocking, ""),
		Entry(nil, "xread", read|Blocking|Tails, ""),
		Entry(nil, "wait,waitaof", ReadOnly|Blocking|Vouches, ""),
		Entry(nil, "eval", Script|Inline, ""),
		Entry(nil, "evalsha", Script, ""),
		Entry(nil, "fcall", Script|Declared, ""),
		Entry(nil, "evalsha_ro", read|Script, ""),
		Entry(nil, "select,client reply,client tracking,client capa,script debug", Stateful, "Conn"),
		Entry(nil, "asking,client caching", Stateful|Primes, "Conn"),
		Entry(nil, "script kill,function kill", StopsScript, ""),
		Entry(nil, "reset", Stateful|EndsTx, "Conn"),
		Entry(nil, "auth,hello", Stateful|Secret, "Conn"),
		Entry(nil, "multi", Stateful|BeginsTx|Modal, "TxPipeline"),
		Entry(nil, "discard", Stateful|EndsTx|Modal, "TxPipeline"),
		Entry(nil, "exec", Stateful|Flushes|EndsTx|Modal, "TxPipeline"),
		Entry(nil, "watch", ReadOnly|Stateful|Watch|Modal, "Watch"),
		Entry(nil, "unwatch", ReadOnly|Stateful|Unwatch|Modal, "Watch"),
		Entry(nil, "subscribe,psubscribe,ssubscribe,unsubscribe,punsubscribe,sunsubscribe", Stateful|Subscribes|Modal, "Subscribe"),
		Entry(nil, "monitor", Stateful|Modal, "Monitor"),
		Entry(nil, "shutdown", Solo|HangsUp, ""),
		Entry(nil, "debug,client kill,client pause,client unpause", Solo, ""),
		Entry(nil, "migrate,acl setuser", Solo|Secret, ""),
		Entry(nil, "config set,sentinel set,sentinel config", Secret, ""),
		Entry(nil, "flushall,flushdb,swapdb", Flushes, ""),
	)

	DescribeTable("knows whose time does not depend on what is stored",
		func(names string, isQuick bool) {
			for name := range strings.SplitSeq(names, ",") {
				Expect(Named(name).Is(Quick)).To(Equal(isQuick), name)
			}
		},
		Entry(nil, "get,mget,hget,set,mset,incr,zadd,ping", true),
		Entry(nil, "eval,evalsha_ro,fcall,keys,hgetall,lrange,del,sort,ft.search", false),
	)

	It("answers Is for any of several flags", func() {
		Expect(Named("eval").Is(Script | Solo)).To(BeTrue())
		Expect(Named("eval").Is(ReadOnly | Solo)).To(BeFalse())
	})

	DescribeTable("spreads commands over nodes",
		func(name string, fanout Fanout, merge Merge, step int) {
			c := Named(name)
			Expect([]any{c.Fanout, c.Merge, c.KeyStep()}).To(Equal([]any{fanout, merge, step}))
		},
		Entry(nil, "get", NoFanout, Concatenate, 1),
		Entry(nil, "mget", ByKey, Concatenate, 1),
		Entry(nil, "del", ByKey, Sum, 1),
		Entry(nil, "mset", ByKey, AllSucceeded, 2),
		Entry(nil, "msetnx", NoFanout, Concatenate, 2),
		Entry(nil, "msetex", NoFanout, AllSucceeded, 2),
		Entry(nil, "keys", AllMasters, Concatenate, 0),
		Entry(nil, "scan", Cursor, Special, 0),
		Entry(nil, "script load", AllNodes, AllSucceeded, 0),
		Entry(nil, "script exists", AllMasters, LogicalAnd, 0),
		Entry(nil, "script kill", AllMasters, OneSucceeded, 0),
		Entry(nil, "wait", AllMasters, Min, 0),
	)
})
