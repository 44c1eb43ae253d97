package ring

import (
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("while a shard is changing", func() {
	it := func(text string, body func(*Router)) {
		bubble.It(text, func() {
			r := scripted(alwaysOK)
			defer r.Close()
			force(r, returning, "c")
			body(r)
		})
	}
	// wait returns how long a call is held, and why it fails.
	wait := func(ctx context.Context, r *Router, line string) (time.Duration, error) {
		began := time.Now()
		j := fakemember.One(line)
		p, err := r.View(ctx, j)
		if err == nil {
			_, err = p.Pick(j)
		}
		return time.Since(began), err
	}

	it("calls that do not need it go on", func(r *Router) {
		Expect(wait(ctx, r, "incr k2")).To(BeZero())
		Expect(wait(ctx, r, "ping")).To(BeZero())
	})

	it("a call for its key waits until it is back", func(r *Router) {
		time.AfterFunc(time.Second, func() { force(r, inService, "c") })
		Expect(wait(ctx, r, "get k0")).To(Equal(time.Second))
	})

	it("a call for all keys waits up to the limit", func(r *Router) {
		took, err := wait(ctx, r, "keys *")
		Expect(took).To(Equal(waitLimit))
		Expect(err).To(Satisfy(fault.IsTimeout))
	})

	it("a wait ends with its context, or with the Ring", func(r *Router) {
		limited, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := wait(limited, r, "get k0")
		Expect(err).To(MatchError(context.DeadlineExceeded))
		time.AfterFunc(time.Second, r.Close)
		_, err = wait(ctx, r, "get k0")
		Expect(err).To(MatchError(pool.ErrClosed))
	})

	it("a call fails at once with whatever hinders the change", func(r *Router) {
		r.absences["c"].obstacle = io.EOF
		force(r, returning, "c")
		took, err := wait(ctx, r, "get k0")
		Expect(took).To(BeZero())
		Expect(err).To(And(MatchError(errShardChanging), MatchError(io.EOF)))
	})
})
