package redis

import "github.com/redwing-go/redis/internal/proto"

// Z is a member of a sorted set with its score. In a reply, Member is a string.
type Z struct {
	Score  float64
	Member any
}

// ZWithKey is a member with the key of its sorted set.
type ZWithKey struct {
	Z
	Key string
}

// RankScore is the position and the score of a member.
type RankScore struct {
	Rank  int64
	Score float64
}

var readZs = proto.PairsOf(readZ)

// readZ reads two values, the member and its score.
func readZ(r *proto.Reader) (Z, error) {
	member, err := proto.String(r)
	if err != nil {
		return Z{}, err
	}
	score, err := proto.Float(r)
	return Z{Score: score, Member: member}, err
}

// ZSliceCmd is a command that replies with members and their scores.
type ZSliceCmd struct{ result[[]Z] }

func (c *ZSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readZs) }

// NewZSliceCmdResult returns a ZSliceCmd that has this result, for tests.
func NewZSliceCmdResult(val []Z, err error) *ZSliceCmd {
	return &ZSliceCmd{result: resultOf(val, err)}
}

// ZWithKeyCmd is the reply to BZPOPMAX and BZPOPMIN.
type ZWithKeyCmd struct{ result[*ZWithKey] }

func (c *ZWithKeyCmd) readReply(r *proto.Reader) error { return c.read(r, readZWithKey) }

// NewZWithKeyCmdResult returns a ZWithKeyCmd that has this result, for tests.
func NewZWithKeyCmdResult(val *ZWithKey, err error) *ZWithKeyCmd {
	return &ZWithKeyCmd{result: resultOf(val, err)}
}

func readZWithKey(r *proto.Reader) (*ZWithKey, error) {
	z := new(ZWithKey)
	return z, proto.Tuple(r, 3,
		proto.Into(&z.Key, proto.String), proto.Into(&z.Member, readStringAsAny), proto.Into(&z.Score, proto.Float))
}

var readStringAsAny = proto.Convert(proto.String, func(s string) any { return s })

// ZSliceWithKeyCmd is the reply to ZMPOP and BZMPOP.
type ZSliceWithKeyCmd struct {
	result[[]Z]
	key string
}

func (c *ZSliceWithKeyCmd) readReply(r *proto.Reader) error {
	c.SetVal("", nil)
	err := proto.Tuple(r, 2, proto.Into(&c.key, proto.String), proto.Into(&c.val, readZs))
	if err != nil {
		c.SetVal("", nil)
	}
	return err
}

func (c *ZSliceWithKeyCmd) dropValue() { c.SetVal("", nil) }

// Val returns the key and the members that were taken from it.
func (c *ZSliceWithKeyCmd) Val() (string, []Z) { return c.key, c.val }

// Result returns the key, its members and the error.
func (c *ZSliceWithKeyCmd) Result() (string, []Z, error) { return c.key, c.val, c.err }

// SetVal sets the key and its members.
func (c *ZSliceWithKeyCmd) SetVal(key string, val []Z) { c.key, c.val = key, val }

// RankWithScoreCmd is a command that replies with a member's position and score.
type RankWithScoreCmd struct{ result[RankScore] }

func (c *RankWithScoreCmd) readReply(r *proto.Reader) error { return c.read(r, readRankScore) }

func readRankScore(r *proto.Reader) (s RankScore, err error) {
	err = proto.Tuple(r, 2, proto.Into(&s.Rank, proto.Int), proto.Into(&s.Score, proto.Float))
	return s, err
}
