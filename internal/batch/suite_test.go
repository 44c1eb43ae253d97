package batch_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/window"
)

var (
	ctx        = context.Background()
	errRefused = errors.New("refused")
)

func TestBatch(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "batch")
}

const (
	poolTimeout = 4 * time.Second
	slowReply   = time.Second
	workTime    = 900 * time.Millisecond
	largeSize   = 100 << 10
)

// A rig is a Batcher on in-memory connections to a server that takes lines as
// commands. It echoes each, except those that serve names.
type rig struct {
	*batch.Batcher
	pool     *pool.ConnPool
	seen     chan string
	thread   chan struct{} // lets the server run one "work" at a time
	dialTime time.Duration
	down     atomic.Bool // makes dials fail
}

// simulate adds a spec that runs on synctest's clock, with so many connections to be had, and
// a window that is wide enough for all of its calls. The spec also fails if a goroutine outlives
// the pool.
func simulate(text string, conns int, cfg batch.Config, body func(*rig)) {
	const sparePlaces = 600
	It(text, Offset(1), func() {
		withRig(conns+sparePlaces, cfg, func(r *rig) {
			for range sparePlaces {
				Expect(r.pool.Get(ctx)).Error().NotTo(HaveOccurred()) // and never give it back
			}
			body(r)
		})
	})
}

// withRig runs body in a bubble, with a pool of the given size.
func withRig(size int, cfg batch.Config, body func(*rig)) {
	withPool(pool.Config{Size: size}, cfg, body)
}

func withPool(limits pool.Config, cfg batch.Config, body func(*rig)) {
	bubble.Run(func() {
		r := &rig{seen: make(chan string, 1<<15), thread: make(chan struct{}, 1)}
		r.pool = pool.New(pool.Config{Dial: r.dial, Size: limits.Size, MaxActive: limits.MaxActive, MaxDials: limits.Size, Timeout: poolTimeout})
		cfg.MaxBytes = max(cmp.Or(cfg.MaxBytes, 16<<10), 0)
		r.Batcher = batch.New(r.pool, cfg)
		defer bubble.Sleep(time.Minute) // for the server to notice
		defer r.pool.Close(pool.ErrClosed)
		body(r)
	})
}

func (r *rig) dial(context.Context) (*pool.Conn, error) {
	bubble.Sleep(r.dialTime)
	if r.down.Load() {
		return nil, errRefused
	}
	client, server := net.Pipe()
	go r.serve(server)
	return pool.NewConn(client, 4096), nil
}

func (r *rig) serve(conn net.Conn) {
	defer conn.Close()
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 32<<10), 0) // takes a whole batch, as a socket would
	for lines.Scan() {
		r.seen <- lines.Text()
		reply := string(proto.AppendString(nil, lines.Text()))
		switch lines.Text() {
		case "slow":
			bubble.Sleep(slowReply)
		case "large":
			reply = string(proto.AppendString(nil, strings.Repeat("x", largeSize)))
			io.WriteString(conn, reply[:100])
			reply = reply[100:]
			bubble.Sleep(slowReply)
		case "work":
			r.thread <- struct{}{}
			bubble.Sleep(workTime)
			<-r.thread
		case "drip":
			for range 20 {
				bubble.Sleep(2 * slowReply)
				io.WriteString(conn, "+")
			}
		case "formatless":
			reply = "=2\r\nab\r\n"
		case "silence":
			continue
		case "garbage":
			reply = "?\r\n"
		case "hang up":
			return
		}
		io.WriteString(conn, reply)
	}
}

// commands returns what the server has seen since the last time.
func (r *rig) commands() (seen []string) {
	for synctest.Wait(); len(r.seen) > 0; {
		seen = append(seen, <-r.seen)
	}
	return seen
}

// A call is a batch.Call that keeps its replies and how it ended.
type call struct {
	batch.Call
	replies  []string
	decoding time.Duration // how long it takes over each reply
	err      error
	took     time.Duration
	done     chan struct{}
}

func write(commands ...string) *call {
	c := &call{done: make(chan struct{})}
	c.Request = []byte(strings.Join(commands, "\n") + "\n")
	c.Replies = len(commands)
	c.Receiver = c
	c.Kind = window.Kind{ID: 1, Quick: true}
	c.MayPause = true
	return c
}

// script is a write that may take the server any time.
func script(commands ...string) *call {
	c := write(commands...)
	c.Kind = window.Kind{ID: 2}
	return c
}

func read(commands ...string) *call {
	c := write(commands...)
	c.Kind.ReadOnly = true
	c.MayPause = false
	return c
}

func (c *call) Receive(_ *pool.Conn, r *proto.Reader) {
	bubble.Sleep(c.decoding)
	if reply, err := proto.String(r); err == nil {
		c.replies = append(c.replies, reply)
	}
}

func (c *call) result() ([]string, error) {
	<-c.done
	return c.replies, c.err
}

func (r *rig) do(ctx context.Context, c *call) *call {
	started := time.Now()
	c.err = r.Do(ctx, &c.Call)
	c.took = time.Since(started)
	close(c.done)
	return c
}

// start runs c in the background, and returns once it has ended or waits.
func (r *rig) start(ctx context.Context, c *call) *call {
	go r.do(ctx, c)
	synctest.Wait()
	return c
}

// gather takes every connection, so that the calls that fn starts meanwhile share
// a batch. A call for "first" precedes them, alone.
func (r *rig) gather(fn func()) {
	var held []*pool.Conn
	for {
		cn, err := r.pool.GetWithin(ctx, 0)
		if err != nil {
			break
		}
		held = append(held, cn)
	}
	r.start(ctx, read("first"))
	fn()
	for _, cn := range held {
		r.pool.Put(cn)
	}
	synctest.Wait()
}
