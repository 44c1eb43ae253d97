package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// A handshake is the first commands on one new connection.
type handshake struct {
	cfg            *Config
	line           Line
	user, password string
	greeted        bool // the server took HELLO, and with it the login
}

// A step is one command of the handshake.
type step struct {
	args     []string
	optional bool // the server may refuse it
}

func (h *handshake) run(ctx context.Context) (err error) {
	h.user, h.password, err = h.cfg.Credentials(ctx)
	if err != nil {
		return fault.Final(err)
	}
	if h.cfg.Read <= 0 && h.cfg.DialTimeout > 0 {
		// Without this, a silent server would keep the dial, and its slot, for ever.
		cn := h.line.Conn
		limit := time.AfterFunc(h.cfg.DialTimeout, func() { cn.Close(os.ErrDeadlineExceeded) })
		defer limit.Stop()
	}
	if h.cfg.Protocol == 3 {
		if err := h.hello(); err != nil {
			return err
		}
	}
	if err := h.send(h.steps()); err != nil {
		return h.explain(err)
	}
	if check := h.cfg.Vet.Check; check != nil {
		if err := check(h.line); err != nil {
			return err
		}
	}
	if h.cfg.Cache != nil {
		return checkTracking(h.line, h.greeted)
	}
	return nil
}

// needsLogin reports whether the connection would otherwise be somebody else's. A user
// without a password logs in with an empty one.
func (h *handshake) needsLogin() bool {
	isDefaultUser := h.user == "" || h.user == "default"
	return h.password != "" || !isDefaultUser
}

// hello sends HELLO. A refusal is not an error, and is never shown: it may quote the password.
func (h *handshake) hello() error {
	args := []string{"hello", "3"}
	if h.needsLogin() {
		args = append(args, "auth", cmp.Or(h.user, "default"), h.password)
	}
	_, err := Ask(h.line, h.readHello, args...)
	switch {
	case fault.IsHangUp(h.line.Reader.Err()):
		return h.hungUp("HELLO", "Protocol 2 and DisableIdentity", err)
	case h.line.EndedBy(err):
		return err
	}
	h.greeted = !fault.IsReply(err)
	return nil
}

func (h *handshake) readHello(r *proto.Reader) (struct{}, error) {
	peer := &h.line.Peer
	kind, _ := r.Peek() // Record fails too
	var role string
	err := proto.Record(r, proto.Fields{
		"id":   proto.Into(&peer.ClientID, proto.Int),
		"role": proto.Into(&role, proto.String),
	})
	peer.TellsRole = kind == proto.KindMap && role != ""
	return struct{}{}, err
}

// steps returns what follows HELLO.
func (h *handshake) steps() (steps []step) {
	require := func(args ...string) { steps = append(steps, step{args: args}) }
	offer := func(args ...string) { steps = append(steps, step{args: args, optional: true}) }
	switch {
	case h.greeted, !h.needsLogin():
	case h.user == "":
		require("auth", h.password)
	default:
		require("auth", h.user, h.password)
	}
	if h.cfg.DB != 0 {
		require("select", strconv.Itoa(h.cfg.DB))
	}
	if h.cfg.SendsReadOnly {
		require("readonly")
	}
	if h.cfg.ClientName != "" {
		require("client", "setname", h.cfg.ClientName)
	}
	if !h.cfg.MayBeProxy {
		offer("client", "setinfo", "lib-name", h.cfg.Library)
		offer("client", "setinfo", "lib-ver", h.cfg.Version)
	}
	return steps
}

// send runs the steps in one round trip.
func (h *handshake) send(steps []step) error {
	commands := make([][]string, len(steps))
	for i, s := range steps {
		commands[i] = s.args
	}
	return h.line.RoundTrip(commands, func(i int) error {
		_, err := h.line.Reader.Reply()
		switch {
		case fault.IsHangUp(h.line.Reader.Err()):
			return h.hungUp("the handshake", "DisableIdentity, and no ClientName or DB", err)
		case steps[i].optional && !h.line.EndedBy(err):
			return nil
		}
		return err
	})
}

// explain returns the error of a step as the user is to see it.
func (h *handshake) explain(err error) error {
	if h.password == "" && h.needsLogin() && fault.IsAuth(err) {
		return fmt.Errorf("redis: there is a user name and no password: %w", err)
	}
	return fault.WithoutPassword(err, h.password)
}

// hungUp explains a connection that was closed in answer to its first commands.
func (h *handshake) hungUp(on, proxyOptions string, err error) error {
	hint := "if it is a proxy, set " + proxyOptions
	if h.cfg.TLS == nil {
		hint += "; if it expects TLS, set TLSConfig"
	}
	return fmt.Errorf("redis: %s hung up on %s (%s): %w", h.cfg.Addr, on, hint, err)
}
