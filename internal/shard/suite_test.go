package shard

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

func TestShard(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "shard")
}

var ctx = context.Background()

func always(o fakemember.Outcome) fakemember.Script {
	return func(string, string) fakemember.Outcome { return o }
}

// scriptedSet returns a Set that must be closed.
func scriptedSet(script fakemember.Script) *Set {
	newMember := func(addr string, m node.Membership) (Member, error) { return fakemember.New(addr, m, script), nil }
	return NewSet(Config{Shared: fakemember.Shared(), NewMember: newMember})
}

func get(set *Set, addr string) *Shard {
	GinkgoHelper()
	s, err := set.Get(addr)
	Expect(err).NotTo(HaveOccurred())
	return s
}

func fake(s *Shard) *fakemember.Member { return s.Member.(*fakemember.Member) }

// byInitial is a Keyspace and a router. A key is on the node whose address has its first letter.
type byInitial struct {
	set     *Set
	fanout  *Fanout
	masters []*Shard
	digest  uint64
}

// newKeyspace has the nodes a and b until the spec ends.
func newKeyspace(script fakemember.Script) *byInitial {
	set := scriptedSet(script)
	DeferCleanup(set.Close)
	k := &byInitial{set: set, masters: []*Shard{get(set, "a"), get(set, "b")}, digest: 7}
	k.fanout = NewFanout(k)
	return k
}

func (k *byInitial) Homes(context.Context, command.Item) (func(string) (Home, error), error) {
	return func(key string) (Home, error) {
		s, err := k.set.Get(key[:1])
		return Home{Shard: s}, err
	}, nil
}

func (k *byInitial) Reach(context.Context, *cmdinfo.Command, bool) ([]*Shard, uint64, error) {
	return k.masters, k.digest, nil
}

func (k *byInitial) SearchesApart(context.Context, *node.Pinned) (bool, error) { return true, nil }

func (k *byInitial) Shards() *Set { return k.set }

// run plans j, and makes one attempt at each command of the plan.
func (k *byInitial) run(j command.Job) {
	GinkgoHelper()
	plan, err := k.fanout.Plan(ctx, j)
	if err != nil {
		j.Fail(err)
		return
	}
	Expect(plan).NotTo(BeNil())
	for _, c := range plan.Jobs[0].Many {
		to := BoundTo(c)
		if to == nil {
			to = get(k.set, c.FirstKey()[:1])
		}
		to.Send(ctx, command.Pipelined([]command.Item{c}))
	}
	plan.Finish()
}

func (k *byInitial) do(line string) (any, error) {
	GinkgoHelper()
	c := fakemember.Cmd(line)
	k.run(command.One(c))
	return fakemember.Val(c), c.Err
}

// answering gives the outcome of every command on a, and on b.
func answering(a, b fakemember.Outcome) fakemember.Script {
	return func(addr, _ string) fakemember.Outcome {
		if addr == "a" {
			return a
		}
		return b
	}
}
