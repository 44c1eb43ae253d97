// Package topology holds the parts of sharding that need no connection: where a
// key belongs, how an announced address is read, when a map is reloaded, and where
// reads are wanted. It knows no client, and sends no command.
package topology

import (
	"strconv"
	"strings"
	"sync"
)

// Slots is the number of hash slots in a cluster.
const Slots = 16384

// HashTag returns the part of key that decides its place: what stands between
// its first "{" and the next "}" if that is not empty, else all of it.
func HashTag(key string) string {
	if _, rest, found := strings.Cut(key, "{"); found {
		if end := strings.IndexByte(rest, '}'); end > 0 {
			return rest[:end]
		}
	}
	return key
}

// Slot returns the hash slot of key.
func Slot(key string) int { return int(checksum(0, HashTag(key)) % Slots) }

// checksum goes on from crc.
func checksum[T string | []byte](crc uint16, text T) uint16 {
	for i := range len(text) {
		crc = (crc << 8) ^ crcTable[byte(crc>>8)^text[i]]
	}
	return crc
}

// TagOf returns a hash tag that puts a key in slot.
func TagOf(slot int) string { return strconv.Itoa(int(tags()[slot])) }

// tags holds, for each slot, the least positive number that hashes to it.
var tags = sync.OnceValue(func() *[Slots]uint32 {
	var table [Slots]uint32
	missing := Slots
	for n := 1; missing > 0; n++ {
		if slot := Slot(strconv.Itoa(n)); table[slot] == 0 {
			table[slot] = uint32(n)
			missing--
		}
	}
	return &table
})

// crcTable is for CRC-16/XMODEM.
var crcTable = func() (table [256]uint16) {
	const polynomial = 0x1021
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			topBitSet := crc&0x8000 != 0
			crc <<= 1
			if topBitSet {
				crc ^= polynomial
			}
		}
		table[i] = crc
	}
	return table
}()
