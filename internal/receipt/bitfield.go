package receipt

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// Lua rounds the value of a field that is wider than widestExact. So BITFIELD is also asked for
// the two halves of each such field, and its value is put together from those.
const (
	widestExact = 53
	lowBits     = 32
)

var errBadFields = errors.New("redis: bad reply: a receipt of BITFIELD has the wrong length")

// A placing says where the halves of one operation's field are among the replies.
type placing uint8

const (
	noHalves placing = iota
	halvesBefore
	halvesAfter
)

// splitWideFields returns a BITFIELD that also reads those halves, and the placing for each of
// the caller's operations. It leaves alone what it does not understand, which the server refuses.
func splitWideFields(args []string) (sent []string, placings []placing) {
	head := min(2, len(args))
	sent = append(sent, args[:head]...)
	rest := args[head:]
	for len(rest) > 0 {
		word := strings.ToLower(rest[0])
		length := map[string]int{"overflow": 2, "get": 3, "set": 4, "incrby": 4}[word]
		if length == 0 || length > len(rest) {
			break
		}
		operation := rest[:length]
		rest = rest[length:]
		if word == "overflow" {
			sent = append(sent, operation...)
			continue
		}
		halves := readHalves(operation[1], operation[2])
		switch {
		case halves == nil:
			sent = append(sent, operation...)
			placings = append(placings, noHalves)
		case word == "incrby": // whose reply is the new value
			sent = append(append(sent, operation...), halves...)
			placings = append(placings, halvesAfter)
		default:
			sent = append(append(sent, halves...), operation...)
			placings = append(placings, halvesBefore)
		}
	}
	return append(sent, rest...), placings
}

// readHalves returns the operations that get the halves of a field, or nil if it is not wide.
func readHalves(encoding, offset string) []string {
	if encoding == "" {
		return nil
	}
	width, err := strconv.ParseInt(encoding[1:], 10, 8)
	if err != nil || width <= widestExact || width > 64 || encoding == "u64" {
		return nil
	}
	number, isIndex := strings.CutPrefix(offset, "#")
	start, err := strconv.ParseInt(number, 10, 64)
	if err != nil || start < 0 || start > math.MaxInt64/128 {
		return nil
	}
	if isIndex {
		start *= width
	}
	highBits := width - lowBits
	return []string{
		"get", encoding[:1] + strconv.FormatInt(highBits, 10), strconv.FormatInt(start, 10),
		"get", "u32", strconv.FormatInt(start+highBits, 10),
	}
}

// joinWideFields turns the reply to what splitWideFields has made into that to the caller's command.
func joinWideFields(reply []byte, placings []placing) ([]byte, error) {
	if len(reply) == 0 || proto.Kind(reply[0]) != proto.KindArray {
		return reply, nil
	}
	values, err := elementsOf(reply)
	if err != nil {
		return nil, err
	}
	joined := proto.AppendArrayLen(nil, len(placings))
	for _, where := range placings {
		count := 3
		if where == noHalves {
			count = 1
		}
		if len(values) < count {
			return nil, errBadFields
		}
		joined = appendField(joined, values[:count], where)
		values = values[count:]
	}
	return joined, nil
}

func appendField(dst []byte, values [][]byte, where placing) []byte {
	own := values[0]
	halves := values[1:]
	if where == halvesBefore {
		own = values[2]
		halves = values[:2]
	}
	if where == noHalves || proto.Kind(own[0]) != proto.KindInt { // OVERFLOW FAIL gives a null
		return append(dst, own...)
	}
	high, _ := proto.Decode(halves[0], proto.Int) // a GET gives nothing else
	low, _ := proto.Decode(halves[1], proto.Int)
	dst = strconv.AppendInt(append(dst, byte(proto.KindInt)), high<<lowBits|low, 10)
	return append(dst, "\r\n"...)
}
