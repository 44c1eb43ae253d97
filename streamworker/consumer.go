package streamworker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe"
)

var errReply = errors.New("the server's reply has an unexpected shape")

// A consumer gets messages for one Run.
type consumer struct {
	Config
	rdb    redis.UniversalClient
	handle func(context.Context, redis.XMessage) error

	// active has the IDs of the messages whose result is not recorded yet, as keys.
	active sync.Map
	// unburied has a lastFailure for each message whose dead letter found no room, by ID.
	unburied sync.Map

	// These belong to the goroutine that fetches.
	cursor           string // where the search for idle messages goes on
	claimAt, pruneAt time.Time
	joined           bool // the group has existed
}

func (c *consumer) fetch(ctx context.Context, n int) ([]recipe.Task, time.Duration, error) {
	next := c.read
	if !time.Now().Before(c.claimAt) {
		next = c.claim
	}
	tasks, err := next(ctx, n)
	if err != nil {
		// A lost reply may have held messages, which only a claim can find.
		c.claimAt = time.Time{}
	}
	if recipe.Replied(err, "NOGROUP") {
		err = c.createGroup(ctx)
	}
	return tasks, 0, err
}

func (c *consumer) createGroup(ctx context.Context) error {
	if c.joined {
		c.Logger.WarnContext(ctx, "the group has vanished, and is created again", "start", c.StartID)
	}
	err := c.rdb.XGroupCreateMkStream(recipe.Own(ctx), c.Stream, c.Group, c.StartID).Err()
	if redis.HasErrorPrefix(err, "BUSYGROUP") {
		return nil
	}
	return err
}

// read waits for new messages, until it is time to claim.
func (c *consumer) read(ctx context.Context, n int) (tasks []recipe.Task, err error) {
	streams, err := c.rdb.XReadGroup(recipe.Own(ctx), &redis.XReadGroupArgs{
		Group:    c.Group,
		Consumer: c.Consumer,
		Streams:  []string{c.Stream, ">"},
		Count:    int64(n),
		Block:    max(time.Until(c.claimAt), time.Millisecond),
	}).Result()
	if err != nil && err != redis.Nil {
		return nil, err
	}
	for _, stream := range streams {
		for _, msg := range stream.Messages {
			tasks = append(tasks, c.begin(msg))
		}
	}
	return tasks, nil
}

// claim takes over the messages that are due for another attempt.
func (c *consumer) claim(ctx context.Context, n int) (tasks []recipe.Task, err error) {
	c.prune(ctx)
	reply, err := c.run(ctx, claimScript, c.appendActive([]any{n, c.cursor})...).Slice()
	if err != nil || len(reply) == 0 {
		return nil, cmp.Or(err, errReply)
	}
	c.joined = true
	messages := make([]redis.XMessage, len(reply)-1)
	for i, item := range reply[1:] {
		messages[i], err = parseClaimed(item)
		if err != nil {
			return nil, err
		}
	}
	for _, msg := range messages {
		if len(msg.Values) == 0 {
			c.Logger.WarnContext(ctx, "a pending message was deleted", "id", msg.ID)
		} else {
			tasks = append(tasks, c.begin(msg))
		}
	}
	c.cursor = fmt.Sprint(reply[0])
	foundAll := c.cursor == "-" && len(messages) < n
	if foundAll {
		c.claimAt = time.Now().Add(min(c.ClaimAfter/4, time.Second))
	}
	return tasks, nil
}

// prune deletes dead consumers now and then. A failure is only logged, since messages
// can still be handled.
func (c *consumer) prune(ctx context.Context) {
	if !c.joined || time.Now().Before(c.pruneAt) {
		return
	}
	c.pruneAt = time.Now().Add(c.ClaimAfter)
	c.forgetUnburied()
	err := c.run(ctx, pruneScript).Err()
	if err != nil && ctx.Err() == nil {
		c.Logger.WarnContext(ctx, "deleting idle consumers failed", "error", err)
	}
}

func parseClaimed(item any) (redis.XMessage, error) {
	parts, _ := item.([]any)
	if len(parts) != 3 {
		return redis.XMessage{}, errReply
	}
	id, isID := parts[0].(string)
	attempt, isCount := parts[1].(int64)
	fields, isList := parts[2].([]any)
	if !isID || !isCount || !isList {
		return redis.XMessage{}, errReply
	}
	msg := redis.XMessage{ID: id, Values: make(map[string]any, len(fields)/2), DeliveredCount: attempt - 1}
	for i := 0; i+1 < len(fields); i += 2 {
		msg.Values[fmt.Sprint(fields[i])] = fields[i+1]
	}
	return msg, nil
}

func (c *consumer) begin(msg redis.XMessage) recipe.Task {
	c.active.Store(msg.ID, nil)
	return &attempt{c: c, msg: msg, number: msg.DeliveredCount + 1}
}

// leave takes the consumer out of the group, after its handlers have returned.
func (c *consumer) leave(ctx context.Context) {
	if !c.joined {
		return
	}
	ctx, cancel := recipe.Linger(ctx, recipe.StopGrace)
	defer cancel()
	err := c.run(ctx, leaveScript, c.appendActive(nil)...).Err()
	if err != nil && !recipe.Replied(err, "NOGROUP") {
		c.Logger.WarnContext(ctx, "leaving the group failed", "error", err)
	}
}

func (c *consumer) appendActive(args []any) []any {
	for id := range c.active.Range {
		args = append(args, id)
	}
	return args
}

func (c *consumer) run(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	common := []any{c.Group, c.Consumer, recipe.Ceil(c.ClaimAfter, time.Millisecond)}
	return script.Run(recipe.Own(ctx), c.rdb, []string{c.Stream}, append(common, args...)...)
}
