package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/redwing-go/redis"
)

const (
	// unlimited is the limit of a search that has none.
	unlimited = math.MaxInt
	// Such a search starts with firstPage documents, and each page is pageGrowth times the last.
	// That keeps the work in step with the results.
	firstPage  = 100
	pageGrowth = 4
	// distanceField is where the server puts the distance of a neighbour.
	distanceField = "__distance"
)

// ErrPartial means that the server has warned that results are missing, as after its timeout.
// RESP2 has no such warnings, so there an index lets no query time out.
var ErrPartial = errors.New("search: the results are incomplete")

func partial(warnings []string) error {
	if len(warnings) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrPartial, strings.Join(warnings, "; "))
}

// A Hit is a document that was found.
type Hit[T any] struct {
	ID       string
	Doc      T
	Score    float64 // from Search: how well it matches the text, where more is better
	Distance float64 // from Nearest: by the field's metric, where less is nearer
}

// A QueryOption orders or limits the results of Search.
type QueryOption func(*window)

// A window is which results of a search are wanted.
type window struct {
	offset, limit int
	order         []redis.FTSearchSortBy
}

// Limit returns at most n documents.
func Limit(n int) QueryOption { return func(w *window) { w.limit = n } }

// Offset passes over the first n documents.
func Offset(n int) QueryOption { return func(w *window) { w.offset = n } }

// SortBy orders by a text, tag or numeric field, from the least up. Capitals come before small
// letters. That is faster if it is sortable.
func SortBy(name string) QueryOption {
	return func(w *window) { w.order = []redis.FTSearchSortBy{{FieldName: name, Asc: true}} }
}

// SortByDescending is SortBy from the greatest down.
func SortByDescending(name string) QueryOption {
	return func(w *window) { w.order = []redis.FTSearchSortBy{{FieldName: name, Desc: true}} }
}

func (w window) check(s schema) error {
	if w.offset < 0 || w.limit < 0 {
		return fmt.Errorf("search: an offset and a limit cannot be negative, as %d is", min(w.offset, w.limit))
	}
	if w.order == nil {
		return nil
	}
	_, err := s.find(w.order[0].FieldName, text, tag, numeric)
	return err
}

// compile returns the expression of a filter, which may be nothing, and its query.
func (x *Index[T]) compile(filter Filter) (string, *query, error) {
	q := &query{schema: x.schema, params: map[string]any{}}
	expression, err := q.write(filter)
	return expression, q, err
}

// Search yields the documents that a filter selects, the best first, and each once. Without a Limit
// it asks for more as the loop goes on. An error is the last thing that it yields.
func (x *Index[T]) Search(ctx context.Context, filter Filter, opts ...QueryOption) iter.Seq2[Hit[T], error] {
	w := window{limit: unlimited}
	for _, opt := range opts {
		if opt != nil {
			opt(&w)
		}
	}
	return untilError(func(yield func(Hit[T]) bool) error {
		if err := w.check(x.schema); err != nil {
			return err
		}
		expression, q, err := x.compile(filter)
		if err != nil || expression == nothing || w.limit == 0 {
			return err
		}
		options := redis.FTSearchOptions{WithScores: true, SortBy: w.order, LimitOffset: w.offset, Limit: w.limit, Params: q.params}
		if w.limit == unlimited {
			return x.yieldAll(ctx, expression, options, yield)
		}
		_, err = x.yieldPage(ctx, expression, options, yield)
		return err
	})
}

// yieldAll asks for ever longer pages from the same start, and yields what is new in each. Pages that
// followed each other would skip and repeat documents: after a write, and in a cluster at every tie.
func (x *Index[T]) yieldAll(ctx context.Context, expression string, options redis.FTSearchOptions, yield func(Hit[T]) bool) error {
	isYielded := map[string]bool{}
	yieldNew := func(hit Hit[T]) bool {
		if isYielded[hit.ID] {
			return true
		}
		isYielded[hit.ID] = true
		return yield(hit)
	}
	options.Limit = firstPage
	room := 0 // for new documents, once some have come: it could pass the server's limit
	for {
		left, err := x.yieldPage(ctx, expression, options, yieldNew)
		if left == 0 {
			return err
		}
		all := options.Limit + left
		options.Limit = min(pageGrowth*options.Limit, all+room)
		if options.Limit >= all {
			room = pageGrowth*room + firstPage
		}
	}
}

// yieldPage yields the documents of one search. It returns how many more there are, or 0 if it
// has failed or was stopped.
func (x *Index[T]) yieldPage(ctx context.Context, expression string, options redis.FTSearchOptions, yield func(Hit[T]) bool) (left int, err error) {
	page, err := x.search(ctx, expression, options)
	if err != nil {
		return 0, err
	}
	for _, found := range page.Docs {
		if hasExpired := len(found.Fields) == 0 && found.Error == nil; hasExpired {
			continue
		}
		hit, err := x.hitOf(found)
		if err != nil || !yield(hit) {
			return 0, err
		}
	}
	if err := partial(page.Warnings); err != nil {
		return 0, err
	}
	return max(page.Total-options.LimitOffset-options.Limit, 0), nil
}

func (x *Index[T]) search(ctx context.Context, expression string, options redis.FTSearchOptions) (redis.FTSearchResult, error) {
	options.Timeout = x.timeout
	return x.rdb.FTSearchWithArgs(ctx, x.name, expression, &options).Result()
}

func (x *Index[T]) hitOf(found redis.Document) (hit Hit[T], err error) {
	if found.Error != nil {
		return hit, found.Error
	}
	hit.ID = x.idOf(found.ID)
	if found.Score != nil && !math.IsNaN(*found.Score) { // as it is in an index without words
		hit.Score = *found.Score
	}
	if distance, ok := found.Fields[distanceField]; ok {
		hit.Distance, err = strconv.ParseFloat(strings.Replace(distance, "-nan", "nan", 1), 64)
	}
	if err == nil {
		hit.Doc, err = x.decode(hit.ID, found.Fields)
	}
	return hit, err
}

// Nearest yields the k documents whose vector field is nearest to a vector, among those that a filter
// selects. The nearest is first. Unless the field is flat, a near one may be missed.
func (x *Index[T]) Nearest(ctx context.Context, name string, to []float32, k int, filter Filter) iter.Seq2[Hit[T], error] {
	return untilError(func(yield func(Hit[T]) bool) error {
		if err := (window{limit: k}).check(x.schema); err != nil {
			return err
		}
		blob, err := x.schema.formatTarget(name, to)
		if err != nil {
			return err
		}
		expression, q, err := x.compile(filter)
		if err != nil || expression == nothing || k == 0 {
			return err
		}
		knn := fmt.Sprintf("(%s)=>[KNN %d @%s %s AS %s]", expression, k, name, q.param(blob), distanceField)
		nearestFirst := []redis.FTSearchSortBy{{FieldName: distanceField, Asc: true}}
		_, err = x.yieldPage(ctx, knn, redis.FTSearchOptions{SortBy: nearestFirst, Limit: k, Params: q.params}, yield)
		return err
	})
}

// Count returns how many documents a filter selects. With ErrPartial, there are at least so many.
func (x *Index[T]) Count(ctx context.Context, filter Filter) (int, error) {
	expression, q, err := x.compile(filter)
	if err != nil || expression == nothing {
		return 0, err
	}
	page, err := x.search(ctx, expression, redis.FTSearchOptions{CountOnly: true, Params: q.params})
	if err != nil {
		return 0, err
	}
	return page.Total, partial(page.Warnings)
}

// untilError returns the sequence of what walk yields, followed by its error if it has one. walk must
// return nil once yield has returned false.
func untilError[V any](walk func(yield func(V) bool) error) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		if err := walk(func(v V) bool { return yield(v, nil) }); err != nil {
			var zero V
			yield(zero, err)
		}
	}
}
