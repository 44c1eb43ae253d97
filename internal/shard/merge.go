package shard

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// A merger makes one reply, in the protocol's encoding, from those of the pieces.
type merger func([]*Piece) ([]byte, error)

var mergers = map[cmdinfo.Merge]merger{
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

func decodeEach[T any](pieces []*Piece, dec proto.Decoder[T]) ([]T, error) {
	values := make([]T, len(pieces))
	for i, p := range pieces {
		value, err := proto.Decode(p.Val, dec)
		if err != nil {
			return nil, cannotMerge(err)
		}
		values[i] = value
	}
	return values, nil
}

// decodeAlike decodes arrays that must all have the same length.
func decodeAlike[T any](pieces []*Piece, element proto.Decoder[T]) ([][]T, error) {
	arrays, err := decodeEach(pieces, proto.SliceOf(element))
	if slices.ContainsFunc(arrays, func(array []T) bool { return len(array) != len(arrays[0]) }) {
		return nil, errReplyLength
	}
	return arrays, err
}

// cannotMerge does not wrap err, because a Nil within a reply is no miss.
func cannotMerge(err error) error {
	return fmt.Errorf("redis: cannot merge the nodes' replies: %s", err.Error())
}

func encodeArray(elements [][]byte) []byte {
	return append(proto.AppendArrayLen(nil, len(elements)), bytes.Join(elements, nil)...)
}

func encodeInt(n int64) []byte { return fmt.Appendf(nil, "%c%d\r\n", proto.KindInt, n) }

func mergeFirst(pieces []*Piece) ([]byte, error) {
	first := slices.IndexFunc(pieces, func(p *Piece) bool { return p.Err == nil })
	return pieces[first].Val, nil
}

func mergeRandom(pieces []*Piece) ([]byte, error) {
	for _, i := range rand.Perm(len(pieces)) {
		if _, err := proto.Decode(pieces[i].Val, proto.Any); err == nil {
			return pieces[i].Val, nil
		}
	}
	return pieces[0].Val, nil // all are null
}

func mergeArrays(pieces []*Piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	return encodeArray(slices.Concat(arrays...)), err
}

func mergeUnion(pieces []*Piece) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	elements := slices.Concat(arrays...)
	slices.SortFunc(elements, bytes.Compare)
	return encodeArray(slices.CompactFunc(elements, bytes.Equal)), err
}

// mergeSumByName adds up lists of the same names, each followed by a count.
func mergeSumByName(pieces []*Piece) ([]byte, error) {
	arrays, err := decodeAlike(pieces, proto.Raw)
	if err != nil {
		return nil, err
	}
	merged := arrays[0]
	for i := 1; i < len(merged); i += 2 {
		var sum int64
		for _, array := range arrays {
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
func interleave(pieces []*Piece, from []int) ([]byte, error) {
	arrays, err := decodeEach(pieces, readRawElements)
	if err != nil {
		return nil, err
	}
	elements := make([][]byte, len(from))
	for i, at := range from {
		if len(arrays[at]) == 0 {
			return nil, errReplyLength
		}
		elements[i] = arrays[at][0]
		arrays[at] = arrays[at][1:]
	}
	if surplus := slices.Concat(arrays...); len(surplus) > 0 {
		return nil, errReplyLength
	}
	return encodeArray(elements), nil
}

func mergeSum(pieces []*Piece) ([]byte, error) {
	counts, err := decodeEach(pieces, proto.Int)
	var sum int64
	for _, n := range counts {
		sum += n
	}
	return encodeInt(sum), err
}

// mergeLeast takes the least integer, element by element if the replies are arrays.
func mergeLeast(pieces []*Piece) ([]byte, error) {
	if counts, err := decodeEach(pieces, proto.Int); err == nil {
		return encodeInt(slices.Min(counts)), nil
	}
	arrays, err := decodeAlike(pieces, proto.Int)
	if err != nil {
		return nil, err
	}
	elements := make([][]byte, len(arrays[0]))
	for i, least := range arrays[0] {
		for _, array := range arrays {
			least = min(least, array[i])
		}
		elements[i] = encodeInt(least)
	}
	return encodeArray(elements), nil
}
