package sentinel

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

func TestSentinel(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "sentinel")
}

var ctx = context.Background()

const holdLimit = time.Minute

// says returns the view of one of three sentinels, which has not heard from the others.
func says(id, master string, epoch uint64) *view {
	return &view{id: id, master: master, epoch: epoch, majority: 2}
}

// watching returns the view of a sentinel that shows its master's run ID.
func watching(id, master, runID string) *view {
	v := says(id, master, 1)
	v.record = instance{"runid": runID}
	return v
}

// quietGroup returns a group that must be closed. Its three seeds report only what the
// spec has them report.
func quietGroup() (*group, []*watcher) {
	shared := fakemember.Shared()
	cfg := Config{MasterName: "main", Seeds: []string{"s1:1", "s2:1", "s3:1"}, HoldLimit: holdLimit, Log: shared.Log}
	g := newGroup(cfg, false, func() {})
	for _, addr := range cfg.Seeds {
		n := node.New(fakemember.NodeConfig(addr, shared))
		g.watchers = append(g.watchers, &watcher{group: g, addr: addr, node: n, cancel: func() {}})
	}
	return g, g.watchers
}

// groupIt declares a spec in a bubble, in which two sentinels have named old:1.
func groupIt(text string, body func(*group, []*watcher)) {
	bubble.It(text, func() {
		g, w := quietGroup()
		defer g.close()
		g.report(w[0], watching("s1", "old:1", "ours"), nil)
		g.report(w[1], watching("s2", "old:1", "ours"), nil)
		bubble.Pass(secondOpinion) // so that no timer is left to decide anything
		Expect(g.servers().master).To(Equal("old:1"))
		body(g, w)
	})
}
