package batch

import (
	"os"
	"strconv"
)

func knob(name string, def int) int {
	if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return n
	}
	return def
}

var (
	bpoll  = knob("BPOLL", 0)
	least  = knob("MIN", 1)
	split  = knob("SPLIT", 1)
	lmode  = knob("L", 1)
	frac   = knob("FRAC", 34)
	enough = knob("CAP", 512)
	pollUS = knob("POLL", 50)
)
