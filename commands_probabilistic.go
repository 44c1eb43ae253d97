package redis

import "github.com/redwing-go/redis/internal/proto"

// ProbabilisticCmdable is the commands on Bloom and cuckoo filters, count-min sketches, top-k
// lists and t-digests. They need Redis 8 or the RedisBloom module.
type ProbabilisticCmdable interface {
	bloomCmdable
	cuckooCmdable
	countMinCmdable
	topKCmdable
	tDigestCmdable
}

// withElements is withValues, but a sole nil is an element, as it is in BFAdd.
func withElements(elements []any, head ...any) []any {
	if isSoleNil(elements) {
		return append(head, nil)
	}
	return withValues(elements, head...)
}

// ScanDump is a chunk of a filter. An Iter of 0 is the end.
type ScanDump struct {
	Iter int64
	Data string
}

// ScanDumpCmd is the reply to BF.SCANDUMP and CF.SCANDUMP.
type ScanDumpCmd struct{ result[ScanDump] }

func newScanDumpCmd(args ...any) *ScanDumpCmd {
	cmd := new(ScanDumpCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *ScanDumpCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (d ScanDump, err error) {
		err = proto.Tuple(r, 2, proto.Into(&d.Iter, proto.Int), proto.Into(&d.Data, proto.String))
		return d, err
	})
}
