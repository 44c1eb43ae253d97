package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A form is one way to make a call.
type form struct {
	name string
	call func(*clerk, context.Context)
}

var forms = []form{
	{"command", (*clerk).command},
	{"script", (*clerk).script},
	{"pipeline", (*clerk).pipeline},
	{"transaction", (*clerk).transaction},
	{"watch", (*clerk).watch},
}

// Pops outnumber pushes, since a short list is quick to check.
var (
	writeVerbs = []verb{incr, incrBy, rPush, lPop, lPop, lPop}
	allVerbs   = append([]verb{get, get}, writeVerbs...)
)

// A clerk makes random calls on accounts, and records those that are acknowledged.
type clerk struct {
	rdb      redis.UniversalClient
	accounts []*account
	verbs    []verb
	random   *rand.Rand
	score    *score
}

func (c *clerk) work(running, ctx context.Context) {
	for running.Err() == nil {
		pick(c.random, forms).call(c, ctx)
		Elapse(between(c.random, 0, 8*time.Millisecond))
	}
}

func (c *clerk) newStep(v verb) step {
	switch v {
	case incrBy:
		return step{verb: v, arg: c.random.Int64N(10)} // 0 reads the counter by way of a write
	case rPush:
		return step{verb: v, arg: c.score.lastValue.Add(1)}
	default:
		return step{verb: v}
	}
}

func (c *clerk) someSteps() []step {
	steps := make([]step, 1+c.random.IntN(4))
	for i := range steps {
		steps[i] = c.newStep(pick(c.random, c.verbs))
	}
	return steps
}

func (c *clerk) command(ctx context.Context) {
	a := pick(c.random, c.accounts)
	s := c.newStep(pick(c.random, c.verbs))
	called := time.Now()
	cmd := send(ctx, c.rdb, a, s)
	c.settle("command", a, called, []step{s}, []redis.Cmder{cmd})
}

var addAndPush = redis.NewScript(`return {redis.call('INCRBY', KEYS[1], ARGV[1]), redis.call('RPUSH', KEYS[2], ARGV[2])}`)

func (c *clerk) script(ctx context.Context) {
	a := pick(c.random, c.accounts)
	add, push := c.newStep(incrBy), c.newStep(rPush)
	called := time.Now()
	cmd := addAndPush.Run(ctx, c.rdb, []string{a.counter, a.list}, add.arg, push.arg)
	if !c.score.admit("script", true, cmd) {
		return
	}
	replies, err := cmd.Int64Slice()
	if err != nil || len(replies) != 2 {
		Fail(fmt.Sprintf("not the script's reply: %v", cmd))
	}
	add.reply = strconv.FormatInt(replies[0], 10)
	push.reply = strconv.FormatInt(replies[1], 10)
	a.record(called, add, push)
}

// pipeline spans accounts, and so a cluster's nodes. Each of its commands is an operation.
func (c *clerk) pipeline(ctx context.Context) {
	steps := c.someSteps()
	pipe := c.rdb.Pipeline()
	var accounts []*account
	var cmds []redis.Cmder
	for _, s := range steps {
		a := pick(c.random, c.accounts)
		accounts = append(accounts, a)
		cmds = append(cmds, send(ctx, pipe, a, s))
	}
	called := time.Now()
	_, _ = pipe.Exec(ctx) // each command has its own error
	for i, a := range accounts {
		c.settle("pipeline", a, called, steps[i:i+1], cmds[i:i+1])
	}
}

func (c *clerk) transaction(ctx context.Context) {
	a := pick(c.random, c.accounts)
	steps := c.someSteps()
	tx := c.rdb.TxPipeline()
	var cmds []redis.Cmder
	for _, s := range steps {
		cmds = append(cmds, send(ctx, tx, a, s))
	}
	called := time.Now()
	_, _ = tx.Exec(ctx) // each command has its own error
	c.settle("transaction", a, called, steps, cmds)
}

// watch reads a counter and increments it. If that succeeds, nothing has come between the two.
func (c *clerk) watch(ctx context.Context) {
	a := pick(c.random, c.accounts)
	called := time.Now()
	err := c.rdb.Watch(ctx, func(tx *redis.Tx) error {
		read := tx.Get(ctx, a.counter)
		if !isAnswered(read) {
			return read.Err()
		}
		pipe := tx.TxPipeline()
		write := pipe.Incr(ctx, a.counter)
		_, err := pipe.Exec(ctx)
		c.settle("watch", a, called, []step{{verb: get}, {verb: incr}}, []redis.Cmder{read, write})
		return err
	}, a.counter)
	if isInDoubt(err) {
		c.score.doubts.Add(fmt.Errorf("watch: %w", err))
	}
}

// settle records steps as one operation, if their commands were acknowledged.
func (c *clerk) settle(form string, a *account, called time.Time, steps []step, cmds []redis.Cmder) {
	writes := slices.ContainsFunc(steps, func(s step) bool { return s.verb.isWrite() })
	if !c.score.admit(form, writes, cmds...) {
		return
	}
	for i, cmd := range cmds {
		steps[i].reply = replyOf(cmd)
	}
	a.record(called, steps...)
}

// send runs a step, or queues it in a pipeline.
func send(ctx context.Context, via redis.Cmdable, a *account, s step) redis.Cmder {
	switch s.verb {
	case incr:
		return via.Incr(ctx, a.counter)
	case incrBy:
		return via.IncrBy(ctx, a.counter, s.arg)
	case rPush:
		return via.RPush(ctx, a.list, s.arg)
	case lPop:
		return via.LPop(ctx, a.list)
	default:
		return via.Get(ctx, a.counter)
	}
}

func replyOf(cmd redis.Cmder) string {
	if number, ok := cmd.(*redis.IntCmd); ok {
		return strconv.FormatInt(number.Val(), 10)
	}
	return cmd.(*redis.StringCmd).Val()
}

func isAnswered(cmd redis.Cmder) bool { return cmd.Err() == nil || cmd.Err() == redis.Nil }

func isInDoubt(err error) bool {
	return errors.Is(err, redis.ErrOutcomeUnknown) || errors.Is(err, redis.ErrNotReplicated)
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
