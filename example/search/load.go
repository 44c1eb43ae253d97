package main

import (
	"context"
	"log"
	"time"

	"github.com/redwing-go/redis"
)

func chartLoad(ctx context.Context, rdb redis.UniversalClient, key string, out *log.Logger) error {
	start := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for i, load := range []float64{1, 3, 4, 8} {
		at := start.Add(time.Duration(i) * 30 * time.Second)
		if err := rdb.TSAdd(ctx, key, at, load).Err(); err != nil {
			return err
		}
	}

	from := int(start.UnixMilli())
	to := int(start.Add(time.Hour).UnixMilli())
	byMinute := &redis.TSRangeOptions{Aggregator: redis.Avg, BucketDuration: 60_000}
	means, err := rdb.TSRangeWithArgs(ctx, key, from, to, byMinute).Result()
	if err != nil {
		return err
	}
	for _, mean := range means {
		out.Println(time.UnixMilli(mean.Timestamp).UTC().Format("15:04"), mean.Value)
	}
	return nil
}
