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
	onNew []digest // up to its pong
}

func (o *overlap) heardOnOld(m *Message) { o.onOld = append(o.onOld, digestOf(m)) }

func (o *overlap) heardOnNew(m *Message) { o.onNew = append(o.onNew, digestOf(m)) }

// begin notes the old connection's first pong.
func (o *overlap) begin() { o.start = len(o.onOld) }

// repeats returns the messages that the old connection has delivered, and that the new one has
// still to come. Equal messages can leave that open. It then returns the fewest, so that one of
// them may come twice and none is lost.
func (o *overlap) repeats() []digest {
	between := o.onOld[o.start:]
	for before := min(len(between), len(o.onNew)); before > 0; before-- {
		if slices.Equal(between[:before], o.onNew[len(o.onNew)-before:]) {
			return between[before:]
		}
	}
	return between
}

// isShared reports whether the old connection has delivered what the new one has dropped. If the
// two lead to different servers, it may not have.
func (o *overlap) isShared() bool {
	return len(o.onNew) == 0 || slices.Contains(o.onOld, o.onNew[len(o.onNew)-1])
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
