package batch

var Knobs = map[string]*int{}
var defaults = map[string]int{}

func knob(name string, def int) *int {
	Knobs[name] = &def
	defaults[name] = def
	return &def
}

func SetKnobs(m map[string]int) {
	for k, p := range Knobs {
		*p = defaults[k]
	}
	for k, v := range m {
		*Knobs[k] = v
	}
}

var (
	bpoll  = knob("BPOLL", 0)
	least  = knob("MIN", 1)
	split  = knob("SPLIT", 1)
	lmode  = knob("L", 1)
	frac   = knob("FRAC", 50)
	enough = knob("CAP", 512)
	pollUS = knob("POLL", 50)
	long   = knob("LONG", 32)
)
