package redis

import (
	"errors"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

var errWaitOrphaned = errors.New("redis: WAIT cannot vouch for the writes on a connection that was lost since: the server may have lost them too")

// connWrites keeps a Conn's WAIT from vouching for writes on a connection that it has
// lost. The next one may be to a server that has restarted, or to another.
type connWrites struct {
	wrote    bool // the current connection has carried a write
	unwaited bool // no WAIT has been satisfied since

	lostLast     bool // the last write went on a lost connection
	lostUnwaited bool // one that no WAIT had covered did, and no WAIT has failed for it
}

func (w *connWrites) track(j job) {
	for i := range j.len() {
		switch cmd := j.at(i); {
		case vouches(cmd) && isSatisfied(cmd):
			w.unwaited = false
		case hasWritten(cmd):
			w.wrote = true
			w.unwaited = true
			if w.lostLast && cmd.Err() == nil && cmd.base().writesKey() {
				w.lostLast = false
			}
		}
	}
}

func (w *connWrites) loseConnection() {
	*w = connWrites{lostLast: w.lostLast || w.wrote, lostUnwaited: w.lostUnwaited || w.unwaited}
}

// checkWaits refuses a job with a WAIT that would be taken to cover a lost connection.
func (w *connWrites) checkWaits(j job) error {
	orphaned := w.lostLast || w.lostUnwaited
	for c := range j.all {
		switch {
		case !orphaned:
			return nil
		case c.is(cmdinfo.Vouches):
			w.lostUnwaited = false
			return finalError{errWaitOrphaned}
		case c.writesKey():
			orphaned = w.lostUnwaited
		}
	}
	return nil
}
