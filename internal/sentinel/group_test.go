package sentinel

import (
	"io"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("the first master", func() {
	bubble.It("waits for a second opinion, but not for long", func() {
		g, w := quietGroup()
		defer g.close()
		g.report(w[0], says("s1", "old:1", 1), nil)
		began := time.Now()
		Expect(g.await(ctx)).To(Equal(replicaSet{master: "old:1"}))
		Expect(time.Since(began)).To(Equal(secondOpinion))
	})

	bubble.It("is the newest once all have answered", func() {
		g, w := quietGroup()
		defer g.close()
		g.report(w[0], says("s1", "old:1", 1), nil)
		g.report(w[1], says("s2", "new:1", 2), nil)
		Expect(g.servers().master).To(BeEmpty())
		g.report(w[2], nil, io.EOF)
		Expect(g.servers().master).To(Equal("new:1"))
	})

	bubble.It("is given up when every sentinel has failed since the call", func() {
		g, w := quietGroup()
		defer g.close()
		g.report(w[0], nil, io.EOF)
		bubble.Pass(time.Second)
		for i, watcher := range slices.Backward(w) {
			time.AfterFunc(time.Duration(len(w)-i), func() { g.report(watcher, nil, os.ErrDeadlineExceeded) })
		}
		_, err := g.await(ctx)
		Expect(err).To(MatchError(ContainSubstring(`master "main": sentinel s1:1: i/o timeout; sentinel s2:1`)))
		Expect(err).To(Satisfy(fault.IsTimeout))
	})
})
