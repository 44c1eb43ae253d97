package shard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

// defaultRankedSlots is how many slots ORDERBY gives when it has no LIMIT.
const defaultRankedSlots = 16

// A slotRanking is the order and the number of slots that CLUSTER SLOT-STATS asks for.
type slotRanking struct {
	metric    string // "" for the order of the slots themselves
	ascending bool
	limit     int
}

// A rankedSlot is one element of the reply to CLUSTER SLOT-STATS.
type rankedSlot struct {
	slot, value int64
	encoded     []byte
}

// rankingOf reads the arguments of a call that the servers have accepted.
func rankingOf(c *command.State) slotRanking {
	word := func(pos int) string { return strings.ToLower(c.Arg(pos)) }
	if word(2) != "orderby" {
		return slotRanking{}
	}
	ranking := slotRanking{metric: word(3), limit: defaultRankedSlots}
	for pos := 4; pos < len(c.PeekArgs()); pos++ {
		switch word(pos) {
		case "asc":
			ranking.ascending = true
		case "limit":
			ranking.limit, _ = strconv.Atoi(word(pos + 1))
		}
	}
	return ranking
}

// mergeSlotStats gives the reply that one node with all the slots would.
func mergeSlotStats(pieces []*Piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	if err != nil {
		return nil, err
	}
	ranking := rankingOf(&pieces[0].State)
	var slots []rankedSlot
	for _, encoded := range slices.Concat(arrays...) {
		slot, err := proto.Decode(encoded, ranking.readSlot)
		if err != nil {
			return nil, cannotMerge(err)
		}
		slot.encoded = encoded
		slots = append(slots, slot)
	}
	slices.SortFunc(slots, ranking.compare)
	if ranking.limit > 0 {
		slots = slots[:min(len(slots), ranking.limit)]
	}
	elements := make([][]byte, len(slots))
	for i, slot := range slots {
		elements[i] = slot.encoded
	}
	return encodeArray(elements), nil
}

func (k slotRanking) readSlot(r *proto.Reader) (s rankedSlot, err error) {
	readMetric := func(r *proto.Reader) error {
		return proto.Record(r, proto.Fields{k.metric: proto.Into(&s.value, proto.Int)})
	}
	err = proto.Tuple(r, 2, proto.Into(&s.slot, proto.Int), readMetric)
	return s, err
}

// compare puts the lower slot first where the values are equal, as the server does.
func (k slotRanking) compare(a, b rankedSlot) int {
	byValue := cmp.Compare(b.value, a.value)
	if k.ascending {
		byValue = -byValue
	}
	return cmp.Or(byValue, cmp.Compare(a.slot, b.slot))
}
