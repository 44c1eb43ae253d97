package ratelimit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe"
)

// maxWindowEvents keeps one call from holding up the server.
const maxWindowEvents = 100_000

// windowScript takes the limit, the window in microseconds, the number of events
// and the call's id. It returns whether they are allowed, how many events the window
// holds, and the age of the last that has to leave it first.
var windowScript = redis.NewScript(recipe.Prelude + `
local limit, window, n, id = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
local start = int(now - window)
local used = redis.call('ZCOUNT', KEYS[1], '(' .. start, '+inf')
if n == 0 or redis.call('ZSCORE', KEYS[1], id .. ':1') then return {1, used, 0} end
if used + n > limit then
	local rank = int(n - limit - 1) -- from the newest, as events that have left may still be stored
	return {0, used, now - redis.call('ZRANGE', KEYS[1], rank, rank, 'WITHSCORES')[2]}
end
-- Adding comes first, so that a full server refuses it, and the key is never empty.
local score = int(now)
for i = 1, n do redis.call('ZADD', KEYS[1], score, id .. ':' .. i) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', start)
redis.call('PEXPIREAT', KEYS[1], int(math.ceil((now + window) / 1000)))
return {1, used + n, 0}
`)

// NewSlidingWindow returns a limiter that allows at most limit events for a key in
// any span of the window's length, which is at least 1 ms. The server stores each
// event for that long, and one call may ask for at most 100,000.
func NewSlidingWindow(rdb redis.UniversalClient, limit int, window time.Duration, opts ...Option) *Limiter {
	l := newLimiter(rdb, limit, window, opts)
	if l.err == nil && l.burst != nil {
		l.err = errors.New("ratelimit: a sliding window has no burst: use NewGCRA")
	}
	if l.err != nil {
		return l
	}
	micros := recipe.Ceil(window, time.Microsecond)
	suffix := fmt.Sprintf(":window:%d:%d", limit, micros)
	l.most = min(limit, maxWindowEvents)
	l.decide = func(ctx context.Context, key string, n int) (Result, error) {
		keys := []string{recipe.Key("ratelimit", key) + suffix}
		id := rand.Text()
		cmd, _ := recipe.Resolve(ctx, func() *redis.Cmd { return windowScript.Run(recipe.Own(ctx), rdb, keys, limit, micros, n, id) })
		reply, err := cmd.Int64Slice()
		if err != nil {
			return Result{}, err
		}
		if len(reply) != 3 {
			return Result{}, fmt.Errorf("unexpected reply %v", reply)
		}
		used := int(reply[1])
		res := Result{Allowed: reply[0] == 1, Remaining: max(limit-used, 0)}
		if !res.Allowed {
			age := time.Duration(max(reply[2], 0)) * time.Microsecond
			res.RetryAfter = max(window-age, time.Microsecond)
		}
		return res, nil
	}
	return l
}
