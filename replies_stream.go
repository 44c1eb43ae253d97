package redis

import (
	"maps"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

// XMessage is an entry of a stream.
type XMessage struct {
	ID string
	// Values holds strings. It is nil for a pending entry that has been deleted.
	Values map[string]any
	// With XReadGroupArgs.Claim, these tell how long ago and how often the entry
	// was delivered before.
	MillisElapsedFromDelivery int64
	DeliveredCount            int64
}

var readXValues = proto.MapOf(readStringAsAny)

func readXMessage(r *proto.Reader) (m XMessage, err error) {
	err = proto.Tuple(r, 2, proto.Into(&m.ID, proto.String), proto.Into(&m.Values, readXValues),
		proto.Into(&m.MillisElapsedFromDelivery, proto.Int), proto.Into(&m.DeliveredCount, proto.Int))
	return m, err
}

// readXMessages drops nulls: Redis 6.2 has one for each deleted entry that is
// claimed, where later versions have nothing.
func readXMessages(r *proto.Reader) ([]XMessage, error) {
	messages, err := proto.Slice(r, readXMessage)
	return slices.DeleteFunc(messages, func(m XMessage) bool { return m.ID == "" }), err
}

// XMessageSliceCmd is a command that replies with entries of a stream.
type XMessageSliceCmd struct{ result[[]XMessage] }

func (c *XMessageSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readXMessages) }

// NewXMessageSliceCmdResult returns an XMessageSliceCmd that has this result, for tests.
func NewXMessageSliceCmdResult(val []XMessage, err error) *XMessageSliceCmd {
	return &XMessageSliceCmd{result: resultOf(val, err)}
}

// XStream is entries with the key of their stream.
type XStream struct {
	Stream   string
	Messages []XMessage
}

// XStreamSliceCmd is the reply to XREAD and XREADGROUP.
type XStreamSliceCmd struct{ result[[]XStream] }

func (c *XStreamSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(readXStream))
}

// NewXStreamSliceCmdResult returns an XStreamSliceCmd that has this result, for tests.
func NewXStreamSliceCmdResult(val []XStream, err error) *XStreamSliceCmd {
	return &XStreamSliceCmd{result: resultOf(val, err)}
}

func readXStream(r *proto.Reader) (s XStream, err error) {
	err = proto.Seq(r, proto.Into(&s.Stream, proto.String), proto.Into(&s.Messages, readXMessages))
	return s, err
}

// XPending sums up the pending entries of a group.
type XPending struct {
	Count int64
	// Lower and Higher are the first and the last of their IDs.
	Lower, Higher string
	// Consumers counts them for each consumer that has any.
	Consumers map[string]int64
}

// XPendingCmd is the reply to XPENDING without a range.
type XPendingCmd struct{ result[*XPending] }

func (c *XPendingCmd) readReply(r *proto.Reader) error { return c.read(r, readXPending) }

// NewXPendingResult returns an XPendingCmd that has this result, for tests.
func NewXPendingResult(val *XPending, err error) *XPendingCmd {
	return &XPendingCmd{result: resultOf(val, err)}
}

func readXPending(r *proto.Reader) (*XPending, error) {
	p := &XPending{Consumers: map[string]int64{}}
	var consumers []map[string]int64 // each an array of one name and its count
	err := proto.Tuple(r, 4, proto.Into(&p.Count, proto.Int), proto.Into(&p.Lower, proto.String),
		proto.Into(&p.Higher, proto.String), proto.Into(&consumers, proto.SliceOf(readIntMap)))
	for _, consumer := range consumers {
		maps.Copy(p.Consumers, consumer)
	}
	return p, err
}

// XPendingExt is a pending entry. One that XNack has released has no Consumer
// and a negative Idle.
type XPendingExt struct {
	ID         string
	Consumer   string
	Idle       time.Duration // since its last delivery
	RetryCount int64         // deliveries so far
}

// XPendingExtCmd is the reply to XPENDING with a range.
type XPendingExtCmd struct{ result[[]XPendingExt] }

func (c *XPendingExtCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readXPendingExt))
}

func readXPendingExt(r *proto.Reader) (p XPendingExt, err error) {
	err = proto.Tuple(r, 4, proto.Into(&p.ID, proto.String), proto.Into(&p.Consumer, proto.String),
		proto.Into(&p.Idle, readMillis), proto.Into(&p.RetryCount, proto.Int))
	return p, err
}

// readAutoClaim reads the reply to XAUTOCLAIM, which has no deleted IDs before Redis 7.
func readAutoClaim[T any](r *proto.Reader, entries proto.Decoder[[]T]) (claimed []T, start string, deleted []string, err error) {
	err = proto.Tuple(r, 2, proto.Into(&start, proto.String), proto.Into(&claimed, entries), proto.Into(&deleted, readStrings))
	if err != nil {
		return nil, "", nil, err
	}
	return claimed, start, deleted, nil
}

// XAutoClaimCmd is the reply to XAUTOCLAIM.
type XAutoClaimCmd struct {
	result[[]XMessage]
	start string
}

func (c *XAutoClaimCmd) readReply(r *proto.Reader) (err error) {
	c.val, c.start, _, err = readAutoClaim(r, readXMessages)
	return err
}

func (c *XAutoClaimCmd) dropValue() { c.SetVal(nil, "") }

// Val returns the entries and the next start.
func (c *XAutoClaimCmd) Val() (messages []XMessage, start string) { return c.val, c.start }

// Result returns the entries, the next start and the error.
func (c *XAutoClaimCmd) Result() (messages []XMessage, start string, err error) {
	return c.val, c.start, c.err
}

// SetVal sets the entries and the next start.
func (c *XAutoClaimCmd) SetVal(val []XMessage, start string) { c.val, c.start = val, start }

// XAutoClaimJustIDCmd is the reply to XAUTOCLAIM with JUSTID.
type XAutoClaimJustIDCmd struct {
	result[[]string]
	start string
}

func (c *XAutoClaimJustIDCmd) readReply(r *proto.Reader) (err error) {
	c.val, c.start, _, err = readAutoClaim(r, readStrings)
	return err
}

func (c *XAutoClaimJustIDCmd) dropValue() { c.SetVal(nil, "") }

// Val returns the IDs and the next start.
func (c *XAutoClaimJustIDCmd) Val() (ids []string, start string) { return c.val, c.start }

// Result returns the IDs, the next start and the error.
func (c *XAutoClaimJustIDCmd) Result() (ids []string, start string, err error) {
	return c.val, c.start, c.err
}

// SetVal sets the IDs and the next start.
func (c *XAutoClaimJustIDCmd) SetVal(val []string, start string) { c.val, c.start = val, start }

// XAutoClaimWithDeletedCmd is the reply to XAUTOCLAIM with the deleted entries' IDs.
type XAutoClaimWithDeletedCmd struct {
	result[[]XMessage]
	start      string
	deletedIDs []string
}

func (c *XAutoClaimWithDeletedCmd) readReply(r *proto.Reader) (err error) {
	c.val, c.start, c.deletedIDs, err = readAutoClaim(r, readXMessages)
	return err
}

func (c *XAutoClaimWithDeletedCmd) dropValue() { c.SetVal(nil, "", nil) }

// Val returns the entries, the next start and the deleted IDs.
func (c *XAutoClaimWithDeletedCmd) Val() (messages []XMessage, start string, deletedIDs []string) {
	return c.val, c.start, c.deletedIDs
}

// Result returns the entries, the next start, the deleted IDs and the error.
func (c *XAutoClaimWithDeletedCmd) Result() (messages []XMessage, start string, deletedIDs []string, err error) {
	return c.val, c.start, c.deletedIDs, c.err
}

// SetVal sets the entries, the next start and the deleted IDs.
func (c *XAutoClaimWithDeletedCmd) SetVal(val []XMessage, start string, deletedIDs []string) {
	c.val, c.start, c.deletedIDs = val, start, deletedIDs
}
