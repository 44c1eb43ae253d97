package cmdinfo

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("Overwrites",
	func(line string, want bool) { Expect(Lookup(call(line)).Overwrites(call(line))).To(Equal(want)) },
	Entry(nil, "set k v", true),
	Entry(nil, "SET k v EX 5", true),
	Entry(nil, "setex k 5 v", true),
	Entry(nil, "mset a 1 b 2", true),
	Entry(nil, "unlink a b", true),
	Entry(nil, "set k v nx", false),
	Entry(nil, "set k v keepttl", false),
	Entry(nil, "set k v ex 5 get", false),
	Entry(nil, "set k v ifeq ex", false),
	Entry(nil, "getdel k", false),
	Entry(nil, "hset k f v", false),
)
