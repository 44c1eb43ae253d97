package command

import (
	"math"
	"time"
)

// A shortSpan is a duration in 16 bits, which is all the room that State has. It counts
// microseconds up to 16 ms, milliseconds up to 32 s, and seconds up to four and a half hours.
type shortSpan uint16

// The first values that count milliseconds, and seconds.
const (
	firstMilli  = 1 << 14
	firstSecond = 3 << 14
)

// shorten rounds d down.
func shorten(d time.Duration) shortSpan {
	switch {
	case d < firstMilli*time.Microsecond:
		return shortSpan(d / time.Microsecond)
	case d < (firstSecond-firstMilli)*time.Millisecond:
		return shortSpan(firstMilli + d/time.Millisecond)
	}
	return shortSpan(min(firstSecond+d/time.Second, math.MaxUint16))
}

func (s shortSpan) duration() time.Duration {
	switch {
	case s < firstMilli:
		return time.Duration(s) * time.Microsecond
	case s < firstSecond:
		return time.Duration(s-firstMilli) * time.Millisecond
	}
	return time.Duration(s-firstSecond) * time.Second
}

// add is kept out of line, so that State.Tried can be inlined.
//
//go:noinline
func (s *shortSpan) add(d time.Duration) { *s = shorten(s.duration() + d) }
