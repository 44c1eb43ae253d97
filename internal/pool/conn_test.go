package pool_test

import (
	"io"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a connection's timeout", func() {
	const step = 64 << 10

	simulate("ends a read no earlier than asked, and little later", pool.Config{}, func(r *rig) {
		c, started := r.get(), time.Now()
		c.Expect(3 * time.Second)
		Expect(c.Reader.Reply()).Error().To(MatchError(os.ErrDeadlineExceeded))
		Expect(time.Since(started)).To(BeNumerically("~", 3025*time.Millisecond, 25*time.Millisecond))
		Expect(c.Broken()).To(BeTrue())
	})

	simulate("is lifted for a reply that has none", pool.Config{}, func(r *rig) {
		c := r.get()
		for _, timeout := range []time.Duration{time.Second, 0} {
			time.AfterFunc(time.Hour-3600*timeout, func() { io.WriteString(r.peer(c), "+OK\r\n") })
			c.Expect(timeout)
			Expect(c.Reader.Reply()).To(Equal("OK"))
		}
	})

	for size, succeeds := range map[int]bool{step: true, step / 4: false} {
		simulate("is renewed by each 64 KiB of a reply", pool.Config{}, func(r *rig) {
			c := r.get()
			go func() {
				reply := proto.AppendString(nil, string(make([]byte, 8*step)))
				for part := range slices.Chunk(reply, size) {
					if _, err := r.peer(c).Write(part); err != nil {
						return
					}
					bubble.Sleep(400 * time.Millisecond)
				}
			}()
			c.Expect(time.Second)
			_, err := c.Reader.Reply()
			r.Discard(c)
			bubble.Pass(time.Second)
			Expect(err == nil).To(Equal(succeeds), "%v", err)
		})
	}

	simulate("does not run for a reply while its request is being written", pool.Config{}, func(r *rig) {
		c := r.get()
		go func() {
			for range 8 {
				bubble.Sleep(600 * time.Millisecond)
				io.CopyN(io.Discard, r.peer(c), step)
			}
			io.WriteString(r.peer(c), "+OK\r\n")
		}()
		Expect(c.Send(make([]byte, 8*step), time.Second)).To(Succeed())
		c.Expect(time.Second)
		Expect(c.Reader.Reply()).To(Equal("OK"))
		Expect(c.Sent()).To(Equal(8 * step))
	})

	simulate("ends a write that nobody reads, and the read that waits on it", pool.Config{}, func(r *rig) {
		c := r.get()
		Expect(c.Send(make([]byte, 8*step), time.Second)).To(Succeed())
		c.Expect(0)
		Expect(c.Reader.Reply()).Error().To(MatchError(os.ErrDeadlineExceeded))
		Expect(c.Sent()).To(Equal(step))
	})
})
