package pubsub

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A digest stands for a message's channel, pattern and payload.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf(m *Message) digest {
	parts := [...]string{m.Channel, m.Pattern, m.Payload, strings.Join(m.PayloadSlice, "\x00")}
	return digest(maphash.Comparable(digestSeed, parts))
}

// An overlap is what two connections heard while both had the same subscriptions. The new one
// takes over from its pong, which the server sent somewhere between the old one's two.
type overlap struct {
	onOld []digest // up to its second pong; only the link's reader uses it
	start int      // how many of those came before its first
	onNew []digest // up to its pong, from no earlier than onOld
}

func (o *overlap) heardOnOld(m *Message) { o.onOld = append(o.onOld, digestOf(m)) }

func (o *overlap) heardOnNew(m *Message) { o.onNew = append(o.onNew, digestOf(m)) }

// begin notes the old connection's first pong.
func (o *overlap) begin() { o.start = len(o.onOld) }

// A fit is in how many ways the two connections' messages line up.
type fit int

const (
	fitsNowhere  fit = iota // the connections have heard different things
	fitsOnce                // the place of the pong is certain
	fitsManyWays            // equal messages leave it open
)

// align returns the messages that the old connection has delivered, and that the new one has still
// to come. In doubt it returns the fewest, so that a message may come twice and none is lost.
func (o *overlap) align() (repeats []digest, how fit) {
	size := len(o.onNew)
	latest := min(len(o.onOld), o.start+size)
	for pong := latest; pong >= max(o.start, size) && how != fitsManyWays; pong-- {
		if !slices.Equal(o.onOld[pong-size:pong], o.onNew) {
			continue
		}
		if how == fitsNowhere {
			repeats = o.onOld[pong:]
		}
		how++
	}
	return repeats, how
}

// isRepeat reports whether the link's last connection has already delivered m.
func (l *link) isRepeat(m *Message) bool {
	if len(l.repeats) == 0 || l.repeats[0] != digestOf(m) {
		l.repeats = nil
		return false
	}
	l.repeats = l.repeats[1:]
	return true
}
