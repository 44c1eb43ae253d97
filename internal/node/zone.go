package node

import (
	"context"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// zoneField is where Valkey reports its availability zone, in HELLO and in INFO.
const zoneField = "availability_zone"

// AskZone returns the availability zone that the server reports, or "" if it reports none.
func (n *Node) AskZone(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, max(n.cfg.Read, ProbeTimeout))
	defer cancel()
	line, giveBack, err := n.borrow(ctx)
	if err != nil {
		return "", err
	}
	defer giveBack()
	zone, err := line.askZone()
	if line.EndedBy(err) || fault.IsBusy(err) {
		return "", err
	}
	return zone, nil
}

// askZone prefers HELLO, which no ACL forbids. Where the handshake has done without it, as
// a proxy may require, it is the last resort.
func (l Line) askZone() (string, error) {
	if !l.Peer.TellsRole {
		server, err := l.askInfo("Server")
		if err == nil || l.EndedBy(err) {
			return server[zoneField], err
		}
	}
	return Ask(l, readHelloZone, "hello") // without a version, it leaves the protocol as it is
}

func readHelloZone(r *proto.Reader) (string, error) { return readHelloField(r, zoneField) }
