package attempt

import (
	"context"
	"sync"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

// try makes one attempt at j. If that is a command which has another form to fall back on,
// it sends that too, so that no hook sees the failure of the first.
func (l *Loop) try(ctx context.Context, j *command.Job) {
	view, err := l.Router.View(ctx, *j)
	if err != nil {
		j.Fail(err)
		return
	}
	if j.Kind == command.Pipeline {
		l.scatter(ctx, view, j.Many)
		return
	}
	server, err := view.Pick(*j)
	if err != nil {
		j.Fail(err)
		return
	}
	server.Send(ctx, *j)
	if j.Succeeded() {
		return
	}
	l.Router.Heard(server, *j)
	if j.FallBack() {
		l.tryInTime(ctx, j) // by a new view, since a failover may have begun meanwhile
	}
}

// tryInTime is try, unless ctx has ended.
func (l *Loop) tryInTime(ctx context.Context, j *command.Job) {
	if err := ctx.Err(); err != nil {
		j.Reject(err)
		return
	}
	l.try(ctx, j)
}

// scatter sends each command of a pipeline to its server: in order on each, and to all at once.
func (l *Loop) scatter(ctx context.Context, view Picker, items []command.Item) {
	parts := partition(view, items)
	sendPart := func(i int) {
		server := parts[i].To
		j := command.Pipelined(parts[i].Values)
		server.Send(ctx, j)
		if !j.Succeeded() {
			l.Router.Heard(server, j)
		}
	}
	Together(len(parts), sendPart)
}

// partition sorts a pipeline's commands by server, and fails those that have none.
func partition(view Picker, items []command.Item) []command.Group[Server, command.Item] {
	var parts command.Groups[Server, command.Item]
	var only Server // while all commands so far have one server, they are not copied
	for i, c := range items {
		server, err := view.Pick(command.One(c))
		if err == nil && (i == 0 || server == only) {
			only = server
			if picksItself := any(server) == any(view); picksItself {
				break
			}
			continue
		}
		if only != nil {
			parts.Add(only, items[:i]...)
			only = nil
		}
		switch {
		case err == nil:
			parts.Add(server, c)
		case fault.IsFinal(err), fault.IsShed(err):
			c.Fail(err)
		default: // the view would only fail as slowly for each of the rest
			rest := command.Pipelined(items[i:])
			rest.Fail(err)
			return parts.List
		}
	}
	if only != nil {
		return []command.Group[Server, command.Item]{{To: only, Values: items}}
	}
	return parts.List
}

// Together calls fn for 0 to n-1 at once, and waits for them all. A panic, which is that
// of a hook or a callback, is raised in the caller's goroutine.
func Together(n int, fn func(i int)) {
	if n == 0 {
		return
	}
	if n > 1 {
		defer startOthers(n, fn)()
	}
	fn(0)
}

// startOthers calls fn for 1 to n-1 in the background, and returns how to wait for them.
func startOthers(n int, fn func(i int)) (wait func()) {
	var running sync.WaitGroup
	panics := make(chan any, n-1)
	for i := 1; i < n; i++ {
		running.Go(func() {
			defer func() {
				if v := recover(); v != nil {
					panics <- v
				}
			}()
			fn(i)
		})
	}
	return func() {
		running.Wait()
		if len(panics) > 0 {
			panic(<-panics)
		}
	}
}
