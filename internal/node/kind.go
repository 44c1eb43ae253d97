package node

import (
	"hash/maphash"
	"math/bits"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
)

var kindSeed = maphash.MakeSeed()

// kindOf returns the same number for jobs that should take the server about equally long:
// those with the same commands and scripts, whose lengths are within a factor of two.
func kindOf(items []command.Item) uint64 {
	id := uint64(bits.Len(uint(len(items))))
	var last *cmdinfo.Command
	for _, c := range items {
		facts := c.Facts()
		if facts != last {
			id = mix(id, uint64(facts.Number))
		}
		if facts.Is(cmdinfo.Script) {
			id = mix(id, kindOfScript(c.State))
		}
		last = facts
	}
	return id
}

// kindOfScript goes by what a script runs, if it keeps a receipt.
func kindOfScript(c *command.State) uint64 {
	if terms := c.Terms(); terms != nil && terms.Carries != nil {
		return kindOf(terms.Carries)
	}
	return maphash.String(kindSeed, c.Arg(1)) // its source, its hash or the function's name
}

// mix adds a part to a hash, as FNV does.
func mix(hash, part uint64) uint64 {
	const prime = 1<<40 + 0x1b3
	return hash*prime ^ part
}
