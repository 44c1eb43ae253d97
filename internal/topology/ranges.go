package topology

import (
	"net"

	"github.com/redwing-go/redis/internal/proto"
)

// A Range is some slots, End included. The first node is their master.
type Range struct {
	Start, End int
	Nodes      []Endpoint
}

// An Endpoint is a node that serves a Range. The public ClusterNode is converted from it,
// so the fields must stay alike.
type Endpoint struct {
	ID                 string
	Addr               string
	NetworkingMetadata map[string]string
}

// ReadRanges decodes the reply to CLUSTER SLOTS.
func ReadRanges(r *proto.Reader) ([]Range, error) { return proto.Slice(r, readRange) }

func readRange(r *proto.Reader) (Range, error) {
	n, err := proto.Len(r)
	if err != nil {
		return Range{}, err
	}
	var start, end int64
	var nodes []Endpoint
	err = proto.Seq(r, proto.Into(&start, proto.Int), proto.Into(&end, proto.Int))
	for i := 2; i < n && err == nil; i++ {
		var node Endpoint
		err = proto.Into(&node, readEndpoint)(r)
		nodes = append(nodes, node)
	}
	return Range{Start: int(start), End: int(end), Nodes: nodes}, err
}

func readEndpoint(r *proto.Reader) (e Endpoint, err error) {
	var host, port string
	err = proto.Tuple(r, 2, proto.Into(&host, proto.String), proto.Into(&port, proto.String),
		proto.Into(&e.ID, proto.String), proto.Into(&e.NetworkingMetadata, proto.MapOf(proto.String)))
	e.Addr = net.JoinHostPort(host, port)
	return e, err
}
