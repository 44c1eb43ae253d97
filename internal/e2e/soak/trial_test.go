package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

const (
	// patience limits each wait for something that has to happen.
	patience        = time.Minute
	clerksPerClient = 5
)

// tags are the hash tags of the accounts. In a new cluster of three masters, each has one.
var tags = []string{"b", "c", "a"}

// A fault is what befalls one round.
type fault struct {
	name string
	// glitches come in random order until the round is over.
	glitches []glitch
	// operate changes the servers meanwhile, and returns once they have settled. It may be nil.
	operate func()
	// deposes is true if a master is replaced. Then nothing is read with a plain GET, for which
	// Redis has no guarantee: it may show a write that dies with its master, or come from a
	// master that has not yet heard of its successor. The replies of writes are the reads.
	deposes bool
}

var networkFaults = []fault{
	{name: "lost replies", glitches: []glitch{loseReplies}},
	{name: "cuts", glitches: []glitch{cut}},
	{name: "delays", glitches: []glitch{delay}},
	{name: "freezes", glitches: []glitch{freeze}},
}

// A stage is some servers, and clients that reach them through a network.
type stage struct {
	network network
	clients []redis.UniversalClient
}

// A trial checks one guarantee in rounds. Each has new accounts, so the memory and the time that
// a check takes do not grow with the length of the trial.
type trial struct {
	stage
	guarantee context.Context // of every call
	random    *rand.Rand
	score     score
	rounds    int
	glitches  int
}

func newTrial(guarantee context.Context, on stage) *trial {
	return &trial{stage: on, guarantee: guarantee, random: seeded(0)}
}

// run meets each fault once, and goes on in random order until the spec has had its share of time.
func (t *trial) run(faults ...fault) {
	met := map[string]int{}
	var due []fault
	for t.rounds < len(faults) || time.Since(CurrentSpecReport().StartTime) < share() {
		if len(due) == 0 {
			due = slices.Clone(faults)
			t.random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
		}
		f := due[0]
		due = due[1:]
		Expect(t.round(f)).To(Succeed(), "round %d, of %s", t.rounds, f.name)
		met[f.name]++
	}
	fmt.Printf("%s: %v. %d glitches, in rounds of %v.\n", CurrentSpecReport().LeafNodeText, &t.score, t.glitches, met)
}

// round has clerks work through a fault, and returns what is wrong with their history.
func (t *trial) round(f fault) error {
	t.rounds++
	var accounts []*account
	for _, tag := range tags {
		accounts = append(accounts, newAccount(tag, t.rounds))
	}
	earlier := len(t.score.doubts.All())
	t.workThrough(f, accounts)
	if doubts := t.score.doubts.All()[earlier:]; len(doubts) > 0 {
		return fmt.Errorf("%d calls are in doubt: %w", len(doubts), errors.Join(doubts...))
	}
	var verdicts []error
	for _, a := range accounts {
		a.close(t.clients[0])
		verdicts = append(verdicts, a.check())
	}
	return errors.Join(verdicts...)
}

func (t *trial) workThrough(f fault, accounts []*account) {
	verbs := allVerbs
	if f.deposes {
		verbs = writeVerbs
	}
	running, stop := context.WithCancel(context.Background())
	var clerks sync.WaitGroup
	defer clerks.Wait()
	defer stop()
	for _, rdb := range t.clients {
		for range clerksPerClient {
			c := &clerk{rdb: rdb, accounts: accounts, verbs: verbs, random: seeded(t.random.Int()), score: &t.score}
			clerks.Go(func() {
				defer GinkgoRecover()
				c.work(running, t.guarantee)
			})
		}
	}
	t.awaitProgress()
	t.inflict(f)
	t.awaitProgress()
	Eventually(t.score.missing, patience).Should(BeEmpty(), "forms of call that never succeeded")
}

func (t *trial) awaitProgress() {
	goal := t.score.acknowledged.Load() + 100
	Eventually(t.score.acknowledged.Load, patience).Should(BeNumerically(">", goal))
}

// inflict returns once a fault has run its course and has hit a write, which was still acknowledged.
func (t *trial) inflict(f fault) {
	rescued := t.score.rescued.Load()
	troubling, stop := context.WithCancel(context.Background())
	var trouble sync.WaitGroup
	defer trouble.Wait()
	defer stop()
	trouble.Go(func() {
		for troubling.Err() == nil {
			pick(t.random, f.glitches)(t.network, t.random)
			t.glitches++
			Elapse(between(t.random, 50*time.Millisecond, 200*time.Millisecond))
		}
	})
	if f.operate != nil {
		f.operate()
	}
	Eventually(t.score.rescued.Load, patience).Should(BeNumerically(">", rescued), "no write was hit by %s", f.name)
}
