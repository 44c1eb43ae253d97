package cmdinfo

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("MayPublish",
	func(source string, want bool) { Expect(MayPublish(source)).To(Equal(want)) },
	Entry(nil, `return 1`, false),
	Entry(nil, `redis.call("GET", k) return server.pcall ( 'json.set', k, 'publish')`, false),
	Entry(nil, `redis.call('PUBLISH', c, m)`, true),
	Entry(nil, `redis.pcall("spublish", c, m)`, true),
	Entry(nil, `redis.call(ARGV[1], c, m)`, true),
	Entry(nil, `redis.call('get' .. suffix, k)`, true),
	Entry(nil, `local run = redis.call`, true),
	Entry(nil, `redis.call('my.command')`, true),
)

var _ = DescribeTable("ReadsFromNow",
	func(line string, want bool) { Expect(Lookup(call(line)).ReadsFromNow(call(line))).To(Equal(want)) },
	Entry(nil, "xread block 0 streams a b 0 $", true),
	Entry(nil, "XREAD BLOCK 5 STREAMS a +", true),
	Entry(nil, "xread block 0 streams $ 0", false),
	Entry(nil, "xread streams a $", false),
	Entry(nil, "xread block 0", false),
	Entry(nil, "blpop $ 0", false),
)
