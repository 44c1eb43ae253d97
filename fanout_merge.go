package redis

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// mergers make one reply, in the protocol's encoding, from those of the pieces.
var mergers = map[cmdinfo.Merge]func([]*piece) ([]byte, error){
	cmdinfo.Concatenate:  mergeArrays,
	cmdinfo.Sum:          mergeSum,
	cmdinfo.AllSucceeded: mergeFirst,
	cmdinfo.OneSucceeded: mergeFirst,
	cmdinfo.LogicalAnd:   mergeLeast,
	cmdinfo.Min:          mergeLeast,
	cmdinfo.Union:        mergeUnion,
	cmdinfo.SumByName:    mergeSumByName,
	cmdinfo.Ranked:       mergeSlotStats,
	cmdinfo.Special:      mergeRandom, // RANDOMKEY is the only one that is broadcast
}

var (
	readRawElements = proto.SliceOf(proto.Raw)

	errReplyLength = errors.New("redis: cannot merge the nodes' replies: one has the wrong number of elements")
)

func decodeEach[T any](pieces []*piece, dec proto.Decoder[T]) ([]T, error) {
	values := make([]T, len(pieces))
	for i, p := range pieces {
		var err error
		if values[i], err = proto.Decode(p.val, dec); err != nil {
			return nil, cannotMerge(err)
		}
	}
	return values, nil
}

// cannotMerge does not wrap err, because a Nil within a reply is no miss.
func cannotMerge(err error) error {
	return fmt.Errorf("redis: cannot merge the nodes' replies: %s", err.Error())
}

func encodeArray(elements [][]byte) []byte {
	return append(proto.AppendArrayLen(nil, len(elements)), bytes.Join(elements, nil)...)
}

func encodeInt(n int64) []byte { return fmt.Appendf(nil, "%c%d\r\n", proto.KindInt, n) }

func mergeFirst(pieces []*piece) ([]byte, error) {
	return pieces[slices.IndexFunc(pieces, func(p *piece) bool { return p.err == nil })].val, nil
}

func mergeRandom(pieces []*piece) ([]byte, error) { //nolint:unparam // it is one of the mergers
	for _, i := range rand.Perm(len(pieces)) {
		if _, err := proto.Decode(pieces[i].val, proto.Any); err == nil {
			return pieces[i].val, nil
		}
	}
	return pieces[0].val, nil // all are null
}

func mergeArrays(pieces []*piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	return encodeArray(slices.Concat(arrays...)), err
}

func mergeUnion(pieces []*piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	elements := slices.Concat(arrays...)
	slices.SortFunc(elements, bytes.Compare)
	return encodeArray(slices.CompactFunc(elements, bytes.Equal)), err
}

// mergeSumByName adds up lists of the same names, each followed by a count.
func mergeSumByName(pieces []*piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	if err != nil {
		return nil, err
	}
	merged := arrays[0]
	for i := 1; i < len(merged); i += 2 {
		var sum int64
		for _, array := range arrays {
			if len(array) != len(merged) {
				return nil, errReplyLength
			}
			count, err := proto.Decode(array[i], proto.Int)
			if err != nil {
				return nil, cannotMerge(err)
			}
			sum += count
		}
		merged[i] = encodeInt(sum)
	}
	return encodeArray(merged), nil
}

// interleave returns an array whose element i is the next one of piece from[i].
func interleave(pieces []*piece, from []int) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	if err != nil {
		return nil, err
	}
	elements := make([][]byte, len(from))
	for i, at := range from {
		if len(arrays[at]) == 0 {
			return nil, errReplyLength
		}
		elements[i], arrays[at] = arrays[at][0], arrays[at][1:]
	}
	return encodeArray(elements), nil
}

func mergeSum(pieces []*piece) ([]byte, error) {
	counts, err := decodeEach(pieces, proto.Int)
	var sum int64
	for _, n := range counts {
		sum += n
	}
	return encodeInt(sum), err
}

// mergeLeast takes the least integer, element by element if the replies are arrays.
func mergeLeast(pieces []*piece) ([]byte, error) {
	if counts, err := decodeEach(pieces, proto.Int); err == nil {
		return encodeInt(slices.Min(counts)), nil
	}
	arrays, err := decodeEach(pieces, readInts)
	if err != nil {
		return nil, err
	}
	elements := make([][]byte, len(arrays[0]))
	for i, least := range arrays[0] {
		for _, array := range arrays {
			if len(array) != len(elements) {
				return nil, errReplyLength
			}
			least = min(least, array[i])
		}
		elements[i] = encodeInt(least)
	}
	return encodeArray(elements), nil
}
