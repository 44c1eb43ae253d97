package command

import (
	"context"
	"errors"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A Blame is the verdict on why an attempt at a command failed. Every judgement of a
// server's health starts from it.
type Blame uint8

const (
	// Nobody is to blame for a success, a miss, an error about the command itself, or a
	// slot migration that is under way.
	Nobody Blame = iota
	// Caller says that the call was cancelled or interrupted, the client closed, or the command refused
	// before it left.
	Caller
	// Deadline says that the caller's deadline passed first. The node may be slow or the
	// caller in a hurry, so it proves nothing.
	Deadline
	// Pool says that all of the client's connections to the node were in use.
	Pool
	// Connection says that the command was sent, and the connection broke or fell silent.
	Connection
	// Node says that no connection to the server can be made, or that it has no data to serve yet.
	Node
	// Topology says that the server answers, and will not take the command as things stand:
	// the slot has moved, or it is a replica, or it lacks its cluster, its replicas or room.
	Topology
)

// Blame returns the verdict on the command's last attempt.
func (s *State) Blame() Blame {
	switch {
	case s.Err == nil, s.Err == proto.Nil:
		return Nobody
	case s.fate == Answered:
		return s.blameForReply()
	case errors.Is(s.Err, ErrSendAgain):
		return Nobody
	case s.server == nil, errors.Is(s.Err, context.Canceled), errors.Is(s.Err, pool.ErrClosed), errors.Is(s.Err, fault.ErrInterrupted):
		return Caller
	case fault.IsCallersDeadline(s.Err):
		return Deadline
	case errors.Is(s.Err, pool.ErrTimeout), errors.Is(s.Err, pool.ErrExhausted):
		return Pool
	case s.fate == Lost:
		return Connection
	case s.IsFinal():
		return Caller
	}
	return Node
}

func (s *State) blameForReply() Blame {
	_, moved := fault.Moved(s.Err)
	switch {
	case moved, s.MetReplica(), s.Is(cmdinfo.Script) && fault.ScriptMetForeignKey(s.Err):
		return Topology
	case !s.WasRefused(), fault.IsTryAgain(s.Err):
		return Nobody
	case fault.IsLoading(s.Err), fault.IsMasterDown(s.Err):
		return Node
	}
	return Topology
}

// MetReplica reports whether the server has said that it takes no writes.
func (s *State) MetReplica() bool {
	if s.Err == nil || s.fate != Answered {
		return false
	}
	if fault.IsDemoted(s.Err) {
		return true
	}
	if s.Is(cmdinfo.Script) {
		return fault.ScriptMetReplica(s.Err)
	}
	return fault.IsReadOnly(s.Err)
}

// FaultsServer reports whether the failure speaks against the server.
func (b Blame) FaultsServer() bool { return b == Connection || b == Node }

// DoubtsTopology reports whether a failover or a resharding could be behind the failure.
// A node that hangs shows only in deadlines and a full pool until ReadTimeout has passed.
func (b Blame) DoubtsTopology() bool { return b != Nobody && b != Caller }
