package fault_test

import (
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
)

var _ = DescribeTable("a kind of reply is told by its start, and only in a reply",
	func(is func(error) bool, text string) {
		Expect(is(reply(text))).To(BeTrue())
		Expect(is(fmt.Errorf("on a node: %w", reply(text)))).To(BeTrue())
		Expect(is(reply("ERR no such key " + text))).To(BeFalse())
		Expect(is(errors.New(text))).To(BeFalse())
		Expect(is(nil)).To(BeFalse())
	},
	func(_ func(error) bool, text string) string { return text },
	Entry(nil, fault.IsLoading, "LOADING Redis is loading the dataset in memory"),
	Entry(nil, fault.IsLoading, "ERR LOADING behind a prefix"),
	Entry(nil, fault.IsReadOnly, "READONLY You can't write against a read only replica."),
	Entry(nil, fault.IsClusterDown, "CLUSTERDOWN The cluster is down"),
	Entry(nil, fault.IsTryAgain, string(fault.Migrating)),
	Entry(nil, fault.IsMasterDown, "MASTERDOWN Link with MASTER is down"),
	Entry(nil, fault.IsNoReplicas, "NOREPLICAS Not enough good replicas to write."),
	Entry(nil, fault.IsMaxClients, "ERR max number of clients reached"),
	Entry(nil, fault.IsTurnedAway, "ERR max number of clients + cluster connections reached"),
	Entry(nil, fault.IsTurnedAway, "DENIED Redis is running in protected mode"),
	Entry(nil, fault.IsAuth, "NOAUTH Authentication required."),
	Entry(nil, fault.IsAuth, "WRONGPASS invalid username-password pair"),
	Entry(nil, fault.IsAuth, "ERR invalid password"),
	Entry(nil, fault.IsPermission, "NOPERM No permissions to access a key"),
	Entry(nil, fault.IsExecAbort, "EXECABORT Transaction discarded because of previous errors."),
	Entry(nil, fault.IsOOM, "OOM command not allowed"),
	Entry(nil, fault.IsBusy, "BUSY Redis is busy running a script."),
	Entry(nil, fault.IsUnknownCommand, "ERR unknown command 'x'"),
	Entry(nil, fault.IsUnblocked, "UNBLOCKED client unblocked via CLIENT UNBLOCK"),
	Entry(nil, fault.IsRedirect, "MOVED 1 a:1"),
	Entry(nil, fault.IsRedirect, "ASK 1 a:1"),
)

var _ = Describe("a reply's code", func() {
	It("is a whole word", func() {
		Expect(fault.IsBusy(reply("BUSYGROUP Consumer Group name already exists"))).To(BeFalse())
	})

	It("is found within the script error of Redis 6, if it is READONLY", func() {
		err := reply("ERR Error running script (call to f_1f): @user_script:1: -READONLY You can't write against a read only replica.")
		Expect(fault.IsReadOnly(err)).To(BeTrue())
	})
})

var _ = DescribeTable("IsNoScript",
	func(err error, want bool) { Expect(fault.IsNoScript(err)).To(Equal(want)) },
	Entry("Redis's wording", fault.NoScript, true),
	Entry("a short one", reply("NOSCRIPT No matching script."), true),
	Entry("a mock's plain error", errors.New("NOSCRIPT"), true),
	Entry("a script's own wording", reply("NOSCRIPT for this play"), false),
	Entry("success", nil, false),
)

var _ = DescribeTable("the address in a redirect",
	func(rest, want string) {
		moved, isMoved := fault.Moved(reply("MOVED " + rest))
		asked, isAsk := fault.Ask(reply("ASK " + rest))
		Expect([]string{moved, asked}).To(HaveEach(want))
		Expect([]bool{isMoved, isAsk}).To(HaveEach(want != ""))
	},
	Entry("IPv4", "1 10.0.0.1:6379", "10.0.0.1:6379"),
	Entry("IPv6", "1 ::1:6379", "[::1]:6379"),
	Entry("IPv6 in brackets", "1 [::1]:6379", "[::1]:6379"),
	Entry("the same host", "1 :6380", ":6380"),
	Entry("no port", "1 host", ""),
	Entry("a script's prose", "to shelf:top", ""),
)
