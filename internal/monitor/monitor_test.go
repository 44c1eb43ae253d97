package monitor_test

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/monitor"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func TestMonitor(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "monitor")
}

// A rig is a Feed, and a pool of in-memory connections to give it.
type rig struct {
	*monitor.Feed
	pool   *pool.ConnPool
	cancel context.CancelFunc // ends the feed's context
	lines  chan string
	server net.Conn // the other end of the latest connection
}

// simulate adds a spec that runs on the fake clock, and fails if a goroutine outlives it.
func simulate(text string, body func(*rig)) {
	It(text, Offset(1), func() {
		bubble.Run(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			r := &rig{Feed: monitor.New(ctx), cancel: cancel, lines: make(chan string)}
			r.pool = pool.New(pool.Config{Dial: r.dial, Size: 1, MaxDials: 1})
			defer r.pool.Close(pool.ErrClosed)
			body(r)
		})
	})
}

func (r *rig) dial(context.Context) (*pool.Conn, error) {
	client, server := net.Pipe()
	r.server = server
	return pool.NewConn(client, 4096), nil
}

func (r *rig) inherit() *pool.Conn {
	cn, err := r.pool.GetExtra(context.Background())
	Expect(err).NotTo(HaveOccurred())
	r.Inherit(cn, r.pool)
	return cn
}

func (r *rig) open() {
	r.inherit()
	r.Open("OK", r.lines)
}

// stream opens and starts the feed, and takes its first line.
func (r *rig) stream() {
	r.open()
	r.Start()
	Expect(<-r.lines).To(Equal("OK"))
}

var _ = Describe("a Feed", func() {
	simulate("holds its lines back until Start, which may be called twice", func(r *rig) {
		r.open()
		Expect(r.IsOpening()).To(BeFalse())
		bubble.Pass(time.Hour)
		Expect(r.lines).NotTo(Receive())
		r.Start()
		r.Start()
		Expect(<-r.lines).To(Equal("OK"))
	})

	simulate("passes on lines in order, after any silence", func(r *rig) {
		cn := r.inherit()
		cn.Expect(time.Second) // as the command's ReadTimeout leaves it
		r.Open("OK", r.lines)
		r.Start()
		Expect(<-r.lines).To(Equal("OK"))
		bubble.Pass(time.Hour)
		go io.WriteString(r.server, "+one\r\n+two\r\n")
		Eventually(r.lines).Should(Receive(Equal("one")))
		Eventually(r.lines).Should(Receive(Equal("two")))
		Expect(r.Err()).To(Succeed())
	})

	simulate("passes on a line beyond the limit of a status", func(r *rig) {
		r.stream()
		const size = 2 << 20
		go io.WriteString(r.server, "+"+string(make([]byte, size))+"\r\n")
		Eventually(r.lines).Should(Receive(HaveLen(size)))
	})

	simulate("keeps only the connection of the latest attempt", func(r *rig) {
		first := r.inherit()
		second := r.inherit()
		Expect(first.Broken()).To(BeTrue())
		Expect(second.Broken()).To(BeFalse())
		Expect(r.pool.Stats().Total).To(BeEquivalentTo(1))
	})

	simulate("is not opened without a connection", func(r *rig) {
		r.Open("OK", r.lines)
		r.Start()
		bubble.Pass(0)
		Expect(r.IsOpening()).To(BeTrue())
		Expect(r.lines).NotTo(Receive())
	})

	simulate("gives up its connection when it is abandoned", func(r *rig) {
		r.inherit()
		r.Abandon()
		Expect(r.Ended()).To(BeTrue())
		Expect(r.Err()).To(Succeed())
		Expect(r.pool.Stats().Total).To(BeZero())
	})

	simulate("cannot be abandoned once it is open", func(r *rig) {
		r.stream()
		r.Abandon()
		Expect(r.Ended()).To(BeFalse())
	})

	endsIn := func(phase string, reach func(*rig)) {
		endsWith := func(text string, end func(*rig), want OmegaMatcher) {
			simulate("ends "+phase+" "+text, func(r *rig) {
				reach(r)
				bubble.Pass(0)
				end(r)
				bubble.Pass(0)
				Expect(r.Ended()).To(BeTrue())
				Expect(r.Err()).To(want)
				Expect(r.pool.Stats().Total).To(BeZero())
			})
		}
		endsWith("on Stop", (*rig).Stop, Succeed())
		endsWith("on End", func(r *rig) { r.End(io.ErrNoProgress) }, MatchError(io.ErrNoProgress))
		endsWith("with its context", func(r *rig) { r.cancel() }, MatchError(context.Canceled))
		endsWith("with its pool", func(r *rig) { r.pool.Close(pool.ErrClosed) }, MatchError(pool.ErrClosed))
	}
	endsIn("before Start", (*rig).open)
	endsIn("while the server is idle", (*rig).stream)
	endsIn("while nobody takes lines", func(r *rig) {
		r.open()
		r.Start()
	})

	simulate("reports a hang-up, also after Stop", func(r *rig) {
		r.stream()
		r.server.Close()
		bubble.Pass(0)
		r.Stop()
		Expect(r.Err()).To(MatchError(io.EOF))
		Expect(r.pool.Stats().Total).To(BeZero())
	})
})
