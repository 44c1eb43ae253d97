package main

import (
	"math/bits"
	"time"
)

// A histogram counts durations in 32 steps for each power of two, up to a minute.
type histogram [32 * 32]uint32

func (h *histogram) add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-6, 0)
	h[min(shift*32+int(d>>shift), len(h)-1)]++
}

func (h *histogram) merge(other *histogram) {
	for i, n := range other {
		h[i] += n
	}
}

func (h *histogram) quantile(q float64) time.Duration {
	var total, seen float64
	for _, n := range h {
		total += float64(n)
	}
	for i, n := range h {
		seen += float64(n)
		if n > 0 && seen >= q*total {
			shift := max(i/32-1, 0)
			return time.Duration(i-shift*32) << shift
		}
	}
	return 0
}
