package main

import (
	"compress/gzip"
	"context"
	"embed"
	"fmt"
	"io"
	"math"
	"net"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/proto"
)

// recordings has replies of real modules, with made-up data: RediSearch 8.0.2's to a search with
// scores for 100 documents of six fields, and RedisTimeSeries 8.10's to a range of 10,000 samples.
//
//go:embed testdata/*.gz
var recordings embed.FS

// A decoding is one command, as each client calls it. A call returns how many results it got.
type decoding struct {
	name, title string
	results     int
	ours        func(context.Context, *redis.Client) (int, error)
	theirs      func(context.Context, *goredis.Client) (int, error)
}

var decodings = []decoding{
	{
		name: "hits", title: "100 search hits", results: 100,
		ours: func(ctx context.Context, rdb *redis.Client) (int, error) {
			found, err := rdb.FTSearchWithArgs(ctx, "products", "shoes", &redis.FTSearchOptions{WithScores: true, Limit: 100}).Result()
			return len(found.Docs), err
		},
		theirs: func(ctx context.Context, rdb *goredis.Client) (int, error) {
			found, err := rdb.FTSearchWithArgs(ctx, "products", "shoes", &goredis.FTSearchOptions{WithScores: true, Limit: 100}).Result()
			return len(found.Docs), err
		},
	},
	{
		name: "samples", title: "10,000 samples", results: 10_000,
		ours: func(ctx context.Context, rdb *redis.Client) (int, error) {
			samples, err := rdb.TSRange(ctx, "load", 0, math.MaxInt).Result()
			return len(samples), err
		},
		theirs: func(ctx context.Context, rdb *goredis.Client) (int, error) {
			samples, err := rdb.TSRange(ctx, "load", 0, math.MaxInt).Result()
			return len(samples), err
		},
	},
}

func decoders() (all []workload) {
	for _, d := range decodings {
		for _, protocol := range []int{3, 2} {
			all = append(all, workload{
				name: fmt.Sprint(d.name, protocol), title: fmt.Sprintf("Decoding %s, RESP%d", d.title, protocol), goal: 1.3,
				entrants: []entrant{
					{name: "Redwing", load: callers(1), open: func() (call, func(), error) { return d.openOurs(protocol) }},
					{name: "go-redis", load: callers(1), open: func() (call, func(), error) { return d.openTheirs(protocol) }},
				},
			})
		}
	}
	return all
}

func (d decoding) openOurs(protocol int) (call, func(), error) {
	player, err := d.load(protocol)
	rdb := redis.NewClient(&redis.Options{Dialer: player.dial, Protocol: protocol, DisableIdentity: true})
	return func(ctx context.Context, _ int) error { return d.check(d.ours(ctx, rdb)) }, redwingClient{rdb}.close, err
}

func (d decoding) openTheirs(protocol int) (call, func(), error) {
	player, err := d.load(protocol)
	rdb := goredis.NewClient(&goredis.Options{Dialer: player.dial, Protocol: protocol, DisableIdentity: true})
	return func(ctx context.Context, _ int) error { return d.check(d.theirs(ctx, rdb)) }, goredisClient{rdb, rdb.Close}.close, err
}

func (d decoding) check(results int, err error) error {
	if err == nil && results != d.results {
		return fmt.Errorf("got %d results, and not %d", results, d.results)
	}
	return err
}

// A player is a server in memory that gives every command of a module one reply.
type player struct {
	protocol int
	reply    []byte
}

func (d decoding) load(protocol int) (player, error) {
	file, err := recordings.Open(fmt.Sprintf("testdata/%s.resp%d.gz", d.name, protocol))
	if err != nil {
		return player{}, err
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return player{}, err
	}
	reply, err := io.ReadAll(unzipped)
	return player{protocol, reply}, err
}

func (p player) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go p.serve(server)
	return client, nil
}

// serve returns when the client hangs up.
func (p player) serve(conn net.Conn) {
	r := proto.NewReader(conn, 4096)
	for {
		name, err := proto.Read(r, proto.Within(proto.String))
		if err != nil {
			return
		}
		reply := p.reply
		switch {
		case strings.EqualFold(name, "hello") && p.protocol == 3:
			reply = []byte("%1\r\n+proto\r\n:3\r\n")
		case !strings.Contains(name, "."):
			reply = []byte("-ERR unknown command\r\n")
		}
		_, _ = conn.Write(reply) // the next read meets the error
	}
}
