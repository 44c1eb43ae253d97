package sentinel

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("views", func() {
	peer := func(helloAgo, flags string) instance { return instance{"last-hello-message": helloAgo, "flags": flags} }
	inTouch := func(v *view) *view {
		v.peers = []instance{peer("10", "sentinel")}
		return v
	}

	DescribeTable("elect, in place of old at epoch 5,",
		func(vs views, demoted bool, master string, epoch int) {
			elected := vs.elect(says("s1", "old", 5), demoted)
			Expect(elected.master).To(Equal(master))
			Expect(elected.epoch).To(BeEquivalentTo(epoch))
		},
		Entry("a higher epoch against a majority", views{says("s1", "old", 5), says("s2", "old", 5), says("s3", "new", 6)}, false, "new", 6),
		Entry("a majority at the same epoch", views{says("s1", "old", 5), says("s2", "new", 5), says("s3", "new", 5)}, false, "new", 5),
		Entry("not a tie", views{says("s2", "new", 5), says("s1", "old", 5)}, false, "old", 5),
		Entry("not one sentinel at two addresses", views{says("s2", "new", 5), says("s2", "new", 5)}, false, "old", 5),
		Entry("not a lone lower epoch", views{says("s2", "new", 4)}, false, "old", 5),
		Entry("not a lower epoch while one names old", views{says("s1", "old", 0), says("s2", "new", 1), says("s3", "new", 1)}, true, "old", 5),
		Entry("a lower epoch with a majority", views{says("s2", "new", 0), says("s3", "new", 0)}, false, "new", 0),
		Entry("a lower epoch from one that is in touch", views{inTouch(says("s2", "new", 0))}, false, "new", 0),
		Entry("a lower epoch once old is a replica", views{says("s2", "new", 0)}, true, "new", 0),
		Entry("old, at the epoch that it had, on one sentinel's word", views{says("s2", "old", 0)}, false, "old", 5),
		Entry("old, at a majority's lower epoch", views{says("s2", "old", 0), says("s3", "old", 0)}, false, "old", 0),
	)

	DescribeTable("are in touch after a recent hello from a majority",
		func(majority int, want bool, peers ...instance) {
			Expect((&view{majority: majority, peers: peers}).inTouch()).To(Equal(want))
		},
		Entry("alone", 1, true),
		Entry("just in time", 2, true, peer("4999", "sentinel")),
		Entry("too long ago", 2, false, peer("5000", "sentinel")),
		Entry("from a peer that is down", 2, false, peer("10", "s_down,sentinel")),
		Entry("at no known time", 2, false, peer("", "sentinel")),
		Entry("from too few", 3, false, peer("10", "sentinel"), peer("10", "sentinel,disconnected")),
	)

	replica := func(host, flags, link string) instance {
		return instance{"ip": host, "port": "1", "flags": flags, "master-link-status": link}
	}
	linked, orphan, unreached := replica("linked", "slave", "ok"), replica("orphan", "slave", "err"), replica("unreached", "slave,disconnected", "ok")
	promoted := replica("promoted", "slave", "ok")
	promoted["role-reported"] = "master"

	DescribeTable("give the replicas to read from",
		func(replicas []instance, masterDown, useDisconnected bool, want string) {
			v := view{master: "master:1", masterDown: masterDown, replicas: replicas}
			Expect(strings.Join(v.readable(useDisconnected), " ")).To(Equal(want))
		},
		Entry("the linked ones, sorted", []instance{linked, orphan, unreached, replica("a", "slave", "ok")}, true, true, "a:1 linked:1"),
		Entry("none that is down or a master", []instance{replica("x", "s_down,slave", "ok"), replica("master", "slave", "ok"), promoted}, true, true, ""),
		Entry("none that is cut off from a live master", []instance{orphan, unreached}, false, false, ""),
		Entry("those of a dead master", []instance{orphan, unreached}, true, true, "orphan:1"),
		Entry("disconnected ones on request", []instance{orphan, unreached}, false, true, "unreached:1"),
	)
})
