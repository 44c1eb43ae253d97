package pool_test

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

const checkTime = 10 * time.Millisecond

// A checker is a Config.Check that takes checkTime.
type checker struct {
	checks atomic.Int64
	silent atomic.Bool
}

// simulateChecks is simulate for a pool with a checker.
func simulateChecks(text string, cfg pool.Config, body func(*rig, *checker)) {
	var r *rig
	var c *checker
	cfg.Check = func(cn *pool.Conn) error {
		c.checks.Add(1)
		bubble.Sleep(checkTime)
		if c.silent.Load() {
			cn.Close(os.ErrDeadlineExceeded)
			return cn.Err()
		}
		cn.Login = nil
		go io.WriteString(r.peer(cn), "+PONG\r\n")
		_, err := cn.Reader.Reply()
		return err
	}
	simulate(text, cfg, func(given *rig) {
		r = given
		c = new(checker)
		body(r, c)
	})
}

// fill makes n connections idle.
func (r *rig) fill(n int) (conns []*pool.Conn) {
	for range n {
		c, err := r.GetExtra(ctx)
		Expect(err).NotTo(HaveOccurred())
		conns = append(conns, c)
	}
	for _, c := range conns {
		r.Put(c)
	}
	return conns
}

var _ = Describe("checks", func() {
	simulateChecks("are made after a second of silence, for one waiter each", pool.Config{Size: 4}, func(r *rig, c *checker) {
		r.fill(4)
		bubble.Pass(999 * time.Millisecond)
		r.Put(r.get()) // a lease without a reply proves nothing
		Expect(c.checks.Load()).To(BeZero())
		bubble.Pass(time.Millisecond)
		Expect(r.TryGet(true)).To(BeNil())
		r.Put(r.get())
		r.Put(r.get())
		Expect(c.checks.Load()).To(BeEquivalentTo(1))
		Expect(r.dials.Load()).To(BeEquivalentTo(4))
	})

	simulateChecks("that meet silence close all who lack proof, after one wait", pool.Config{Size: 12, MaxActive: 12}, func(r *rig, c *checker) {
		r.fill(12)
		bubble.Pass(time.Second)
		c.silent.Store(true)
		began := time.Now()
		r.get()
		Expect(time.Since(began)).To(Equal(checkTime))
		Expect(r.Stats()).To(And(HaveField("Total", uint32(1)), HaveField("Stale", uint32(12))))
	})

	simulateChecks("do not wait for a dial that hangs", pool.Config{Size: 4, MinIdle: 3}, func(r *rig, _ *checker) {
		r.Warm()
		bubble.Pass(0)
		r.dialTime.Store(int64(time.Hour))
		r.get()
		bubble.Pass(time.Second)
		began := time.Now()
		r.get()
		Expect(time.Since(began)).To(Equal(checkTime))
	})

	simulateChecks("outlive a caller that leaves", pool.Config{}, func(r *rig, c *checker) {
		conn := r.fill(1)[0]
		bubble.Pass(time.Second)
		short, cancel := context.WithTimeout(ctx, checkTime/2)
		defer cancel()
		Expect(r.Get(short)).Error().To(Equal(context.DeadlineExceeded))
		Expect(r.get()).To(BeIdenticalTo(conn))
		Expect(c.checks.Load()).To(BeEquivalentTo(1))
	})

	simulateChecks("are made of the siblings of a connection that has died, and not of one that was discarded", pool.Config{Size: 3}, func(r *rig, c *checker) {
		r.fill(3)
		r.Discard(r.get())
		dying := r.get()
		Expect(c.checks.Load()).To(BeZero())
		dying.Close(io.EOF)
		r.Put(dying)
		r.get()
		Expect(c.checks.Load()).To(BeEquivalentTo(1))
	})

	simulateChecks("renew a login at once if the connection is idle, or as it returns", pool.Config{MaxIdleTime: time.Minute}, func(r *rig, c *checker) {
		current, outdate := context.WithCancel(ctx)
		idle, lent := r.get(), r.get()
		idle.Login = &pool.Login{Current: current}
		lent.Login = idle.Login
		r.Put(idle)
		bubble.Pass(30 * time.Second)
		outdate()
		r.Review()
		bubble.Pass(time.Second)
		Expect(c.checks.Load()).To(BeEquivalentTo(1))
		r.Put(lent)
		bubble.Pass(30 * time.Second)
		Expect(c.checks.Load()).To(BeEquivalentTo(2))
		Expect(idle.Broken()).To(BeTrue(), "a check is no use that puts off MaxIdleTime")
		Expect(lent.Broken()).To(BeFalse())
	})
})

var _ = Describe("idle connections beyond Size", func() {
	simulate("are kept for half a minute by default", pool.Config{Size: 2}, func(r *rig) {
		r.fill(10)
		bubble.Pass(29 * time.Second)
		r.fill(10)
		Expect(r.dials.Load()).To(BeEquivalentTo(10))
		bubble.Pass(29 * time.Second)
		Expect(r.Stats().Idle).To(BeEquivalentTo(10))
		bubble.Pass(time.Second)
		Expect(r.Stats()).To(And(HaveField("Idle", uint32(2)), HaveField("Total", uint32(2))))
	})

	simulate("are not kept beyond a MaxIdle that is given", pool.Config{Size: 2, MaxIdle: 3}, func(r *rig) {
		r.fill(10)
		Expect(r.Stats().Total).To(BeEquivalentTo(3))
	})
})

var _ = Describe("a pool that is suspended", func() {
	simulate("fails those who wait and those who come, until it is resumed", pool.Config{Size: 1}, func(r *rig) {
		cause := errors.New("down")
		c := r.get()
		waiter := start(ctx, r.Get)
		r.Suspend(cause)
		Expect((<-waiter).err).To(Equal(cause))
		r.Put(c)
		Expect(r.TryGet(true)).To(BeNil())
		Expect(r.GetExtra(ctx)).Error().To(Equal(cause))
		Expect(r.IsOutage(cause)).To(BeTrue())
		r.Resume()
		Expect(r.get()).To(BeIdenticalTo(c))
	})
})
