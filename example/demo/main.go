// Command demo is a short tour of the client. It touches only keys under a prefix
// of its own, and deletes them.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/example/internal/playground"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, time.Second); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(ctx context.Context, out io.Writer, race time.Duration) (err error) {
	server, err := playground.Open()
	if err != nil {
		return err
	}
	defer server.Close()
	t := &tour{
		rdb:    redis.NewClient(server.Options),
		opt:    *server.Options,
		out:    log.New(out, "", 0),
		prefix: "redwing-demo:" + rand.Text()[:6] + ":",
		race:   race,
	}
	defer t.rdb.Close()
	t.out.Printf("Using %s.", server.Description)
	if err := t.rdb.Ping(ctx).Err(); err != nil {
		return err
	}
	defer func() {
		cleanupErr := t.rdb.Del(ctx, t.keys...).Err()
		err = errors.Join(err, cleanupErr)
	}()

	stops := []struct {
		title string
		visit func(context.Context) error
	}{
		{"Typed commands", t.commands},
		{"A hook", t.hook},
		{"A pipeline", t.pipeline},
		{"A WATCH transaction", t.transaction},
		{"A write whose reply is lost", t.once},
		{"64 goroutines, with batching and without", t.batching},
	}
	for i, stop := range stops {
		t.out.Printf("\n%d. %s", i+1, stop.title)
		if err := stop.visit(ctx); err != nil {
			return fmt.Errorf("%s: %w", stop.title, err)
		}
	}
	return nil
}
