package pubsub

import (
	"slices"
	"strings"
)

// A server publishes keyspace notifications only to its own subscribers, so a topic
// that may have any is subscribed to on every master.

// notificationPrefixes begin the names of their channels.
var notificationPrefixes = []string{"__keyspace@", "__keyevent@", "__subkey"}

func isNotification(channel string) bool {
	return slices.ContainsFunc(notificationPrefixes, func(prefix string) bool { return strings.HasPrefix(channel, prefix) })
}

// HearsNotifications reports whether keyspace notifications may come by t.
func (t Topic) HearsNotifications() bool {
	namesThem := t.Kind != ShardChannel && isNotification(t.Name)
	return namesThem || t.isWide()
}

// isWide reports whether t is a pattern, such as "*", that may match both
// notifications and other channels.
func (t Topic) isWide() bool {
	wildcard := strings.IndexAny(t.Name, `*?[\`)
	if t.Kind != Pattern || wildcard < 0 || isNotification(t.Name) {
		return false
	}
	literal := t.Name[:wildcard]
	return slices.ContainsFunc(notificationPrefixes, func(prefix string) bool { return strings.HasPrefix(prefix, literal) })
}

// noteRelay keeps track of the node whose copy of a message counts, under the lock.
// Copies from the next one have been dropped so far, so a change is a gap.
func (s *Subscriber) noteRelay() {
	if s.routes.Relay == nil {
		return
	}
	relay := s.routes.Relay().Pool()
	if s.relay != nil && s.relay != relay {
		s.signalGap()
	}
	s.relay = relay
}

// isEcho reports whether m is a copy of a message that another link delivers.
func (l *link) isEcho(m *Message) bool {
	comesFromEveryNode := m.Pattern != "" && Topic{Pattern, m.Pattern}.isWide() && !isNotification(m.Channel)
	if !comesFromEveryNode {
		return false
	}
	l.sub.mu.Lock()
	defer l.sub.mu.Unlock()
	return l.sub.relay != nil && l.sub.relay != l.node.Pool()
}
