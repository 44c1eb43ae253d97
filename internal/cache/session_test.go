package cache_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a Session", func() {
	DescribeTableSubtree("that ends", func(end func(*rig), cause OmegaMatcher) {
		simulate("drops its entries, fails its Fetches and gives back its connection", func(r *rig) {
			r.load("a")
			r.stall()
			f := r.begin("b")
			end(r)
			synctest.Wait()

			Expect(r.Ended()).To(BeTrue())
			Expect(r.has("a")).To(BeFalse())
			Expect(r.store.Stats().Entries).To(BeZero())
			Expect(f.Done()).To(BeClosed())
			Expect(f.Err).To(cause)
			Expect(f.Sent).To(BeTrue())
			Expect(r.released).To(Receive(cause))

			late := r.begin("c")
			Expect(late.Done()).To(BeClosed())
			Expect(late.Err).To(cause)
			Expect(late.Sent).To(BeFalse())
		})
	},
		Entry("by Close", func(r *rig) { r.Close(errStopped) }, MatchError(errStopped)),
		Entry("because the server hangs up", func(r *rig) { r.hangUp() }, MatchError(io.EOF)),
		Entry("within a reply", func(r *rig) {
			r.deliver(len(noExpiry) + 4)
			r.hangUp()
		}, Or(MatchError(io.EOF), MatchError(io.ErrUnexpectedEOF))),
	)

	simulate("ends at a reply that it did not ask for", func(r *rig) {
		r.load("a")
		r.send("+OK\r\n")
		Expect(r.released).To(Receive(MatchError(ContainSubstring("not asked for"))))
		Expect(r.has("a")).To(BeFalse())
	})

	bubble.It("that cannot connect fails its Fetches as not sent", func() {
		refused := errors.New("refused")
		s := cache.NewStore(roomy, 0).NewSession(cache.SessionConfig{Connect: func() (*pool.Conn, error) { return nil, refused }})
		f, _ := ask(s, "a")
		s.Run()
		Expect(f.Done()).To(BeClosed())
		Expect(f.Err).To(Equal(refused))
		Expect(f.Sent).To(BeFalse())
		Expect(s.Connected()).To(BeFalse())
		Expect(s.Ended()).To(BeTrue())
	})
})

var _ = Describe("the heartbeat", func() {
	simulate("pings once a beat, and keeps the entries of a server that answers", func(r *rig) {
		r.load("a")
		bubble.Pass(10 * cache.Heartbeat)
		Expect(r.count("ping")).To(Equal(10))
		Expect(r.has("a")).To(BeTrue())
		Expect(r.Connected()).To(BeTrue())
	})

	simulate("drops the entries when a ping is a beat late, and goes on once it is answered", func(r *rig) {
		r.load("a")
		r.stall()
		r.expectToLast(2*cache.Heartbeat, "a")
		Expect(r.HeldUp()).To(BeClosed())

		r.resume()
		Expect(r.HeldUp()).NotTo(BeClosed())
		r.load("a")
		bubble.Pass(10 * cache.Heartbeat)
		Expect(r.has("a")).To(BeTrue())
	})

	DescribeTable("gives up a silent connection",
		func(readTimeout, after time.Duration) {
			const slack = 100 * time.Millisecond // a connection sets its deadline a little late
			withRig(cache.NewStore(roomy, 0), cache.SessionConfig{ReadTimeout: readTimeout}, func(r *rig) {
				r.stall()
				bubble.Pass(after - time.Nanosecond)
				Expect(r.Ended()).To(BeFalse())
				bubble.Pass(slack)
				Expect(r.released).To(Receive(MatchError(os.ErrDeadlineExceeded)))
			})
		},
		Entry("ReadTimeout after its ping", 10*time.Second, cache.Heartbeat+10*time.Second),
		Entry("three beats after its ping, without a ReadTimeout", time.Duration(0), 4*cache.Heartbeat),
	)
})

var _ = Describe("a large reply", func() {
	large := bulk(strings.Repeat("x", 100<<10))

	// beginLarge returns a Fetch whose reply has begun to arrive.
	beginLarge := func(r *rig) *cache.Fetch {
		r.answer("get large", large)
		r.stall()
		f := r.begin("large")
		r.deliver(100)
		return f
	}

	simulate("holds up its Session from when it is slow until it has come", func(r *rig) {
		r.load("a")
		first := beginLarge(r)
		second := r.begin("b")
		bubble.Pass(9 * time.Millisecond)
		Expect(r.HeldUp()).NotTo(BeClosed())
		bubble.Pass(time.Millisecond)
		Expect(r.HeldUp()).To(BeClosed())
		Expect(first.Behind()).To(BeFalse())
		Expect(second.Behind()).To(BeTrue())
		Expect(r.bypasses("c")).To(BeTrue())
		Expect(r.has("a")).To(BeTrue())

		r.resume()
		Expect(replyOf(first)).To(Equal(large))
		Expect(replyOf(second)).To(Equal(bulk("b")))
		Expect(r.HeldUp()).NotTo(BeClosed())
		Expect(r.bypasses("c")).To(BeFalse())
	})

	simulate("holds up nothing if it comes quickly", func(r *rig) {
		heldUp := r.HeldUp()
		beginLarge(r)
		r.resume()
		bubble.Pass(time.Second)
		Expect(heldUp).NotTo(BeClosed())
		Expect(r.has("large")).To(BeTrue())
	})

	simulate("may take any time without a ReadTimeout", func(r *rig) {
		f := beginLarge(r)
		bubble.Pass(time.Minute)
		r.resume()
		Expect(replyOf(f)).To(Equal(large))
	})
})
