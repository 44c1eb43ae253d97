package redisotel

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"reflect"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/redwing-go/redis"
)

const scopeName = "github.com/redwing-go/redis/extra/redisotel"

func checkClient(rdb redis.UniversalClient) error {
	v := reflect.ValueOf(rdb)
	isNilPointer := v.Kind() == reflect.Pointer && v.IsNil()
	if rdb == nil || isNilPointer {
		return errors.New("redisotel: the client is nil")
	}
	return nil
}

// identify returns the addresses that rdb was given, and its DB if it has one.
func identify(rdb redis.UniversalClient) (addrs []string, db string) {
	switch rdb := rdb.(type) {
	case interface{ Options() *redis.Options }:
		return []string{rdb.Options().Addr}, strconv.Itoa(rdb.Options().DB)
	case interface{ Options() *redis.RingOptions }:
		return slices.Sorted(maps.Values(rdb.Options().Addrs)), strconv.Itoa(rdb.Options().DB)
	case interface{ Options() *redis.ClusterOptions }:
		return slices.Sorted(slices.Values(rdb.Options().Addrs)), ""
	}
	return nil, ""
}

// clientAttrs returns what all of rdb's spans and measurements have. The slice is
// full, so appending to it copies it.
func (c *config) clientAttrs(rdb redis.UniversalClient) []attribute.KeyValue {
	attrs := []attribute.KeyValue{semconv.DBSystemNameKey.String(c.systemName())}
	if _, db := identify(rdb); db != "" {
		attrs = append(attrs, semconv.DBNamespace(db))
	}
	return slices.Clip(append(attrs, c.attrs...))
}

func (c *config) systemName() string { return cmp.Or(c.system, "redis") }

// appendServer appends addr, which is host:port or the path of a socket.
func appendServer(attrs []attribute.KeyValue, addr string) []attribute.KeyValue {
	if addr == "" {
		return attrs
	}
	if host, digits, err := net.SplitHostPort(addr); err == nil {
		if port, err := strconv.Atoi(digits); err == nil {
			return append(attrs, semconv.ServerAddress(host), semconv.ServerPort(port))
		}
	}
	return append(attrs, semconv.ServerAddress(addr))
}

// addHook adds h to rdb. The nodes of a Ring or a Cluster do their own dialing, so
// they get the DialHook; they must not get the rest, or each call would count twice.
func addHook(rdb redis.UniversalClient, h redis.Hook) {
	rdb.AddHook(h)
	addToNode := func(node *redis.Client) { node.AddHook(dialsOnly{h}) }
	if ring, ok := rdb.(interface{ GetShardClients() []*redis.Client }); ok {
		for _, node := range ring.GetShardClients() {
			addToNode(node)
		}
	}
	if sharded, ok := rdb.(interface{ OnNewNode(func(*redis.Client)) }); ok {
		sharded.OnNewNode(addToNode)
	}
}

type dialsOnly struct{ redis.Hook }

func (dialsOnly) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (dialsOnly) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
