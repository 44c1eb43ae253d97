package node

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// askAgainAfter is how long a server's refusal of a question stands. Each refusal
// by an ACL is an entry in the server's log.
const askAgainAfter = time.Minute

// A Refusal remembers that a server has declined to answer a question. Its zero value is
// ready, and it is safe for concurrent use.
type Refusal struct{ at atomic.Pointer[time.Time] }

// Note records that the server has just declined.
func (r *Refusal) Note() {
	now := time.Now()
	r.at.Store(&now)
}

// Stands reports whether it is too early to ask again.
func (r *Refusal) Stands() bool {
	at := r.at.Load()
	return at != nil && time.Since(*at) < askAgainAfter
}

// askInfo returns the fields of one section of INFO, whose title is capitalized.
func (l Line) askInfo(title string) (map[string]string, error) {
	text, err := Ask(l, proto.String, "info", strings.ToLower(title))
	return proto.ParseInfo(text)[title], err
}

// A Role is what a server says that it is, or "" if it has not said.
type Role string

// The roles of a server with data. Only a master takes writes.
const (
	Master  Role = "master"
	Replica Role = "replica"
)

// IsDemoted reports whether the server has said that it is not a master.
func (r Role) IsDemoted() bool { return r != "" && r != Master }

// AskRole asks the server for its role.
func (l Line) AskRole() (Role, error) {
	if l.Peer.TellsRole {
		return Ask(l, ReadHelloRole, "hello", "3") // no ACL forbids it, as many do ROLE
	}
	return Ask(l, readRole, "role")
}

func readRole(r *proto.Reader) (Role, error) {
	var role string
	err := proto.Tuple(r, 1, proto.Into(&role, proto.String))
	if role == "slave" {
		return Replica, err
	}
	return Role(role), err
}

// ReadHelloRole reads the role from a reply to HELLO.
func ReadHelloRole(r *proto.Reader) (Role, error) {
	role, err := readHelloField(r, "role")
	return Role(role), err
}

func readHelloField(r *proto.Reader, name string) (value string, err error) {
	err = proto.Record(r, proto.Fields{name: proto.Into(&value, proto.String)})
	return value, err
}

// LearnProcess fills in the peer's RunID and version, if the server will say. It fails
// only if the line does.
func (l Line) LearnProcess() error {
	if err := l.askProcess(); l.EndedBy(err) {
		return err
	}
	return nil
}

// askProcess is LearnProcess that also returns the server's refusal.
func (l Line) askProcess() error {
	if l.Peer.RunID != "" {
		return nil
	}
	server, err := l.askInfo("Server")
	_, _ = fmt.Sscanf(server["redis_version"], "%d.%d", &l.Peer.Major, &l.Peer.Minor) // 0 stands for unknown
	l.Peer.RunID = server["run_id"]
	return err
}

// LearnOrigin is LearnProcess where the answer can be done without. A proxy is not asked: it may
// hang up on the question, or pass it to any of its servers.
func (n *Node) LearnOrigin(ctx context.Context, line Line) error {
	cannotAsk := line.Peer.IsReserved() || n.cfg.MayBeProxy || n.nameless.Stands()
	if line.Peer.RunID != "" || cannotAsk {
		return nil
	}
	if n.cfg.Interruptible {
		defer line.CloseOnDone(ctx)()
	}
	err := line.askProcess()
	if line.EndedBy(err) || fault.IsBusy(err) { // the next command would fare no better
		return err
	}
	if line.Peer.RunID == "" {
		n.nameless.Note()
	}
	return nil
}

// CheckSynced refuses a replica that has not had its master's data since it started,
// which would answer that no key exists. mayPassForMaster is for a node that takes
// up its role only a moment after it starts. masterIsEmpty may be nil.
func (l Line) CheckSynced(mayPassForMaster bool, masterIsEmpty func() bool) error {
	info, err := l.askInfo("Replication")
	if l.EndedBy(err) {
		return err
	}
	unsynced := info["master_link_down_since_seconds"] == "-1"
	withheld := fault.IsPermission(err) || fault.IsUnknownCommand(err)
	isStarting := mayPassForMaster && Role(info["role"]) == Master
	if withheld || isStarting {
		keys, err := Ask(l, proto.Int, "dbsize")
		isEmpty := err == nil && keys == 0
		unsynced = isEmpty && (masterIsEmpty == nil || !masterIsEmpty())
	}
	if unsynced {
		return fault.Unavailable(fmt.Errorf("redis: the replica at %s has not yet synced with its master", l.Addr))
	}
	return l.Err()
}
