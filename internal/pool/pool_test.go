package pool_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("lending", func() {
	simulate("reuses the newest connection", pool.Config{}, func(r *rig) {
		a, b := r.get(), r.get()
		r.Put(a)
		r.Put(b)
		Expect(r.get()).To(BeIdenticalTo(b))
		Expect(r.Stats()).To(Equal(pool.Stats{Hits: 1, Misses: 2, Total: 2, Idle: 1}))
	})

	simulate("reuses the oldest with FIFO", pool.Config{FIFO: true}, func(r *rig) {
		a, b := r.get(), r.get()
		r.Put(a)
		r.Put(b)
		Expect(r.get()).To(BeIdenticalTo(a))
	})

	simulate("hands a freed connection to the longest waiter", pool.Config{Size: 1}, func(r *rig) {
		c := r.get()
		first, second := start(ctx, r.Get), start(ctx, r.Get)
		Expect(r.Stats().Pending).To(BeEquivalentTo(2))
		bubble.Pass(time.Second)
		r.Put(c)
		Expect(r.TryGet(true)).To(BeNil())
		Expect((<-first).conn).To(BeIdenticalTo(c))
		Expect(second).To(BeEmpty())
		Expect(r.Stats()).To(And(HaveField("Waits", uint32(1)), HaveField("Waited", time.Second)))
	})

	simulate("dials for a waiter when a connection is discarded", pool.Config{Size: 1}, func(r *rig) {
		c := r.get()
		waiter := start(ctx, r.Get)
		r.Discard(c)
		Expect((<-waiter).conn.Broken()).To(BeFalse())
		Expect(r.dials.Load()).To(BeEquivalentTo(2))
	})

	simulate("ends a wait at the timeout or with the context", pool.Config{Size: 1, Timeout: time.Second}, func(r *rig) {
		c, started := r.get(), time.Now()
		Expect(r.Get(ctx)).Error().To(Equal(pool.ErrTimeout))
		Expect(time.Since(started)).To(Equal(time.Second))
		short, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(r.Get(short)).Error().To(Equal(context.DeadlineExceeded))
		Expect(r.Stats()).To(And(HaveField("Timeouts", uint32(1)), HaveField("Pending", uint32(0))))
		r.Put(c)
		Expect(r.get()).To(BeIdenticalTo(c))
	})

	simulate("limits extra connections only by MaxActive", pool.Config{Size: 1, MaxActive: 3}, func(r *rig) {
		Expect(r.GetExtra(ctx)).NotTo(BeNil())
		r.get()
		last, err := r.GetExtra(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(r.GetExtra(ctx)).Error().To(Equal(pool.ErrExhausted))
		r.Put(last)
		Expect(r.GetExtra(ctx)).To(BeIdenticalTo(last))
	})

	simulate("serves ordinary callers before those that will block", pool.Config{MaxDials: 1}, func(r *rig) {
		r.dialTime.Store(int64(time.Second))
		for range 10 {
			start(ctx, r.GetExtra)
		}
		started := time.Now()
		r.get()
		Expect(time.Since(started)).To(Equal(time.Second))
	})

	simulate("replaces every connection on Renew", pool.Config{}, func(r *rig) {
		idle, lent := r.get(), r.get()
		r.Put(idle)
		r.Renew()
		Expect(idle.Broken()).To(BeTrue())
		Expect(lent.Broken()).To(BeFalse())
		r.Put(lent)
		Expect(lent.Broken()).To(BeTrue())
	})

	simulate("ends waits, dials and reads with the cause of Close", pool.Config{}, func(r *rig) {
		c, cause := r.get(), errors.New("failover")
		r.dialTime.Store(int64(time.Hour))
		dialing, queued := start(ctx, r.Get), start(ctx, r.Get)
		reading := start(ctx, func(context.Context) (*pool.Conn, error) {
			_, err := c.Reader.Reply()
			return c, err
		})
		Expect(r.Close(cause)).To(Succeed())
		Expect([]error{(<-dialing).err, (<-queued).err, (<-reading).err}).To(HaveEach(cause))
		Expect(r.Get(ctx)).Error().To(Equal(cause))
		Expect(r.Close(cause)).To(Equal(pool.ErrClosed))
	})

	simulate("loses no turn or connection in a scramble", pool.Config{Size: 4, Timeout: 8 * time.Millisecond}, func(r *rig) {
		r.dialTime.Store(int64(2 * time.Millisecond))
		var (
			wg     sync.WaitGroup
			held   sync.Map
			lent   atomic.Int32
			served atomic.Int32
		)
		for seed := range uint64(20) {
			wg.Go(func() {
				defer GinkgoRecover()
				random := rand.New(rand.NewPCG(1, seed))
				for range 100 {
					brief, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(12))*time.Millisecond)
					c, err := r.Get(brief)
					cancel()
					if err != nil {
						continue
					}
					served.Add(1)
					_, shared := held.LoadOrStore(c, true)
					Expect(shared).To(BeFalse())
					Expect(lent.Add(1)).To(BeNumerically("<=", 4))
					bubble.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
					lent.Add(-1)
					held.Delete(c)
					if random.IntN(5) == 0 {
						c.Close(io.EOF)
					}
					r.Put(c)
				}
			})
		}
		wg.Wait()
		bubble.Pass(time.Second)
		Expect(served.Load()).To(BeNumerically(">", 500))
		Expect(r.Stats().Idle).To(Equal(r.Stats().Total))
		for range 4 {
			r.get()
		}
	})
})

var _ = Describe("idle connections", func() {
	simulate("are capped by MaxIdle", pool.Config{MaxIdle: 1}, func(r *rig) {
		a, b := r.get(), r.get()
		r.Put(a)
		r.Put(b)
		Expect(a.Broken()).To(BeTrue())
		Expect(r.Stats().Total).To(BeEquivalentTo(1))
	})

	simulate("are kept ready by MinIdle, within Size", pool.Config{Size: 3, MinIdle: 2}, func(r *rig) {
		r.Warm()
		for _, idle := range []int{2, 2, 1} {
			bubble.Pass(0)
			Expect(r.Stats().Idle).To(BeEquivalentTo(idle))
			r.get()
		}
		Expect(r.dials.Load()).To(BeEquivalentTo(3))
	})

	simulate("close on time, each by its own clock", pool.Config{MaxIdleTime: time.Minute}, func(r *rig) {
		a, b := r.get(), r.get()
		r.Put(a)
		bubble.Pass(time.Minute - 1)
		r.Put(b)
		Expect(r.Stats().Total).To(BeEquivalentTo(2))
		bubble.Pass(1)
		Expect(r.Stats().Total).To(BeEquivalentTo(1))
		bubble.Pass(time.Minute)
		Expect(r.Stats()).To(And(HaveField("Total", uint32(0)), HaveField("Stale", uint32(2))))
	})

	simulate("close at their lifetime, but never in use", pool.Config{MaxLifetime: time.Minute}, func(r *rig) {
		c := r.get()
		bubble.Pass(time.Hour)
		Expect(c.Broken()).To(BeFalse())
		r.Put(c)
		Expect(c.Broken()).To(BeTrue())
	})

	simulate("spread their lifetimes by the jitter", pool.Config{Size: 64, MaxLifetime: time.Minute, LifetimeJitter: 10 * time.Second}, func(r *rig) {
		var conns []*pool.Conn
		for range 64 {
			conns = append(conns, r.get())
		}
		for _, c := range conns {
			r.Put(c)
		}
		bubble.Pass(50*time.Second - 1)
		Expect(r.Stats().Total).To(BeEquivalentTo(64))
		bubble.Pass(10 * time.Second)
		Expect(r.Stats().Total).To(BeNumerically("~", 32, 31))
		bubble.Pass(11 * time.Second)
		Expect(r.Stats().Total).To(BeZero())
	})

	for said, survives := range map[string]bool{"": false, "-ERR bye\r\n": false, ">1\r\n+push\r\n": true, ">2\r\n+half\r\n": false} {
		simulate("survive only a whole push: "+said, pool.Config{}, func(r *rig) {
			c := r.get()
			r.Put(c)
			if said == "" {
				r.peer(c).Close()
			}
			go io.WriteString(r.peer(c), said)
			bubble.Pass(0)
			Expect(r.get() == c).To(Equal(survives))
			Expect(r.Stats().Total).To(BeEquivalentTo(1))
		})
	}
})

var _ = Describe("dials", func() {
	simulate("outlive their caller", pool.Config{}, func(r *rig) {
		r.dialTime.Store(int64(time.Second))
		short, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(r.Get(short)).Error().To(Equal(context.DeadlineExceeded))
		bubble.Pass(time.Second)
		Expect(r.TryGet(true)).NotTo(BeNil())
	})

	simulate("lose the race to a connection that is returned", pool.Config{}, func(r *rig) {
		c := r.get()
		r.dialTime.Store(int64(time.Hour))
		waiter := start(ctx, r.Get)
		r.Put(c)
		Expect((<-waiter).conn).To(BeIdenticalTo(c))
	})

	simulate("run at most MaxDials at once", pool.Config{Size: 10, MaxDials: 2}, func(r *rig) {
		r.dialTime.Store(int64(time.Second))
		for range 10 {
			start(ctx, r.Get)
		}
		Expect(r.dials.Load()).To(BeEquivalentTo(2))
		bubble.Pass(5 * time.Second)
		Expect(r.Stats().Total).To(BeEquivalentTo(10))
	})

	simulate("are few while the server is down, and all callers hear of it", pool.Config{Size: 500}, func(r *rig) {
		r.down.Store(true)
		r.dialTime.Store(int64(time.Millisecond))
		var wg sync.WaitGroup
		for range 500 {
			wg.Go(func() {
				defer GinkgoRecover()
				for {
					started := time.Now()
					c, err := r.Get(ctx)
					Expect(time.Since(started)).To(BeNumerically("<", 100*time.Millisecond))
					if err == nil {
						r.Put(c)
						return
					}
					Expect(err).To(Equal(errRefused))
					bubble.Sleep(100 * time.Millisecond)
				}
			})
		}
		bubble.Pass(2 * time.Second)
		dials := r.dials.Load()
		r.down.Store(false)
		wg.Wait()
		Expect(dials).To(BeNumerically("<=", 64+100))
	})

	simulate("for MinIdle come once a second while they fail", pool.Config{MinIdle: 1}, func(r *rig) {
		r.down.Store(true)
		r.Warm()
		bubble.Pass(5 * time.Second)
		Expect(r.dials.Load()).To(BeEquivalentTo(6))
		r.down.Store(false)
		bubble.Pass(time.Second)
		Expect(r.Stats().Idle).To(BeEquivalentTo(1))
	})
})
