package drain_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/drain"
)

func TestDrain(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "drain")
}

var _ = Describe("a Gate", func() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()

	It("is drained once its last call has left, and only then", func() {
		g := drain.New()
		Expect(g.Enter()).To(BeTrue())
		Expect(g.Drain(ended)).To(MatchError(context.Canceled))
		Expect(g.Draining().Done()).To(BeClosed())
		Expect(g.Enter()).To(BeFalse())
		g.Leave()
		Expect(g.Drain(ended)).To(Succeed())
	})

	It("has no call inside once it is drained, however busy", func(ctx context.Context) {
		for range 100 {
			g := drain.New()
			var inside atomic.Int64
			var callers sync.WaitGroup
			for range 4 {
				callers.Go(func() {
					for g.Enter() {
						inside.Add(1)
						inside.Add(-1)
						g.Leave()
					}
				})
			}
			Expect(g.Drain(ctx)).To(Succeed())
			Expect(inside.Load()).To(BeZero())
			callers.Wait()
		}
	})

	It("lets everything through if it is nil", func() {
		var g *drain.Gate
		Expect(g.Enter()).To(BeTrue())
		g.Leave()
		Expect(g.IsDraining()).To(BeFalse())
	})
})
