package redis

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

// hearsNotifications reports whether keyspace notifications may come by t.
func (t topic) hearsNotifications() bool {
	return t.kind != shardTopic && isNotification(t.name) || t.isWide()
}

// isWide reports whether t is a pattern, such as "*", that may match both
// notifications and other channels.
func (t topic) isWide() bool {
	wildcard := strings.IndexAny(t.name, `*?[\`)
	if t.kind != patternTopic || wildcard < 0 || isNotification(t.name) {
		return false
	}
	literal := t.name[:wildcard]
	return slices.ContainsFunc(notificationPrefixes, func(prefix string) bool { return strings.HasPrefix(prefix, literal) })
}

// noteRelay keeps track of the node whose copy of a message counts, under the lock.
// Copies from the next one have been dropped so far, so a change is a gap.
func (s *subscriber) noteRelay() {
	if s.routes.relay == nil {
		return
	}
	relay := s.routes.relay().pool
	if s.relay != nil && s.relay != relay {
		s.signalGap()
	}
	s.relay = relay
}

// isEcho reports whether m is a copy of a message that another link delivers.
func (l *subLink) isEcho(m *Message) bool {
	if m.Pattern == "" || !(topic{patternTopic, m.Pattern}).isWide() || isNotification(m.Channel) {
		return false
	}
	l.sub.mu.Lock()
	defer l.sub.mu.Unlock()
	return l.sub.relay != nil && l.sub.relay != l.node.pool
}
