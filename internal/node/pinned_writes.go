package node

import (
	"errors"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
)

var errWaitOrphaned = errors.New("redis: WAIT cannot vouch for the writes on a connection that was lost since: the server may have lost them too")

// connWrites keeps a Pinned's WAIT from vouching for writes on a connection that it has
// lost. The next one may be to a server that has restarted, or to another.
type connWrites struct {
	wrote    bool // the current connection has carried a write
	unwaited bool // no WAIT has been satisfied since

	lostLast     bool // the last write went on a lost connection
	lostUnwaited bool // one that no WAIT had covered did, and no WAIT has failed for it
}

// writesKey reports whether c is a write to a key, unlike a PUBLISH.
func writesKey(c *command.State) bool { return c.ChangesData() && c.FirstKey() != "" }

func (w *connWrites) track(j *command.Job) {
	for _, c := range j.Items() {
		switch {
		case c.IsSatisfied():
			w.unwaited = false
		case c.HasWritten():
			w.wrote = true
			w.unwaited = true
			if w.lostLast && c.IsAccepted() && writesKey(c.State) {
				w.lostLast = false
			}
		}
	}
}

func (w *connWrites) loseConnection() {
	*w = connWrites{lostLast: w.lostLast || w.wrote, lostUnwaited: w.lostUnwaited || w.unwaited}
}

// checkWaits refuses a job with a WAIT that would be taken to cover a lost connection.
func (w *connWrites) checkWaits(j *command.Job) error {
	orphaned := w.lostLast || w.lostUnwaited
	for _, c := range j.Items() {
		switch {
		case !orphaned:
			return nil
		case c.Is(cmdinfo.Vouches):
			w.lostUnwaited = false
			return errWaitOrphaned
		case writesKey(c.State):
			orphaned = w.lostUnwaited
		}
	}
	return nil
}
