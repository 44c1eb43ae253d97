package search

import (
	"context"
	"iter"
	"slices"

	"github.com/redwing-go/redis"
)

// rowsAtATime is how many rows Aggregate reads from its cursor.
const rowsAtATime = 1000

// Aggregate yields the rows that steps make of the documents that a filter selects. It reads them
// through a cursor, which it frees when the loop ends. A sort without a Max keeps all rows. The
// expressions in the steps are code: users' text belongs in the filter. An error is the last thing
// that it yields.
func (x *Index[T]) Aggregate(ctx context.Context, filter Filter, steps ...redis.FTAggregateStep) iter.Seq2[redis.AggregateRow, error] {
	return untilError(func(yield func(redis.AggregateRow) bool) error {
		expression, q, err := x.compile(filter)
		if err != nil || expression == nothing {
			return err
		}
		sent, err := x.withFullSorts(ctx, filter, steps)
		if err != nil {
			return err
		}
		first := x.rdb.FTAggregateWithArgs(ctx, x.name, expression, &redis.FTAggregateOptions{
			Steps: sent, Params: q.params, WithCursor: true, WithCursorOptions: &redis.FTAggregateWithCursor{Count: rowsAtATime},
		})
		return x.readCursor(ctx, first, yield)
	})
}

// withFullSorts returns steps in which each sort has a Max, since the server's own is ten rows. It
// allocates for all of a Max at once, so that goes by the number of documents, with room for new ones.
func (x *Index[T]) withFullSorts(ctx context.Context, filter Filter, steps []redis.FTAggregateStep) ([]redis.FTAggregateStep, error) {
	steps = slices.Clone(steps)
	for i, step := range steps {
		isLimited := i+1 < len(steps) && steps[i+1].Limit != nil
		if step.SortBy == nil || step.SortBy.Max > 0 || isLimited {
			continue
		}
		documents, err := x.Count(ctx, filter)
		if err != nil {
			return nil, err
		}
		steps[i].SortBy = &redis.FTAggregateSortByStep{Fields: step.SortBy.Fields, Max: 2*documents + rowsAtATime}
	}
	return steps, nil
}

// readCursor yields the rows of a page, and of those that follow it.
func (x *Index[T]) readCursor(ctx context.Context, cmd *redis.AggregateCmd, yield func(redis.AggregateRow) bool) error {
	var cursor int
	defer func() {
		if cursor != 0 {
			x.rdb.FTCursorDel(context.WithoutCancel(ctx), x.name, cursor) // if this fails, it expires
		}
	}()
	for {
		page, err := cmd.Result()
		if err != nil {
			return err
		}
		cursor = page.CursorID
		for _, row := range page.Rows {
			if !yield(row) {
				return nil
			}
		}
		if err := partial(page.Warnings); err != nil || cursor == 0 {
			return err
		}
		cmd = redis.NewAggregateCmd(ctx, "FT.CURSOR", "READ", x.name, cursor)
		_ = x.rdb.Process(ctx, cmd) // the error is on the command
	}
}
