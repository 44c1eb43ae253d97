package ring

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

func TestRing(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "ring")
}

var ctx = context.Background()

// Of these shards, a has the key k2, b has k4, and c has k0 and k3. Without c, k0 is on a
// and k3 on b.
var abc = map[string]string{"a": "a:1", "b": "b:1", "c": "c:1"}

const waitLimit = time.Minute

func alwaysOK(string, string) fakemember.Outcome { return fakemember.OK() }

// scripted returns a Router of abc that must be closed. It neither beats nor polls, so the
// spec says what it has seen.
func scripted(script fakemember.Script) *Router {
	newMember := func(addr string, m node.Membership) (shard.Member, error) {
		return fakemember.New(addr, m, script), nil
	}
	r := New(Config{
		Shards:    shard.Config{Shared: fakemember.Shared(), NewMember: newMember},
		Addrs:     abc,
		NewHash:   NewRendezvous,
		WaitLimit: waitLimit,
	})
	r.polling.Do(func() {})
	return r
}

// forSpec is scripted, and closes the Router when the spec ends.
func forSpec(script fakemember.Script) *Router {
	r := scripted(script)
	DeferCleanup(r.Close)
	return r
}

// force puts shards into a phase.
func force(r *Router, p phase, names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		r.absences[name].phase = p
	}
	r.publish()
}

// picked returns the address that the present view has for j.
func picked(r *Router, j command.Job) (string, error) {
	s, err := r.view.Load().pick(&j)
	if err != nil {
		return "", err
	}
	return s.Addr, nil
}
