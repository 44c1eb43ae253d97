package main

import (
	"net"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/redistest"
)

// The table comes from one server. The matrix runs this on each of the others.
var _ = It("has every command of the server, with its keys, its kind and its nodes", func() {
	server := redistest.Start(GinkgoT())
	if !server.AtLeast("7") {
		Skip("COMMAND has key specifications from Redis 7 on")
	}
	conn, err := net.Dial("tcp", server.Addr())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	Expect(conn.Write(proto.AppendCommand(nil, "command"))).To(BeNumerically(">", 0))
	reply, err := proto.NewReader(conn, 4096).Reply()
	Expect(err).NotTo(HaveOccurred())
	described := table{}
	Expect(described.parse(reply)).To(Succeed())
	Expect(len(described)).To(BeNumerically(">", 300))

	spreads := map[string]cmdinfo.Fanout{"AllMasters": cmdinfo.AllMasters, "AllNodes": cmdinfo.AllNodes, "ByKey": cmdinfo.ByKey}
	unsplit := strings.Fields(fanouts[""] + " msetnx") // which older servers would split
	for name, want := range described {
		got := cmdinfo.Named(strings.ReplaceAll(name, "|", " "))
		Expect(got.Is(cmdinfo.Unknown)).To(BeFalse(), name)
		Expect(got.Is(cmdinfo.Blocking) && !got.Is(cmdinfo.Vouches)).To(Equal(want.is("Blocking") && !got.Is(cmdinfo.Vouches)), name)
		if got.Is(cmdinfo.ReplicaOK) {
			Expect(want.is("ReplicaOK")).To(BeTrue(), name)
		}
		if want.fanout != "" && !slices.Contains(unsplit, name) {
			Expect(got.Fanout).To(Equal(spreads[want.fanout]), name)
		}
		if len(want.keys) > 0 && want.keys[0].keyword == "" {
			first := want.keys[0].index
			if want.keys[0].counted {
				first++
			}
			Expect(got.FirstKey(slices.Repeat([]any{"1"}, 8))).To(Equal(first), name)
		}
	}
})
