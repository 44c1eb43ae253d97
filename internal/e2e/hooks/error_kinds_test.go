package hooks_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("ErrorKindOf", func() {
	errOwn := errors.New("the program's own")
	ping := func(opt redis.Options) error {
		opt.MaxRetries = -1
		return Connect(opt).Ping(ctx).Err()
	}
	client := func() *redis.Client { return Connect(redis.Options{Addr: server.Addr(), Password: password}) }
	ring := func() *redis.Ring {
		return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr(), "b": second.Addr()}, Password: password})
	}
	manyKeys := func() (keys []string) {
		for i := range 32 {
			keys = append(keys, Key(i))
		}
		return keys
	}

	DescribeTable("names what is provoked by", func(want string, provoke func() error) {
		err := provoke()
		Expect(err).To(HaveOccurred())
		Expect(redis.ErrorKindOf(err)).To(Equal(want), err.Error())
		Expect(redis.ErrorKindOf(fmt.Errorf("%w, %w", errOwn, err))).To(Equal(want), "wrapped")
	},
		Entry("a miss", "nil", func() error { return client().Get(ctx, "missing").Err() }),
		Entry("a protocol", "bad_options", func() error { return ping(redis.Options{Addr: server.Addr(), Protocol: 7}) }),
		Entry("a size", "bad_options", func() error { return ping(redis.Options{Addr: server.Addr(), ReadBufferSize: 1<<30 + 1}) }),
		Entry("a URL for an address", "bad_options", func() error { return ping(redis.Options{Addr: "redis://" + server.Addr()}) }),
		Entry("no master's name", "bad_options", func() error {
			return ConnectFailover(redis.FailoverOptions{SentinelAddrs: []string{server.Addr()}}).Ping(ctx).Err()
		}),
		Entry("no seeds", "bad_options", func() error { return ConnectCluster(redis.ClusterOptions{Dialer: NoDial}).Get(ctx, "k").Err() }),
		Entry("a value", "bad_argument", func() error { return client().Set(ctx, "k", struct{}{}, 0).Err() }),
		Entry("a struct", "bad_argument", func() error {
			return client().HSet(ctx, "k", struct {
				C chan int `redis:"c"`
			}{}).Err()
		}),
		Entry("options that exclude each other", "bad_argument", func() error {
			return Closing(client().Conn()).ClientTrackingOn(ctx, &redis.ClientTrackingOptions{OptIn: true, OptOut: true}).Err()
		}),
		Entry("an empty command", "bad_argument", func() error { return client().Do(ctx).Err() }),
		Entry("SELECT in a pool", "misuse", func() error { return client().Do(ctx, "select", 1).Err() }),
		Entry("SELECT on a Ring", "misuse", func() error { return ring().Do(ctx, "select", 1).Err() }),
		Entry("keys on two shards", "cross_slot", func() error { return ring().SUnion(ctx, manyKeys()...).Err() }),
		Entry("watching those", "cross_slot", func() error { return ring().Watch(ctx, func(*redis.Tx) error { return nil }, manyKeys()...) }),
		Entry("a cursor that is no number", "ERR", func() error { return ring().Do(ctx, "scan", "x").Err() }),
		Entry("a cut under WATCH", "state_lost", func() error {
			proxy := faultproxy.Start(GinkgoT(), server.Addr())
			return Connect(redis.Options{Addr: proxy.Addr(), Password: password}).Watch(ctx, func(tx *redis.Tx) error {
				proxy.CutAll()
				tx.Ping(ctx)
				return tx.Ping(ctx).Err()
			}, "k")
		}),
		Entry("a panic in a Dialer", "panic", func() error {
			return ping(redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) { panic("x") }})
		}),
		Entry("a closed port", "network", func() error {
			proxy := faultproxy.Start(GinkgoT(), server.Addr())
			proxy.Refuse()
			return ping(redis.Options{Addr: proxy.Addr()})
		}),
		Entry("an unknown certificate", "tls", func() error {
			return ping(redis.Options{Addr: redistest.Start(GinkgoT(), redistest.WithTLS()).Addr(), TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12}})
		}),
		Entry("a wrong password", "WRONGPASS", func() error { return ping(redis.Options{Addr: server.Addr(), Username: "x", Password: "y"}) }),
		Entry("a Dialer of the program", "", func() error { return ping(redis.Options{Dialer: NoDial}) }),
		Entry("its provider", "", func() error {
			return ping(redis.Options{Addr: server.Addr(), CredentialsProviderContext: func(context.Context) (string, string, error) { return "", "", errOwn }})
		}),
	)

	DescribeTable("tells that no server is fit", func(provoke func() error) {
		err := provoke()
		want := "topology"
		if redis.IsUnavailable(err) {
			want = "unavailable"
		}
		Expect(redis.ErrorKindOf(err)).To(Equal(want), err.Error())
	},
		Entry("in a Ring without shards", func() error { return ConnectRing(redis.RingOptions{}).Get(ctx, "k").Err() }),
		Entry("when the sentinels know no such master", func() error {
			return ConnectFailover(redis.FailoverOptions{MasterName: "other", SentinelAddrs: sentinel.Addrs(), SentinelPassword: password, MaxRetries: -1}).Ping(ctx).Err()
		}),
	)

	DescribeTable("names a reply", func(reply, want string) {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"strlen": reply + "\r\n"}))
		err := Connect(redis.Options{Addr: fake.Addr(), MaxRetries: -1}).StrLen(ctx, "k").Err()
		Expect(redis.ErrorKindOf(err)).To(Equal(want))
	},
		Entry(nil, ":1", ""),
		Entry(nil, "?", "bad_reply"),
		Entry(nil, "*0", "bad_reply"),
		Entry(nil, "+many", "bad_reply"),
		Entry(nil, "(99999999999999999999", "bad_reply"),
		Entry(nil, "-REDIRECT 127.0.0.1:1", "REDIRECT"),
		Entry(nil, "-NOGOODSLAVE No suitable replica to promote", "NOGOODSLAVE"),
		Entry(nil, "-SEARCH_INDEX_NOT_FOUND Index not found: x", "SEARCH"),
		Entry(nil, "-TSDB: the key does not exist", "TSDB"),
		Entry(nil, "-Bad capacity", "reply"),
	)
})
