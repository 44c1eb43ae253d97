package topology

import (
	"net"
	"slices"
	"strings"
)

// A Node is one line of CLUSTER NODES.
type Node struct {
	ID       string
	IP, Port string
	Hostname string // empty unless it announces one
	Myself   bool   // it is the node that was asked
	Master   bool
	HasSlots bool
	// Reachable says that the node that was asked is in touch with it.
	Reachable bool
}

// The fields of a line.
const (
	idField        = 0
	addrField      = 1
	flagsField     = 2
	linkField      = 7
	firstSlotField = 8
)

// outOfTouch are the flags of a node that the one that was asked cannot reach.
var outOfTouch = []string{"fail", "fail?", "handshake", "noaddr"}

// ParseNodes reads the reply to CLUSTER NODES. It skips lines that it cannot read.
func ParseNodes(text string) (nodes []Node) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) <= linkField {
			continue
		}
		// The address reads ip:port@cport,hostname, and an IPv6 one has no brackets.
		names := strings.Split(fields[addrField], ",")
		addr, _, _ := strings.Cut(names[0], "@")
		colon := strings.LastIndexByte(addr, ':')
		if colon < 0 {
			continue
		}
		flags := strings.Split(fields[flagsField], ",")
		flagged := func(flag string) bool { return slices.Contains(flags, flag) }
		isOwned := func(slots string) bool { return !strings.HasPrefix(slots, "[") } // and not only being imported
		n := Node{
			ID:        fields[idField],
			IP:        addr[:colon],
			Port:      addr[colon+1:],
			Myself:    flagged("myself"),
			Master:    flagged("master"),
			HasSlots:  slices.ContainsFunc(fields[firstSlotField:], isOwned),
			Reachable: fields[linkField] == "connected" && !slices.ContainsFunc(outOfTouch, flagged),
		}
		if len(names) > 1 {
			n.Hostname = names[1]
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// Addr returns where to reach the node: by its hostname if byName is set and it has one.
func (n Node) Addr(byName bool) string {
	if byName && n.Hostname != "" {
		return net.JoinHostPort(n.Hostname, n.Port)
	}
	return net.JoinHostPort(n.IP, n.Port)
}
