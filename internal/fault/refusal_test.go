package fault_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
)

var _ = DescribeTable("a refusal",
	func(text string, ofCommand, ofScript, atFirstWrite bool) {
		Expect(fault.IsRefusal(reply(text))).To(Equal(ofCommand), "of a command")
		Expect(fault.IsExecRefusal(reply("EXECABORT Transaction discarded because of: "+text))).To(Equal(ofCommand), "of EXEC")
		Expect(fault.IsScriptRefusal(reply(text))).To(Equal(ofScript), "of a script")
		Expect(fault.StoppedAtFirstWrite(reply(text))).To(Equal(atFirstWrite), "at a script's first write")
	},
	EntryDescription("%[1]s"),
	Entry(nil, "LOADING Redis is loading the dataset in memory", true, true, false),
	Entry(nil, "LOADING Valkey is loading the dataset in memory", true, true, false),
	Entry(nil, "LOADING Redis is loading. script: 1f", true, false, false),
	Entry(nil, "LOADING the truck", true, false, false),
	Entry(nil, "TRYAGAIN Multiple keys request during rehashing of slot", true, true, false),
	Entry(nil, "CLUSTERDOWN Hash slot not served", true, true, false),
	Entry(nil, "MASTERDOWN Link with MASTER is down", true, true, false),
	Entry(nil, "READONLY You can't write against a read only replica. script: 1f", true, false, true),
	Entry(nil, "READONLY says the script", true, false, false),
	Entry(nil, "NOREPLICAS Not enough good replicas to write.", true, true, true),
	Entry(nil, "ERR max number of clients reached", true, false, false),
	Entry(nil, "OOM command not allowed", false, false, false),
	Entry(nil, "MOVED 1 a:1", false, false, false),
)
