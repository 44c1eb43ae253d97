package attempt

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/command"
)

// A call is one run of the loop.
type call struct {
	loop  *Loop
	job   command.Job // what the next attempt is at
	spent budget

	planned bool          // the Planner has had its say
	plan    *Plan         // nil if the job is sent as it is
	later   []command.Job // those of the plan that follow job
}

// attempt makes the next attempt, and says whether and when there is to be another.
func (c *call) attempt(ctx context.Context) (pause time.Duration, again bool) {
	if !c.planned {
		c.makePlan(ctx)
	}
	if c.planned {
		c.loop.try(ctx, &c.job)
	}
	if !c.job.Succeeded() {
		if pause, again := c.loop.Policy.retry(&c.job, &c.spent); again {
			return pause, true
		}
	}
	if len(c.later) == 0 {
		return 0, false
	}
	c.advance()
	c.spent = budget{} // the next job is for another server
	return 0, true
}

// makePlan fails the job if the Planner does.
func (c *call) makePlan(ctx context.Context) {
	plan, err := c.loop.Planner.Plan(ctx, c.job)
	if err != nil {
		c.job.Fail(err)
		return
	}
	c.planned = true
	if plan == nil {
		return
	}
	for _, j := range plan.Jobs {
		j.Prepare()
	}
	c.plan = plan
	c.later = plan.Jobs
	c.advance()
}

// advance goes on to the plan's next job.
func (c *call) advance() {
	c.job = c.later[0]
	c.later = c.later[1:]
}

// finish ends the call. If its context has cut it short, cause is that context's error.
func (c *call) finish(cause error) {
	if cause != nil {
		c.job.Reject(cause)
		for _, j := range c.later {
			j.Reject(cause)
		}
	}
	if c.plan == nil {
		return
	}
	for _, j := range c.plan.Jobs {
		_ = j.Conclude() // the errors are on the commands
	}
	c.plan.Finish()
}
