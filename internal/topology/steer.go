package topology

import "sync"

const (
	endingLength  = 4
	endingLetters = "0123456789abcdefghijklmnopqrstuvwxyz"
)

// Steer appends four letters or digits to name, which put it in slot unless it has a hash tag.
// Unlike a tag of its own, that works whatever braces it has. The result is part of a stored format.
func Steer(name []byte, slot int) []byte {
	// The checksum is linear: that of the whole is that of its ending, XOR that of the
	// whole with zeros for an ending.
	unsteered := checksum(checksum(0, name), "\x00\x00\x00\x00")
	return append(name, endings()[(int(unsteered)^slot)%Slots][:]...)
}

// endings holds, for each slot, the first ending in alphabetical order that hashes to it.
var endings = sync.OnceValue(func() *[Slots][endingLength]byte {
	var table [Slots][endingLength]byte
	missing := Slots
	for n := 0; missing > 0; n++ {
		ending := nthEnding(n)
		if slot := Slot(string(ending[:])); table[slot][0] == 0 {
			table[slot] = ending
			missing--
		}
	}
	return &table
})

func nthEnding(n int) (ending [endingLength]byte) {
	for i := endingLength - 1; i >= 0; i-- {
		ending[i] = endingLetters[n%len(endingLetters)]
		n /= len(endingLetters)
	}
	return ending
}
