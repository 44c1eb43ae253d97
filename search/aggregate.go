package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redwing-go/redis"
)

// rowsAtATime is how many rows Aggregate reads from its cursor.
const rowsAtATime = 1000

var errStepOrder = errors.New("search: the server makes one step of the sorts and limits before or after a GroupBy, " +
	"so there can be one of each: first the SortBy, then the Limit, with neither a Max nor a Filter between them")

// Aggregate yields the rows that steps make of the documents that a filter selects. It reads them
// through a cursor, which it frees when the loop ends. A sort without a Max keeps all rows. The
// expressions in the steps are code: users' text belongs in the filter. An error is the last thing
// that it yields.
func (x *Index[T]) Aggregate(ctx context.Context, filter Filter, steps ...redis.FTAggregateStep) iter.Seq2[redis.AggregateRow, error] {
	return untilError(func(yield func(redis.AggregateRow) bool) error {
		unlimitedSorts, err := findUnlimitedSorts(steps)
		if err != nil {
			return err
		}
		expression, q, err := x.compile(filter)
		if err != nil || expression == nothing {
			return err
		}
		options := redis.FTAggregateOptions{Steps: slices.Clone(steps), Params: q.params, Timeout: x.timeout}
		for _, i := range unlimitedSorts {
			// The server's own Max is ten rows. It allocates for all of one at once, so this goes
			// by the number of rows, with room for new ones.
			rows, err := x.countRows(ctx, expression, options, i)
			if err != nil {
				return err
			}
			options.Steps[i].SortBy = &redis.FTAggregateSortByStep{Fields: steps[i].SortBy.Fields, Max: 2*rows + rowsAtATime}
		}
		options.WithCursor = true
		options.WithCursorOptions = &redis.FTAggregateWithCursor{Count: rowsAtATime}
		return x.readCursor(ctx, x.rdb.FTAggregateWithArgs(ctx, x.name, expression, &options), yield)
	})
}

// findUnlimitedSorts returns the positions of the sorts that have neither a Max nor a limit. It
// refuses steps that the server would run in another order.
func findUnlimitedSorts(steps []redis.FTAggregateStep) (positions []int, err error) {
	var isSorted, isSettled bool // since the last GroupBy; after a limit, a Max, or a filter of sorted rows
	for i, step := range steps {
		switch {
		case step.GroupBy != nil:
			isSorted = false
			isSettled = false
		case step.Filter != nil:
			isSettled = isSettled || isSorted
		case step.SortBy != nil && (isSorted || isSettled), step.Limit != nil && isSettled:
			return nil, errStepOrder
		case step.SortBy != nil:
			isSorted = true
			isSettled = step.SortBy.Max > 0
			if !isSettled && !limitsBeforeGrouping(steps[i:]) {
				positions = append(positions, i)
			}
		case step.Limit != nil:
			isSettled = true
		}
	}
	return positions, nil
}

func limitsBeforeGrouping(steps []redis.FTAggregateStep) bool {
	i := slices.IndexFunc(steps, func(s redis.FTAggregateStep) bool { return s.Limit != nil || s.GroupBy != nil })
	return i >= 0 && steps[i].Limit != nil
}

// countRows returns how many rows an aggregation has before the step at a position.
func (x *Index[T]) countRows(ctx context.Context, expression string, options redis.FTAggregateOptions, position int) (int, error) {
	count := &redis.FTAggregateGroupBy{Reduce: []redis.FTAggregateReducer{{Reducer: redis.SearchCount, As: "__rows"}}}
	options.Steps = append(slices.Clip(options.Steps[:position]), redis.FTAggregateStep{GroupBy: count})
	page, err := x.rdb.FTAggregateWithArgs(redis.FromMaster(ctx), x.name, expression, &options).Result() // as the cursor will be
	if err != nil {
		return 0, err
	}
	if err := partial(page.Warnings); err != nil || len(page.Rows) == 0 {
		return 0, err
	}
	return strconv.Atoi(fmt.Sprint(page.Rows[0].Fields["__rows"]))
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
