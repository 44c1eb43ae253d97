package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

var _ = Describe("a final error", func() {
	It("is recognized through wrappers, and given to callers without its mark", func() {
		marked := fault.Final(io.EOF)
		Expect(marked).To(MatchError(io.EOF))
		Expect(fault.IsFinal(fmt.Errorf("dialling: %w", marked))).To(BeTrue())
		Expect(fault.Bare(marked)).To(BeIdenticalTo(io.EOF))
	})

	It("is no other error", func() {
		Expect(fault.IsFinal(io.EOF)).To(BeFalse())
		Expect(fault.IsFinal(nil)).To(BeFalse())
		Expect(fault.Bare(io.EOF)).To(BeIdenticalTo(io.EOF))
	})

	It("is what Guard makes of a panic, and of nothing else", func() {
		err := fault.Guard(func() error { panic("out of cheese") })
		Expect(err).To(MatchError(ContainSubstring("out of cheese")))
		Expect(fault.IsFinal(err)).To(BeTrue())
		Expect(fault.Guard(func() error { return io.EOF })).To(BeIdenticalTo(io.EOF))
	})
})

var _ = Describe("doubt", func() {
	It("wraps its cause once, and can be taken off", func() {
		err := fault.InDoubt(io.EOF)
		Expect(err).To(MatchError("redis: outcome unknown: EOF"))
		Expect(err).To(MatchError(fault.ErrOutcomeUnknown))
		Expect(err).To(MatchError(io.EOF))
		Expect(fault.InDoubt(err)).To(BeIdenticalTo(err))
		Expect(fault.WithoutDoubt(err)).To(BeIdenticalTo(io.EOF))
		Expect(fault.WithoutDoubt(io.EOF)).To(BeIdenticalTo(io.EOF))
	})

	It("comes with a write that only some servers refused, whose reply keeps its text", func() {
		err := fault.PartlyApplied(reply("OOM no room"))
		Expect(err).To(MatchError("OOM no room"))
		Expect(fault.IsInDoubt(err)).To(BeTrue())
		Expect(fault.IsOOM(err)).To(BeTrue())
		Expect(fault.PartlyApplied(err)).To(BeIdenticalTo(err))
	})

	It("comes with a write that only some servers got", func() {
		Expect(fault.PartlyApplied(io.EOF)).To(Equal(fault.InDoubt(io.EOF)))
		Expect(fault.PartlyApplied(nil)).To(Succeed())
	})
})

var _ = Describe("Graver", func() {
	It("ranks doubt over a failure, that over Nil, and that over success", func() {
		rising := []error{nil, proto.Nil, io.EOF, fault.InDoubt(io.EOF)}
		for i, graver := range rising {
			for _, lesser := range rising[:i] {
				Expect(fault.Graver(lesser, graver)).To(BeIdenticalTo(graver))
				Expect(fault.Graver(graver, lesser)).To(BeIdenticalTo(graver))
			}
		}
	})

	It("keeps the first of equals", func() {
		Expect(fault.Graver(io.EOF, io.ErrClosedPipe)).To(BeIdenticalTo(io.EOF))
	})
})

var _ = DescribeTable("a timeout is one under a type assertion too",
	func(err error, want bool) {
		netErr, ok := err.(net.Error) //nolint:errorlint // as users' code does it
		Expect(ok && netErr.Timeout()).To(Equal(want))
		Expect(fault.IsTimeout(fmt.Errorf("reading: %w", err))).To(Equal(want))
	},
	Entry("a socket's deadline", os.ErrDeadlineExceeded, true),
	Entry("a context's deadline", context.DeadlineExceeded, true),
	Entry("a timeout in doubt", fault.InDoubt(os.ErrDeadlineExceeded), true),
	Entry("a call that was held", fault.Held("a failover", time.Second), true),
	Entry("a cut in doubt", fault.InDoubt(io.EOF), false),
	Entry("a cancellation", context.Canceled, false),
)

var _ = It("Held names the change and the limit", func() {
	err := fault.Held("a failover", 4*time.Second)
	Expect(err).To(MatchError("redis: the call was not sent: a failover took longer than PoolTimeout, 4s"))
	Expect(err).To(MatchError(os.ErrDeadlineExceeded))
})

var _ = DescribeTable("IsHangUp",
	func(err error, want bool) { Expect(fault.IsHangUp(err)).To(Equal(want)) },
	Entry("the end of the stream", io.EOF, true),
	Entry("a reset", &net.OpError{Op: "read", Err: syscall.ECONNRESET}, true),
	Entry("a close on this side", net.ErrClosed, false),
	Entry("a look-alike", errors.New("EOF"), false),
)
