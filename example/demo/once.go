package main

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis"
)

// once makes the same write with each remedy, and loses its reply each time.
func (t *tour) once(ctx context.Context) error {
	var losesNext atomic.Bool
	opt := t.opt
	opt.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := redis.NewDialer(&t.opt)(ctx, network, addr)
		return lossyConn{conn, &losesNext}, err
	}
	rdb := redis.NewClient(&opt)
	defer rdb.Close()

	remedies := []struct {
		name string
		ctx  context.Context
	}{{"by default", ctx}, {"Idempotent", redis.Idempotent(ctx)}, {"Once", redis.Once(ctx)}}
	for _, remedy := range remedies {
		key := t.key("orders " + remedy.name)
		if err := rdb.IncrBy(remedy.ctx, key, 0).Err(); err != nil { // connects, and loads the script
			return err
		}
		losesNext.Store(true)
		reply, err := rdb.Incr(remedy.ctx, key).Result()
		t.out.Printf("   %-11s Incr returns (%d, %v), and the server has %s", remedy.name+":", reply, err, t.rdb.Get(ctx, key).Val())
	}

	request := redis.OnceWithKey(ctx, "request 17", time.Minute)
	key := t.key("payments")
	first := rdb.IncrBy(request, key, 30)
	again := t.rdb.IncrBy(request, key, 30)
	t.out.Printf("   the same request from two clients: %d and %d", first.Val(), again.Val())

	receipts := t.rdb.Scan(ctx, 0, t.prefix+"*:redwing-once:*", 1000).Iterator()
	for receipts.Next(ctx) {
		t.keys = append(t.keys, receipts.Val())
	}
	return errors.Join(first.Err(), again.Err(), receipts.Err())
}

// A lossyConn breaks, on request, just as a reply has arrived.
type lossyConn struct {
	net.Conn
	losesNext *atomic.Bool
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.losesNext.Swap(false) {
		return 0, io.EOF
	}
	return n, err
}
