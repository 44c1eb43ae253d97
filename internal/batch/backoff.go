package batch

const (
	// backoffGrowth is how much rarer each failure in a row makes the next try.
	backoffGrowth = 4
	// maxSkips is how many chances are passed over for each try, where trying never pays.
	maxSkips = 1 << 10
)

// A backoff makes a gamble rare for as long as it keeps failing. A single failure costs no chance.
type backoff struct {
	skips int // chances to pass over before the next try
	step  int // what skips becomes after the next failure
}

// isDue reports whether to take this chance.
func (b *backoff) isDue() bool {
	if b.skips == 0 {
		return true
	}
	b.skips--
	return false
}

func (b *backoff) failed() {
	b.skips = b.step
	b.step = min(backoffGrowth*b.step+1, maxSkips)
}

func (b *backoff) succeeded() { b.step = 0 }
