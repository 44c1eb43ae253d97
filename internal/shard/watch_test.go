package shard

import (
	"context"
	"errors"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

// A keyGuard chooses the node that a job's first key names.
type keyGuard struct {
	set     *Set
	refusal error
	heard   []string
}

func (g *keyGuard) Choose(_ context.Context, j command.Job) (*Shard, error) {
	key := j.First().FirstKey()
	if key == "" {
		return nil, fault.Final(ErrWatchNoKeys)
	}
	return g.set.Get(key)
}

func (g *keyGuard) Before(context.Context, *Shard, *node.Pinned, command.Job) error {
	return g.refusal
}

func (g *keyGuard) After(j command.Job) { g.heard = append(g.heard, fakemember.Lines(j)...) }

var _ = Describe("a Watch", func() {
	var guard *keyGuard
	var w *Watch
	do := func(line string) error { return (&attempt.Loop{Router: w}).Once(ctx, fakemember.One(line)) }

	BeforeEach(func() {
		set := scriptedSet(answering(fakemember.OK(), fakemember.Lose(io.EOF)))
		DeferCleanup(set.Close)
		guard = &keyGuard{set: set}
		w = set.NewWatch(guard)
		DeferCleanup(func() { w.Close() })
	})

	It("stays on the node of its first job", func() {
		Expect(w.Shard()).To(BeNil())
		Expect(do("watch a")).To(Succeed())
		Expect(do("get b")).To(Succeed())
		Expect(w.Shard().Addr).To(Equal("a"))
		Expect(fake(w.Shard()).Sent()).To(Equal([]string{"watch a", "get b"}))
	})

	It("is not bound by a job for which there is no node", func() {
		Expect(do("ping")).To(MatchError(ErrWatchNoKeys))
		Expect(w.Shard()).To(BeNil())
	})

	It("sends nothing that the guard refuses", func() {
		guard.refusal = errors.New("not now")
		Expect(do("watch a")).To(MatchError(guard.refusal))
		Expect(fake(w.Shard()).Sent()).To(BeEmpty())
	})

	It("tells the guard of each job that reaches the connection", func() {
		Expect(do("watch a")).To(Succeed())
		conn := &guardedConn{Pinned: node.Pin(w.Shard().Member.Backend()), shard: w.Shard(), guard: guard}
		Expect(conn.Close()).To(Succeed())
		Expect((&attempt.Loop{Router: conn}).Once(ctx, fakemember.One("incr a"))).To(MatchError(pool.ErrClosed))
		Expect(guard.heard).To(Equal([]string{"incr a"}))
	})

	It("counts toward the node's health", func() {
		Expect(do("watch b")).To(MatchError(io.EOF))
		Expect(w.Shard().Failing()).To(BeTrue())
	})

	It("takes no node once it is closed", func() {
		Expect(w.Close()).To(Succeed())
		Expect(do("watch a")).To(MatchError(pool.ErrClosed))
		Expect(w.Shard()).To(BeNil())
		Expect(w.Close()).To(MatchError(pool.ErrClosed))
	})
})
