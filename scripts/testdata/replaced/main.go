// Command replaced is a go-redis program whose go.mod gains the replace line.
// Its argument is the version that it must find.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/redwing-go/redis/redistest"
)

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, version string) error {
	if "v"+redis.Version() != version {
		return fmt.Errorf("Version() is %s, but the modules are %s", redis.Version(), version)
	}
	server, err := redistest.Launch()
	if err != nil {
		return err
	}
	defer server.Close()
	logging.Disable()
	rdb := redis.NewClient(&redis.Options{
		Addr:                     server.Addr(),
		CredentialsProvider:      auth.NewBasicCredentials("default", "").BasicAuth,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	defer rdb.Close()

	if err := rdb.Get(ctx, "visits").Err(); err != redis.Nil {
		return fmt.Errorf("GET of a missing key gave %v", err)
	}
	if n, err := rdb.IncrBy(ctx, "visits", 7).Result(); n != 7 {
		return fmt.Errorf("INCRBY gave %d, %v", n, err)
	}
	fmt.Println("ok  go-redis's import path, replaced by", version)
	return nil
}
