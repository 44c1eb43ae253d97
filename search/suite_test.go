package search_test

import (
	"context"
	"iter"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/search"
)

var ctx = context.Background()

func TestSearch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "search")
}

type (
	brand string

	audit struct {
		Added time.Time `redis:"added" search:"numeric"`
	}

	product struct {
		audit
		Title   string                     `redis:"title" search:"text,weight=2"`
		Body    *string                    `redis:"body" search:" Text, NoStem "`
		Brand   brand                      `redis:"brand" search:"tag,sortable"`
		Labels  []string                   `redis:"labels" search:"tag,casesensitive"`
		InStock bool                       `search:"tag"`
		Price   float64                    `redis:"price" search:"numeric,sortable"`
		Serial  uint64                     `redis:"serial" search:"numeric,sortable"`
		Shop    *search.Point              `redis:"shop" search:"geo"`
		Look    []float32                  `redis:"look" search:"vector,dim=2,metric=l2,flat"`
		Sizes   redis.JSON[map[string]int] `redis:"sizes"`
		Note    *int                       `redis:"note"`
		Secret  string                     `redis:"-"`
	}
)

func pointerTo[T any](v T) *T { return &v }

func groupBy(field string) redis.FTAggregateStep {
	return redis.FTAggregateStep{GroupBy: &redis.FTAggregateGroupBy{Fields: []any{field}}}
}

func sortBy(field string) redis.FTAggregateStep {
	return redis.FTAggregateStep{SortBy: &redis.FTAggregateSortByStep{Fields: []redis.FTAggregateSortBy{{FieldName: field}}}}
}

func where(expression string) redis.FTAggregateStep {
	return redis.FTAggregateStep{Filter: &redis.FTAggregateFilter{Expression: expression}}
}

func limit(offset, n int) redis.FTAggregateStep {
	return redis.FTAggregateStep{Limit: &redis.FTAggregateLimit{Offset: offset, Num: n}}
}

// collect returns what a sequence yields, and the error that ends it.
func collect[V any](seq iter.Seq2[V, error]) (values []V, last error) {
	for v, err := range seq {
		Expect(last).NotTo(HaveOccurred(), "an error was not the last thing")
		last = err
		if err == nil {
			values = append(values, v)
		}
	}
	return values, last
}

func ids[T any](hits iter.Seq2[search.Hit[T], error]) (found []string, err error) {
	all, err := collect(hits)
	for _, hit := range all {
		found = append(found, hit.ID)
	}
	return found, err
}
