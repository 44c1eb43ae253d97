package writes_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A result is what a caller sees of a command.
type result struct {
	Args []any
	Val  any
	Err  error
}

// A runner sends commands with Do.
type runner func(terms context.Context, c *redis.Client, commands [][]any) []result

func oneByOne(terms context.Context, c *redis.Client, commands [][]any) (results []result) {
	for _, args := range commands {
		val, err := c.Do(terms, args...).Result()
		results = append(results, result{args, val, err})
	}
	return results
}

func inTransaction(terms context.Context, c *redis.Client, commands [][]any) []result {
	p := c.TxPipeline()
	p.Del(ctx, "a write")
	for _, args := range commands {
		p.Do(ctx, args...)
	}
	cmds, err := p.Exec(terms)
	results := []result{{Err: err}}
	for _, cmd := range cmds[1:] {
		results = append(results, result{cmd.Args(), cmd.(*redis.Cmd).Val(), cmd.Err()})
	}
	return results
}

// expectSameReplies compares plain calls with those under Once, in each protocol.
func expectSameReplies(commands [][]any, runners ...runner) {
	GinkgoHelper()
	for _, protocol := range []int{2, 3} {
		c := Connect(redis.Options{Addr: server.Addr(), Protocol: protocol})
		for i, run := range runners {
			Must(admin.FlushAll(ctx))
			plain := run(ctx, c, commands)
			Must(admin.FlushAll(ctx))
			for n, got := range run(once, c, commands) {
				Expect(got).To(Equal(plain[n]), "RESP%d, runner %d", protocol, i)
			}
		}
	}
}

// lines splits each command at its spaces.
func lines(commands ...string) (all [][]any) {
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		all = append(all, args)
	}
	return all
}

func scripts(sources ...string) (all [][]any) {
	for _, source := range sources {
		all = append(all, []any{"eval", source, 1, "k", "arg"})
	}
	return all
}

var _ = Describe("the reply under Once is the plain call's", func() {
	DescribeTable("for", func(since string, commands [][]any) {
		if !server.AtLeast(since) {
			Skip("needs Redis " + since)
		}
		expectSameReplies(commands, oneByOne, inTransaction)
	},
		Entry("64-bit integers", "6.2", lines(
			"incrby n 9007199254740993", "incr n", "decrby m 9223372036854775807", "decr m", "decr m", "decr small",
			"hincrby h f 9223372036854775806", "hincrby h f 1", "hincrby h f 1", "incrby long 4294967297",
			"bitfield b set i64 0 -9223372036854775807 get i64 0 incrby i64 0 -1 overflow fail incrby i64 0 -1 get u63 1 get u8 0",
			"bitfield b set u63 #2 9223372036854775807 set u63 #2 1 get i54 3", "bitfield b get u64 0", "bitfield b get i64 x", "bitfield b set i64")),
		Entry("a counter with its step", "8.8", lines(
			"increx n byint 9007199254740993", "increx n byint -9223372036854775807", "increx n byint 9223372036854775807 ubound 9007199254740001 saturate",
			"increx n byint 2", "increx f byfloat 0.1")),
		Entry("doubles", "6.2", lines(
			"zincrby z 0.1 a", "zincrby z 0.2 a", "zadd z incr inf b", "zadd z incr -1e-300 c", "zadd z nx incr 1 a", "zadd z 1e22 d",
			"zmscore z a none none", "zrange z 0 -1 withscores", "zpopmin z", "zpopmax z 2", "incrbyfloat f 1e-5",
			"geoadd g 13.361389 38.115556 p", "geopos g p none", "georadius g 13 38 100 km withcoord withdist withhash")),
		Entry("nulls", "6.2", lines(
			"lpop none", "lpop none 2", "getset k v", "set k w nx", "mget none k none", "hmget h a b", "rpush l 1 2", "sort l get none* get #",
			"xadd s 1-1 f v", "xgroup create s g 0", "xreadgroup group g c streams s >", "xreadgroup group g c streams s >",
			"xdel s 1-1", "xreadgroup group g c streams s 0", "xpending s g", "xinfo stream s")),
		Entry("nulls among fields", "8.0", lines("hset h a 1", "hgetex h fields 3 none a none", "hgetdel h fields 2 a none")),
		Entry("maps and sets", "6.2", lines("hset h a 1 b 2", "hgetall h", "hgetall none", "sadd s a", "smembers s", "spop s 1", "spop s 1")),
		Entry("binary values", "6.2", [][]any{{"rpush", "l", "\x00\xff\r\n", "", "?", "!", "12", "-ERR x"}, {"lpop", "l"}, {"lpop", "l"}, {"lpop", "l"}, {"lpop", "l"}, {"lpop", "l", 2}}),
		Entry("errors", "6.2", lines("set k v", "lpush k a", "incr k", "set k v ex 0", "set k v nosuchoption", "rename none other")),
		Entry("a command of the wrong length", "6.2", lines("set k v", "incr k extra", "lpush k")),
		Entry("a command that the server lacks", "6.2", lines("set k v", "bf.add filter a")),
		Entry("what scripts return", "6.2", scripts(
			"return 3.99", "return -3.99", "return 2^53 + 2", "return -2^62", "return true", "return false", "return nil", "return",
			"return {1, 'a', {true, false, {}}, nil, 5}", "return {ok = 'fine'}", "return {err = 'MY own'}", "return redis.error_reply('bad')",
			"return {1, {err = 'ERR inner'}, 2}", "return {KEYS, ARGV}", "return {double = 0.1}", "return {double = 1e-7}", "return {double = 1/0}",
			"return {map = {a = {set = {b = true}}}}", "return {tostring, 1}", "return '?' -- a comment", "return 1, 2", "return #'...'",
			"redis.setresp(3) return {true, false}", "redis.setresp(3) return redis.call('get', KEYS[1])", "return false",
			"redis.setresp(3) return redis.call('zincrby', KEYS[1], 0.3, 'a')", "return redis.pcall('incr', KEYS[1])")),
		Entry("the newer things that scripts return", "7.0", scripts(
			"return {big_number = '123456789012345678901234567890'}", "return {verbatim_string = {format = 'txt', string = 'a b'}}")),
		Entry("scripts that fail", "6.2", scripts(
			"redis.call('set', KEYS[1], 'v')\nreturn redis.call('incr', KEYS[1])", "\n\nerror('mine')", "local a = nil\nreturn a.b",
			"return undefined", "local function f()\nredis.call('nosuchcommand')\nend\nf()", "redis.call('get')")),
		Entry("scripts that fail with no text", "8.0", scripts("error({err = true})", "error({err = {}})", "error({err = 5})", "error({})")),
	)

	It("for a script that does not compile", func() {
		if !server.AtLeast("7") {
			Skip("the server quotes the function that it wraps a script in")
		}
		expectSameReplies(scripts("this is not Lua", "return (", "if true then"), oneByOne, inTransaction)
	})

	It("for a script with flags", func() {
		if !server.AtLeast("7") {
			Skip("needs Redis 7")
		}
		expectSameReplies(scripts("#!lua\nreturn redis.call('incr', KEYS[1])", "#!lua\nerror('mine')",
			"#!lua flags=no-writes\nreturn redis.call('get', KEYS[1])", "#!lua flags=no-writes\nreturn redis.call('del', KEYS[1])"), oneByOne)
	})

	It("for random bit fields", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		var commands []string
		for range 100 {
			command := "bitfield b"
			for range 1 + random.IntN(4) {
				field := fmt.Sprintf("%s%d %s%d", []string{"i", "u"}[random.IntN(2)], 48+random.IntN(16), []string{"", "#"}[random.IntN(2)], random.IntN(4))
				value := int64(random.Uint64())
				command += " overflow " + []string{"wrap", "sat", "fail"}[random.IntN(3)]
				command += []string{" get " + field, fmt.Sprint(" set ", field, " ", value), fmt.Sprint(" incrby ", field, " ", value)}[random.IntN(3)]
			}
			commands = append(commands, command)
		}
		expectSameReplies(lines(commands...), oneByOne, inTransaction)
	})

	It("or else an error, and never a rounded integer", func() {
		if !server.AtLeast("7") {
			Skip("needs Redis 7")
		}
		p := Connect(redis.Options{Addr: server.Addr()}).TxPipeline()
		written := p.Set(ctx, "k", "v", 0)
		p.Do(ctx, "pexpireat", "k", int64(math.MaxInt64-1))
		expiry := p.Do(ctx, "pexpiretime", "k")
		Expect(ExecErr(p.Exec(once))).To(MatchError(ContainSubstring("cannot hold its reply")))
		Expect(expiry.Val()).To(BeNil())
		Expect(written.Result()).To(Equal("OK"))
	})
})
