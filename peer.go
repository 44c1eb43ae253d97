package redis

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// askAgainAfter is how long a server's refusal of a question stands. Each refusal
// by an ACL is an entry in the server's log.
const askAgainAfter = time.Minute

// ask runs one of the client's own commands on a connection that owes no reply,
// without hooks or retries. Unless cn is broken afterwards, an error is the
// server's answer.
func ask[T any](cn *pool.Conn, opt *Options, dec proto.Decoder[T], args ...string) (T, error) {
	if err := cn.Write(proto.AppendCommand(nil, args...), opt.WriteTimeout); err != nil {
		var zero T
		return zero, err
	}
	cn.Expect(opt.ReadTimeout)
	return proto.Read(cn.Reader, dec)
}

// askInfo returns the fields of one section of INFO, whose title is capitalized.
func askInfo(cn *pool.Conn, opt *Options, title string) (map[string]string, error) {
	text, err := ask(cn, opt, proto.String, "info", strings.ToLower(title))
	return proto.ParseInfo(text)[title], err
}

// askRole returns "master", or another word for a server that is not one.
func askRole(cn *pool.Conn, opt *Options) (string, error) {
	if cn.Peer.TellsRole {
		return ask(cn, opt, readHelloRole, "hello", "3") // no ACL forbids it, as many do ROLE
	}
	return ask(cn, opt, readRole, "role")
}

func readRole(r *proto.Reader) (role string, err error) {
	err = proto.Tuple(r, 1, proto.Into(&role, proto.String))
	return role, err
}

func readHelloRole(r *proto.Reader) (role string, err error) {
	err = proto.Record(r, proto.Fields{"role": proto.Into(&role, proto.String)})
	return role, err
}

// learnProcess fills in the connection's RunID and version, if the server will say.
// It fails only if the connection does.
func learnProcess(cn *pool.Conn, opt *Options) error {
	err := askProcess(cn, opt)
	if cn.Broken() || turnedAway(err) {
		return err
	}
	return nil
}

// askProcess is learnProcess that also returns the server's refusal.
func askProcess(cn *pool.Conn, opt *Options) error {
	if cn.Peer.RunID != "" {
		return nil
	}
	server, err := askInfo(cn, opt, "Server")
	_, _ = fmt.Sscanf(server["redis_version"], "%d.%d", &cn.Peer.Major, &cn.Peer.Minor) // 0 stands for unknown
	cn.Peer.RunID = server["run_id"]
	return err
}

// closeOnDone closes cn if ctx ends before the returned function is called.
func closeOnDone(ctx context.Context, cn *pool.Conn) (stop func()) {
	forget := context.AfterFunc(ctx, func() { cn.Close(ctx.Err()) })
	return func() {
		if !forget() {
			cn.Close(ctx.Err()) // so that cn is not used again before the callback runs
		}
	}
}

// A refusal remembers that a server has declined to answer a question.
type refusal struct{ at atomic.Pointer[time.Time] }

func (r *refusal) note() {
	now := time.Now()
	r.at.Store(&now)
}

func (r *refusal) stands() bool {
	at := r.at.Load()
	return at != nil && time.Since(*at) < askAgainAfter
}
