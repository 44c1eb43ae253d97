// Command search runs the examples of doc/search.md. It needs a server with the modules: the one
// at REDIS_URL, or a throwaway one that loads REDIS_MODULES. It deletes what it creates.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"os"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/example/internal/playground"
)

var errNoModules = errors.New("the server lacks Search or time series: " +
	"set REDIS_URL to a Redis 8 that has them, or REDIS_MODULES to their paths")

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal("search: ", err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	out := log.New(w, "", 0)
	server, err := playground.Open()
	if err != nil {
		return err
	}
	defer server.Close()
	rdb := redis.NewClient(server.Options)
	defer rdb.Close()
	if isUnknown(rdb.FT_List(ctx)) || isUnknown(rdb.TSQueryIndex(ctx, []string{"any=label"})) {
		return errNoModules
	}

	name := "redwing-example:" + rand.Text()[:6]
	withDocs := &redis.FTDropIndexOptions{DeleteDocs: true}
	defer rdb.FTDropIndexWithArgs(ctx, name+":products", withDocs)
	defer rdb.FTDropIndexWithArgs(ctx, name+":articles", withDocs)
	defer rdb.Del(ctx, name+":load")

	out.Println("Products:")
	if err := findProducts(ctx, rdb, name+":products", out); err != nil {
		return err
	}
	out.Println("Articles:")
	if err := findArticles(ctx, rdb, name+":articles", out); err != nil {
		return err
	}
	out.Println("Load:")
	return chartLoad(ctx, rdb, name+":load", out)
}

func isUnknown(cmd redis.Cmder) bool { return redis.HasErrorPrefix(cmd.Err(), "unknown command") }
