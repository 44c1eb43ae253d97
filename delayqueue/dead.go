package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe"
)

// maxPage keeps one call from holding up the server.
const maxPage = 1000

// deadFields is the length of a dead job in a reply: its description, error and time of death.
const deadFields = jobFields + 2

// A DeadJob is a job that has used up its attempts.
type DeadJob struct {
	Job
	// Error tells why the last attempt failed.
	Error  string
	DiedAt time.Time
}

// Dead returns up to count dead letters, at most 1,000, oldest first and skipping
// offset of them. They stay until Requeue or Cancel is called for them.
func (q *Queue) Dead(ctx context.Context, offset, count int) ([]DeadJob, error) {
	switch {
	case q.err != nil:
		return nil, q.err
	case offset < 0 || offset > math.MaxInt-maxPage:
		return nil, fmt.Errorf("delayqueue: the offset %d is out of range", offset)
	case count < 1 || count > maxPage:
		return nil, fmt.Errorf("delayqueue: the count must be from 1 to %d, not %d", maxPage, count)
	}
	ctx = recipe.Own(ctx)
	cmd, _ := q.resolve(ctx, deadScript, offset, offset+count-1)
	for cmd.Err() == redis.Nil { // it removed ids that had no data, which shifted the ranks
		cmd, _ = q.resolve(ctx, deadScript, offset, offset+count-1)
	}
	reply, err := cmd.StringSlice()
	if err != nil || len(reply)%deadFields != 0 {
		return nil, wrap("dead letters", cmp.Or(err, errReply))
	}
	var jobs []DeadJob
	for fields := range slices.Chunk(reply, deadFields) {
		job, err := parseJob(fields)
		if err != nil {
			return nil, wrap("dead letters", err)
		}
		died, err := parseTime(fields[jobFields+1])
		if err != nil {
			return nil, wrap("dead letters", err)
		}
		jobs = append(jobs, DeadJob{Job: job, Error: fields[jobFields], DiedAt: died})
	}
	return jobs, nil
}

// Requeue makes a dead job due now, with all its attempts ahead of it. It reports
// whether there was such a job.
func (q *Queue) Requeue(ctx context.Context, id string) (bool, error) {
	return q.change(ctx, "requeue", requeueScript, id)
}
