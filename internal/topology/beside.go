package topology

import "sync"

const (
	endingLength  = 4
	endingLetters = "0123456789abcdefghijklmnopqrstuvwxyz"
)

// Beside returns a name in the slot of key: key, then suffix, which has no braces, and four
// letters or digits. Those steer a name without a hash tag, so any key can begin it. Its
// results are part of a stored format.
func Beside(key, suffix string) string {
	if hasTag := len(HashTag(key)) < len(key); hasTag {
		return key + suffix + "0000"
	}
	// The checksum is linear: that of the name is that of its ending, XOR that of the
	// name with zeros for an ending.
	wanted := checksum(0, key)
	unsteered := checksum(checksum(wanted, suffix), "\x00\x00\x00\x00")
	return key + suffix + string(endings()[(wanted^unsteered)%Slots][:])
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
