package redis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A connector makes a node's connections: dial, handshake, OnConnect.
type connector struct {
	node    *node
	hooks   *hooksMixin
	failing atomic.Bool
}

// connect runs in a goroutine of the pool's, which has no caller to panic in.
func (c *connector) connect(ctx context.Context) (cn *pool.Conn, err error) {
	opt := c.node.opt
	if opt.invalid != nil {
		return nil, finalError{opt.invalid}
	}
	defer func() {
		if v := recover(); v != nil {
			err = finalError{fmt.Errorf("redis: panic while connecting to %s: %v", opt.Addr, v)}
		}
		if err != nil && cn != nil {
			cn.Close(err)
		}
		c.report(ctx, err)
	}()
	started := time.Now()
	nc, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	cn = pool.NewConn(nc, opt.ReadBufferSize)
	err = c.prepare(ctx, cn)
	cn.SetUp = time.Since(started)
	return cn, err
}

func (c *connector) prepare(ctx context.Context, cn *pool.Conn) error {
	defer context.AfterFunc(ctx, func() { cn.Close(ErrClosed) })()
	if err := c.handshake(ctx, cn); err != nil {
		return err
	}
	return c.onConnect(ctx, cn)
}

func (c *connector) dial(ctx context.Context) (net.Conn, error) {
	opt := c.node.opt
	if opt.DialTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, opt.DialTimeout)
		defer cancel()
	}
	nc, err := opt.dialSecurely(ctx, c.hooks.chain.Load().dial)
	if nc == nil && err == nil {
		err = finalError{errors.New("redis: the Dialer returned neither a connection nor an error")}
	}
	return nc, err
}

func (c *connector) report(ctx context.Context, err error) {
	opt := c.node.opt
	if opt.vet.ended != nil && ctx.Err() == nil {
		opt.vet.ended(err)
	}
	switch was := c.failing.Swap(err != nil); {
	case err != nil && ctx.Err() == nil:
		opt.log.event(ctx, slog.LevelWarn, "cannot connect", slog.String("addr", opt.Addr), slog.Any("error", err))
	case err == nil && was:
		opt.log.event(ctx, slog.LevelInfo, "reconnected", slog.String("addr", opt.Addr))
	}
}

// A step is one command of the handshake.
type step struct {
	args     []string
	optional bool // the server may refuse it
}

func (c *connector) handshake(ctx context.Context, cn *pool.Conn) error {
	opt := c.node.opt
	user, password, err := opt.credentials(ctx)
	if err != nil {
		return finalError{err}
	}
	if opt.ReadTimeout <= 0 && opt.DialTimeout > 0 {
		// Without this, a silent server would keep the dial, and its slot, for ever.
		ctx, cancel := context.WithTimeout(context.Background(), opt.DialTimeout)
		defer cancel()
		defer context.AfterFunc(ctx, func() { cn.Close(os.ErrDeadlineExceeded) })()
	}
	greeted := false
	if opt.Protocol == 3 {
		if greeted, err = c.hello(cn, user, password); err != nil {
			return err
		}
	}
	var steps []step
	if needsLogin(user, password) && !greeted {
		auth := []string{"auth", user, password}
		if user == "" {
			auth = []string{"auth", password}
		}
		steps = append(steps, step{args: auth})
	}
	if err := c.run(cn, append(steps, opt.setupSteps()...)); err != nil {
		if password == "" && needsLogin(user, password) && IsAuthError(err) {
			return fmt.Errorf("redis: there is a user name and no password: %w", err)
		}
		return scrub(err, password)
	}
	if opt.vet.check != nil {
		if err := opt.vet.check(cn, opt); err != nil {
			return err
		}
	}
	return checkTracking(cn, opt, greeted)
}

// needsLogin reports whether a new connection would otherwise be somebody else's. A user
// without a password logs in with an empty one.
func needsLogin(user, password string) bool {
	return password != "" || user != "" && user != "default"
}

// hello reports whether the server took HELLO. A refusal is never shown: it may
// quote the password.
func (c *connector) hello(cn *pool.Conn, user, password string) (bool, error) {
	opt := c.node.opt
	args := []string{"hello", "3"}
	if needsLogin(user, password) {
		if user == "" {
			user = "default"
		}
		args = append(args, "auth", user, password)
	}
	if err := cn.Write(proto.AppendCommand(nil, args...), opt.WriteTimeout); err != nil {
		return false, err
	}
	cn.Expect(opt.ReadTimeout)
	_, err := proto.Read(cn.Reader, func(r *proto.Reader) (struct{}, error) {
		kind, _ := r.Peek() // Record fails too
		var role string
		err := proto.Record(r, proto.Fields{
			"id":   proto.Into(&cn.Peer.ClientID, proto.Int),
			"role": proto.Into(&role, proto.String),
		})
		cn.Peer.TellsRole = kind == proto.KindMap && role != ""
		return struct{}{}, err
	})
	switch {
	case isHangUp(cn.Reader.Err()):
		return false, c.hungUp("HELLO", "Protocol 2 and DisableIdentity", err)
	case cn.Broken(), turnedAway(err):
		return false, err
	}
	return serverText(err) == "", nil
}

// run sends the steps in one round trip, and reads every reply.
func (c *connector) run(cn *pool.Conn, steps []step) error {
	var wire []byte
	for _, s := range steps {
		wire = proto.AppendCommand(wire, s.args...)
	}
	if err := cn.Write(wire, c.node.opt.WriteTimeout); err != nil {
		return err
	}
	for _, s := range steps {
		cn.Expect(c.node.opt.ReadTimeout)
		switch _, err := cn.Reader.Reply(); {
		case isHangUp(cn.Reader.Err()):
			return c.hungUp("the handshake", "DisableIdentity, and no ClientName or DB", err)
		case err != nil && (!s.optional || cn.Broken() || turnedAway(err)):
			return err
		}
	}
	return nil
}

// hungUp explains a connection that was closed in answer to its first commands.
func (c *connector) hungUp(on, proxyOptions string, err error) error {
	opt := c.node.opt
	hint := "if it is a proxy, set " + proxyOptions
	if opt.TLSConfig == nil {
		hint += "; if it expects TLS, set TLSConfig"
	}
	return fmt.Errorf("redis: %s hung up on %s (%s): %w", opt.Addr, on, hint, err)
}

// setupSteps returns what follows authentication.
func (o *Options) setupSteps() (steps []step) {
	if o.DB != 0 {
		steps = append(steps, step{args: []string{"select", strconv.Itoa(o.DB)}})
	}
	if o.readOnly {
		steps = append(steps, step{args: []string{"readonly"}})
	}
	if o.ClientName != "" {
		steps = append(steps, step{args: []string{"client", "setname", o.ClientName}})
	}
	if !o.DisableIdentity {
		steps = append(steps,
			step{args: []string{"client", "setinfo", "lib-name", libraryName(o.IdentitySuffix)}, optional: true},
			step{args: []string{"client", "setinfo", "lib-ver", Version()}, optional: true})
	}
	return steps
}

// libraryName returns what CLIENT LIST shows as lib-name, which may hold no space.
func libraryName(suffix string) string {
	name := fmt.Sprintf("redwing(%s,%s)", strings.TrimSpace(suffix), runtime.Version())
	return strings.Join(strings.Fields(name), "-")
}

func (c *connector) onConnect(ctx context.Context, cn *pool.Conn) error {
	opt := c.node.opt
	if opt.OnConnect == nil {
		return nil
	}
	lent := lendConn(c.node, cn)
	defer lent.close() //nolint:errcheck // OnConnect may have closed it already
	err := opt.OnConnect(ctx, newConn(opt, lent, nil, c.hooks.hooks()))
	switch {
	case err == nil && cn.Broken():
		return errors.New("redis: the connection broke during OnConnect")
	case err == nil, isRefusal(serverText(err)):
		return err
	case !cn.Broken():
		return finalError{err}
	}
	// The caller's command was not sent, whatever became of OnConnect's.
	if unknown := new(outcomeUnknownError); errors.As(err, &unknown) {
		return unknown.cause
	}
	return err
}

// turnedAway reports whether err is what a server says before it hangs up on a
// new connection.
func turnedAway(err error) bool { return IsMaxClientsError(err) || hasCode(err, "DENIED") }

func isHangUp(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

// scrub removes the password from an error reply.
func scrub(err error, password string) error {
	text := serverText(withoutEcho(err))
	if text == "" {
		return err
	}
	// The standard refusal has words that a poor password might be.
	if password != "" && !strings.HasPrefix(text, "WRONGPASS invalid username-password pair") && !strings.HasPrefix(text, "ERR AUTH <password> called") {
		code, rest, _ := strings.Cut(text, " ")
		text = strings.TrimSpace(code + " " + strings.ReplaceAll(rest, password, "(redacted)"))
	}
	return proto.RedisError(text)
}
