package node_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("Retime", func() {
	It("shares the connections, and changes only its own timeouts", func() {
		silentOnGet := func(_ *fakeserver.Conn, args []string) bool { return args[0] == "get" }
		server := fakeserver.Start(GinkgoT(), silentOnGet)
		n := open(server.Addr())
		hasty := node.Timeouts{Read: time.Millisecond, Write: patience}
		retimed := node.Retime(n, hasty)
		copied, err := retimed.Current(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(retimed.Current(ctx)).To(BeIdenticalTo(copied))
		Expect(copied.Pool()).To(BeIdenticalTo(n.Pool()))
		Expect(copied.Timeouts()).To(Equal(hasty))
		Expect(n.Timeouts().Read).To(Equal(patience))

		value(n, "ping")
		started := time.Now()
		Expect(send(copied, "get k")).To(And(haveFate(command.Lost), failWith(os.ErrDeadlineExceeded)))
		Expect(time.Since(started)).To(BeNumerically("<", patience))
		Expect(server.Accepted()).To(Equal(1))
		Expect(value(n, "ping")).To(Equal("PONG"))
	})

	It("keeps the node's gate", func() {
		n := open(scripted(nil).Addr(), func(cfg *node.Config) {
			cfg.Gate = func(context.Context, command.Job) error { return os.ErrPermission }
		})
		_, err := node.Retime(n, node.Timeouts{}).View(ctx, command.Job{})
		Expect(err).To(MatchError(os.ErrPermission))
	})
})

var _ = It("Expire gives no view, with a final timeout", func() {
	_, err := node.Expire(open(scripted(nil).Addr())).View(ctx, command.Job{})
	Expect(err).To(Equal(fault.Final(os.ErrDeadlineExceeded)))
})
