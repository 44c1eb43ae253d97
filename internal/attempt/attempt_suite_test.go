package attempt_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var ctx = context.Background()

func TestAttempt(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "attempt")
}

type reply = proto.RedisError

const (
	loading  = reply("LOADING Redis is loading the dataset in memory")
	readOnly = reply("READONLY You can't write against a read only replica. script: 1f")
	moved    = reply("MOVED 1 10.0.0.1:6379")
	aborted  = reply("EXECABORT Transaction discarded because of previous errors.")
)

// An outcome does to a command what an attempt would.
type outcome func(command.Item)

func answer(wire string) outcome {
	return func(c command.Item) {
		r := proto.NewReader(strings.NewReader(wire), 4096)
		r.Begin()
		c.Receive(r)
		c.Answer()
	}
}

func refuse(text reply) outcome { return answer("-" + string(text) + "\r\n") }

func fail(err error) outcome { return func(c command.Item) { c.Fail(err) } }

func lose(err error) outcome {
	return func(c command.Item) {
		c.Lose(err)
		if c.IsWrite() {
			c.Doubt()
		}
	}
}

// A scripted is a command that has the outcomes of its first attempts in it. Later ones succeed.
type scripted struct {
	command.Query[any]
	outcomes []outcome
}

// cmd returns the command whose arguments are the words of line.
func cmd(line string, outcomes ...outcome) command.Item {
	c := &scripted{outcomes: outcomes}
	c.Decode = proto.Any
	c.SetArgs(command.Strings(strings.Fields(line)))
	return command.Own(&c.State, c)
}

// A server plays the commands' outcomes, and notes what it was sent.
type server struct {
	delay time.Duration // before each job

	mu   sync.Mutex // guards the fields below
	jobs []string   // as "set a 1; get a"
	at   []time.Time
}

func (s *server) Send(_ context.Context, j command.Job) {
	bubble.Sleep(s.delay)
	var lines []string
	for _, c := range j.Items() {
		var words []string
		for pos := range c.PeekArgs() {
			words = append(words, c.Arg(pos))
		}
		lines = append(lines, strings.Join(words, " "))

		next := answer("+OK\r\n")
		if outcomes := c.Owner.(*scripted).outcomes; c.Attempts() < len(outcomes) {
			next = outcomes[c.Attempts()]
		}
		c.Tried(new(pool.Remote), 0)
		next(c)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, strings.Join(lines, "; "))
	s.at = append(s.at, time.Now())
}

// pauses returns the time between each job and the next.
func (s *server) pauses() (pauses []time.Duration) {
	for i := 1; i < len(s.at); i++ {
		pauses = append(pauses, s.at[i].Sub(s.at[i-1]))
	}
	return pauses
}

// A rig is a Loop, and its Router and Limiter.
type rig struct {
	attempt.Loop
	server  // gets every command, unless pick is set
	pick    func(command.Item) (attempt.Server, error)
	closing chan struct{}

	viewErrs []error // of the next views
	views    int
	heard    []attempt.Server // guarded by server.mu

	limitErr error
	asked    int
	reported []error
}

// pause is the length of every backoff of a rig's.
const pause = 100 * time.Millisecond

// The policies of a client of one server, of that with ReplayWrites, and of a cluster.
var (
	fixed     = attempt.Backoff{Min: pause, Max: pause}
	plain     = attempt.Policy{MaxRetries: 3, Backoff: fixed}
	replaying = attempt.Policy{MaxRetries: 3, Backoff: fixed, ReplayWrites: true}
	cluster   = attempt.Policy{MaxRetries: 3, Backoff: fixed, FollowsRedirects: true, MaxRedirects: 4}
)

// withRig calls body on the fake clock.
func withRig(policy attempt.Policy, body func(*rig)) {
	bubble.Run(func() {
		r := &rig{closing: make(chan struct{})}
		r.Loop = attempt.Loop{Router: r, Limiter: r, Policy: policy}
		body(r)
	})
}

// simulate adds a spec that runs withRig.
func simulate(text string, policy attempt.Policy, body func(*rig)) {
	It(text, Offset(1), func() { withRig(policy, body) })
}

func (r *rig) runOne(c command.Item) error { return r.Run(ctx, command.One(c)) }

func (r *rig) runPipeline(items ...command.Item) error { return r.Run(ctx, command.Pipelined(items)) }

func (r *rig) View(context.Context, command.Job) (attempt.Picker, error) {
	r.views++
	if r.views <= len(r.viewErrs) {
		return nil, r.viewErrs[r.views-1]
	}
	return r, nil
}

func (r *rig) Pick(j command.Job) (attempt.Server, error) {
	if r.pick != nil {
		return r.pick(j.First())
	}
	return &r.server, nil
}

func (r *rig) Heard(s attempt.Server, _ command.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard = append(r.heard, s)
}

func (r *rig) Closing() <-chan struct{} { return r.closing }

func (r *rig) Allow() error {
	r.asked++
	return r.limitErr
}

func (r *rig) ReportResult(err error) { r.reported = append(r.reported, err) }

// expectOneCall checks that the Limiter has seen one call, and its result.
func (r *rig) expectOneCall(result error) {
	GinkgoHelper()
	Expect(r.asked).To(Equal(1))
	Expect(r.reported).To(Equal([]error{result}))
}
