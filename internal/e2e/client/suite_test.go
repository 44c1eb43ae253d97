// Package client_test checks a single client from outside, against real servers.
package client_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx = context.Background()

	// server is shared, and emptied for each spec. One that changes more than
	// its keys starts a server of its own.
	server *redistest.Server
	rdb    *redis.Client // of server, with the default options

	errBoom = errors.New("boom")
)

func TestClient(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	SetDefaultEventuallyPollingInterval(2 * time.Millisecond)
	RunSpecs(t, "Client")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

var _ = BeforeEach(func() {
	rdb = Connect(redis.Options{Addr: server.Addr()})
	Must(rdb.FlushAll(ctx))
})

// onServer points opt at the shared server, unless it names another.
func onServer(opt redis.Options) redis.Options {
	opt.Addr = cmp.Or(opt.Addr, server.Addr())
	return opt
}

// proxied returns a client that has one connection through a proxy.
func proxied(opt redis.Options) (*redis.Client, *faultproxy.Proxy) {
	proxy := faultproxy.Start(GinkgoT(), server.Addr())
	opt.Addr = proxy.Addr()
	client := Connect(opt)
	Must(client.Ping(ctx))
	return client, proxy
}

// hold takes n connections from the client's pool, until release is called.
func hold(client *redis.Client, n int) (ids []int64, release func()) {
	var conns []*redis.Conn
	for range n {
		conn := client.Conn()
		conns = append(conns, conn)
		ids = append(ids, Must(conn.ClientID(ctx)).Val())
	}
	return ids, func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
}

// beTimeout matches a net.Error, under a plain type assertion, that is a timeout.
func beTimeout() OmegaMatcher { return Satisfy(net.Error.Timeout) }
