package lock

import (
	"context"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe"
)

// The key must outlast both the lease and the time that the token stands for.
const readLock = recipe.Prelude + `
local state = redis.call('HMGET', KEYS[1], 'owner', 'until', 'token')
local owner, token = state[1], tonumber(state[3]) or 0
if owner and state[2] * 1000 <= now then owner = false end
local function expire(at)
	redis.call('PEXPIREAT', KEYS[1], int(math.max(at, math.floor(token / 1000) + 1)))
end
`

// holdScript takes the owner, the ttl in milliseconds, the least token, and whether
// it may take a free lock. It returns the token, or 0 if the owner has no lease.
var holdScript = redis.NewScript(readLock + `
if owner ~= ARGV[1] then
	if owner or ARGV[4] == '0' then return 0 end
	token = math.max(token + 1, now)
end
token = math.max(token, tonumber(ARGV[3]))
local lease = math.ceil(now / 1000) + ARGV[2]
-- As the first write, this lets a holder renew while the server is full.
if owner then expire(lease) end
redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'until', int(lease), 'token', int(token))
expire(lease)
return token
`)

// releaseScript takes the owner, and returns whether it had a lease.
var releaseScript = redis.NewScript(readLock + `
if owner ~= ARGV[1] then return 0 end
if token < now then
	redis.call('DEL', KEYS[1])
else
	redis.call('HDEL', KEYS[1], 'owner', 'until')
	expire(0)
end
return 1
`)

// A seat is a lock's place on one server.
type seat struct {
	rdb   redis.UniversalClient
	keys  []string
	owner string
	ttl   time.Duration

	// turn lets one call through at a time, so that a release follows the call that
	// it undoes. It guards the fields below.
	turn    chan struct{}
	claimed bool // the server has, or may have, a lease for the owner
	denied  bool // its last answer was no
}

func (s *seat) inTurn(ctx context.Context, question func(context.Context, *seat) vote) vote {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return question(ctx, s)
	case <-ctx.Done():
		return vote{err: ctx.Err()}
	}
}

func take(ctx context.Context, s *seat) vote { return s.hold(ctx, 0, true) }

// extend renews the lease. On a server that refused the last time, it also takes the lock
// if that has become free there, so that the holder can afford to lose another server.
func (s *seat) extend(ctx context.Context, token int64) vote { return s.hold(ctx, token, s.denied) }

func (s *seat) hold(ctx context.Context, leastToken int64, mayTake bool) vote {
	cmd, _ := recipe.Resolve(ctx, func() *redis.Cmd {
		return holdScript.Run(recipe.Own(ctx), s.rdb, s.keys, s.owner, recipe.Ceil(s.ttl, time.Millisecond), leastToken, mayTake)
	})
	token, err := cmd.Int64()
	if err == nil {
		s.claimed = token > 0
		s.denied = token == 0
	} else if recipe.MayHaveRun(err) {
		s.claimed = true
	}
	return vote{yes: token > 0, token: token, err: err}
}

func release(ctx context.Context, s *seat) vote {
	if !s.claimed {
		return vote{}
	}
	cmd, doubt := recipe.Resolve(ctx, func() *redis.Cmd { return releaseScript.Run(redis.PreferOnce(ctx), s.rdb, s.keys, s.owner) })
	freed, err := cmd.Bool()
	s.claimed = err != nil
	// If no receipt has told, an earlier try may be what freed the lock.
	return vote{yes: freed || doubt != nil, err: err}
}
