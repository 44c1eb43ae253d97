package command_test

import (
	"io"
	"math"
	"strconv"
	"time"
	"unsafe"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

var _ = Describe("a State", func() {
	It("takes 80 bytes, so that a reply with a string takes 96", func() {
		if strconv.IntSize != 64 {
			Skip("the size is that of 64-bit platforms")
		}
		Expect(unsafe.Sizeof(command.State{})).To(BeEquivalentTo(80))
	})

	It("adds up its attempts and waits, and keeps the last address", func() {
		q := prepared("get k")
		q.Tried(at(addr), time.Second)
		q.Tried(at(otherAddr), time.Millisecond)
		Expect(q.Attempts()).To(Equal(2))
		Expect(q.Waited()).To(Equal(1001 * time.Millisecond))
		Expect(q.Addr()).To(Equal(otherAddr))
		q.UncountAttempt()
		Expect(q.Attempts()).To(Equal(1))
	})

	It("stops counting rather than overflow", func() {
		q := prepared("get k")
		for range 300 {
			q.Tried(at(addr), time.Hour)
		}
		Expect(q.Attempts()).To(Equal(math.MaxUint8))
		Expect(q.Waited()).To(Equal(16383 * time.Second))
	})

	DescribeTable("rounds a wait down",
		func(waited, kept time.Duration) {
			q := prepared("get k")
			q.Tried(at(addr), waited)
			Expect(q.Waited()).To(Equal(kept))
		},
		Entry(nil, 16383900*time.Nanosecond, 16383*time.Microsecond),
		Entry(nil, 16384*time.Microsecond, 16*time.Millisecond),
		Entry(nil, 32767900*time.Microsecond, 32767*time.Millisecond),
		Entry(nil, 32768*time.Millisecond, 32*time.Second),
	)

	It("remembers a doubt within a call, and forgets it with the next", func() {
		q := lost("incr k", io.EOF)
		q.ForbidRetry()
		q.SetStreams()
		q.Prepare()
		Expect(q.Err).To(Succeed())
		Expect(q.Fate()).To(Equal(command.Unsent))
		Expect(q.IsFinal()).To(BeFalse())
		Expect(q.MayHaveRun()).To(BeTrue())

		q.Begin()
		Expect(q.MayHaveRun()).To(BeFalse())
		Expect(q.Attempts()).To(BeZero())
		Expect(q.Addr()).To(BeEmpty())
		Expect(q.Streams()).To(BeTrue())
	})

	It("turns the mark of a final error into its own", func() {
		q := unsent("get k", fault.Final(io.EOF))
		Expect(q.Err).To(BeIdenticalTo(io.EOF))
		Expect(q.IsFinal()).To(BeTrue())
		Expect(unsent("get k", io.EOF).IsFinal()).To(BeFalse())
	})

	It("gives a copy as its Obstacle, free of what forbade a retry", func() {
		q := answered("watch k", moved)
		q.ForbidRetry()
		obstacle := q.Obstacle()
		Expect(obstacle.Err).To(Equal(moved))
		Expect(obstacle.IsFinal()).To(BeFalse())
		Expect(q.IsFinal()).To(BeTrue())
	})

	It("adopts the outcome of a substitute, which has counted on from it", func() {
		q := answered("del a", moved)
		substitute := prepared("unlink a")
		substitute.StandFor(&q.State)
		substitute.Tried(at(otherAddr), 0)
		substitute.Lose(io.EOF)
		substitute.Doubt()
		q.Adopt(&substitute.State)
		Expect(q.Err).To(MatchError(io.EOF))
		Expect(q.Fate()).To(Equal(command.Lost))
		Expect(q.MayHaveRun()).To(BeTrue())
		Expect(q.Attempts()).To(Equal(2))
		Expect(q.Addr()).To(Equal(otherAddr))
	})

	DescribeTable("knows whether it has written",
		func(q *query, want bool) { Expect(q.HasWritten()).To(Equal(want)) },
		Entry("a write", answered("incr k", nil), true),
		Entry("a script that failed", answered("eval s 0", reply("ERR midway")), true),
		Entry("a refused write", answered("incr k", loading), false),
		Entry("a redirected write", answered("incr k", moved), false),
		Entry("a lost write", lost("incr k", io.EOF), false),
		Entry("a read", answered("get k", nil), false),
		Entry("a setting", answered("select 1", nil), false),
	)
})

var _ = Describe("Gather", func() {
	gather := func(a, b *query) *query {
		whole := prepared("mget a b")
		whole.Gather([]*command.State{&a.State, &b.State})
		return whole
	}

	It("takes the most attempts and the longest wait, and no error", func() {
		retried := answered("mget b", loading)
		retried.Tried(at(addr), time.Second)
		whole := gather(answered("mget a", nil), retried)
		Expect(whole.Attempts()).To(Equal(2))
		Expect(whole.Waited()).To(Equal(time.Second))
		Expect(whole.Addr()).To(Equal(addr))
		Expect(whole.Fate()).To(Equal(command.Answered))
		Expect(whole.Err).To(Succeed())
	})

	It("names no server if there were several", func() {
		elsewhere := prepared("mget b")
		elsewhere.Tried(at(otherAddr), 0)
		Expect(gather(answered("mget a", nil), elsewhere).Addr()).To(BeEmpty())
	})

	It("is cached only if every piece is", func() {
		hit, miss := prepared("get a"), answered("get b", nil)
		hit.MarkCached(at(addr))
		Expect(gather(hit, hit).IsCached()).To(BeTrue())
		Expect(gather(hit, miss).IsCached()).To(BeFalse())
		Expect(gather(miss, hit).IsCached()).To(BeFalse())
	})
})
