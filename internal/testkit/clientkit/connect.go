// Package clientkit holds what specs need to drive a client of any kind. Each
// Connect function returns a client that is closed when the spec ends, and that logs
// nothing unless its options have a Logger.
package clientkit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"reflect"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/redwing-go/redis"
)

// Connect returns a client of one server.
func Connect(opt redis.Options) *redis.Client {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewClient(&opt))
}

// ConnectRing returns a Ring.
func ConnectRing(opt redis.RingOptions) *redis.Ring {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewRing(&opt))
}

// ConnectCluster returns a client of a cluster.
func ConnectCluster(opt redis.ClusterOptions) *redis.ClusterClient {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewClusterClient(&opt))
}

// ConnectFailover returns a client of the master that Sentinels name.
func ConnectFailover(opt redis.FailoverOptions) *redis.Client {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewFailoverClient(&opt))
}

// ConnectFailoverCluster returns a client of that master and its replicas.
func ConnectFailoverCluster(opt redis.FailoverOptions) *redis.ClusterClient {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewFailoverClusterClient(&opt))
}

// ConnectSentinel returns a client of a Sentinel itself.
func ConnectSentinel(opt redis.Options) *redis.SentinelClient {
	opt.Logger = cmp.Or(opt.Logger, Quiet)
	return Closing(redis.NewSentinelClient(&opt))
}

// Merged returns own, the options of any kind of client, with the fields that are set in common.
func Merged[O any](common redis.Options, own O) O {
	from := reflect.ValueOf(common)
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			reflect.ValueOf(&own).Elem().FieldByName(from.Type().Field(i).Name).Set(from.Field(i))
		}
	}
	return own
}

// KeyOn returns a key that ring keeps on the shard at addr.
func KeyOn(ring *redis.Ring, addr string) string {
	ginkgo.GinkgoHelper()
	for i := 0; ; i++ {
		shard, err := ring.GetShardClientForKey(Key(i))
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		if shard.Options().Addr == addr {
			return Key(i)
		}
	}
}

// Closing closes client when the spec ends, unless the spec has. It is for specs
// that must call a constructor themselves.
func Closing[C io.Closer](client C) C {
	ginkgo.DeferCleanup(func() {
		gomega.Expect(client.Close()).To(gomega.Or(gomega.Succeed(), gomega.MatchError(redis.ErrClosed)))
	})
	return client
}

// Ready returns client once it has answered a ping, which leaves it an idle connection.
func Ready[C redis.Cmdable](client C) C {
	ginkgo.GinkgoHelper()
	ping := func() error { return client.Ping(context.Background()).Err() }
	gomega.Eventually(ping).Should(gomega.Succeed())
	return client
}

// ErrNoDial is the error of NoDial.
var ErrNoDial = errors.New("this client does not dial")

// NoDial is the Dialer of a client that must reach nothing.
func NoDial(context.Context, string, string) (net.Conn, error) { return nil, ErrNoDial }

// A DialLog keeps the addresses that clients would have dialled.
type DialLog struct{ Journal[string] }

// Dial is NoDial, and notes addr.
func (d *DialLog) Dial(_ context.Context, _, addr string) (net.Conn, error) {
	d.Add(addr)
	return nil, ErrNoDial
}
