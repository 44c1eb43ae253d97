package pool_test

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var ctx = context.Background()

func TestPool(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "pool")
}

// A rig is a pool of in-memory connections.
type rig struct {
	*pool.ConnPool
	dials    atomic.Int64
	dialTime atomic.Int64 // a time.Duration
	down     atomic.Bool
	peers    sync.Map // the server's end of each *pool.Conn
}

// simulate adds a spec that runs on synctest's clock, with a pool made from cfg.
// The spec also fails if a goroutine outlives the pool.
func simulate(text string, cfg pool.Config, body func(*rig)) {
	It(text, Offset(1), func() {
		bubble.Run(func() {
			r := new(rig)
			cfg.Dial = r.dial
			cfg.Size = cmp.Or(cfg.Size, 2)
			cfg.MaxDials = cmp.Or(cfg.MaxDials, cfg.Size)
			r.ConnPool = pool.New(cfg)
			defer r.Close(pool.ErrClosed)
			body(r)
		})
	})
}

var errRefused = net.UnknownNetworkError("refused")

func (r *rig) dial(ctx context.Context) (*pool.Conn, error) {
	r.dials.Add(1)
	select {
	case <-time.After(time.Duration(r.dialTime.Load())):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.down.Load() {
		return nil, errRefused
	}
	client, server := net.Pipe()
	c := pool.NewConn(client, 4096)
	r.peers.Store(c, server)
	return c, nil
}

func (r *rig) peer(c *pool.Conn) net.Conn {
	server, _ := r.peers.Load(c)
	return server.(net.Conn)
}

func (r *rig) get() *pool.Conn {
	GinkgoHelper()
	c, err := r.Get(ctx)
	Expect(err).NotTo(HaveOccurred())
	return c
}

type got struct {
	conn *pool.Conn
	err  error
}

// start calls get in the background, and returns once that has ended or waits.
func start(ctx context.Context, get func(context.Context) (*pool.Conn, error)) chan got {
	result := make(chan got, 1)
	go func() {
		c, err := get(ctx)
		result <- got{c, err}
	}()
	synctest.Wait()
	return result
}
