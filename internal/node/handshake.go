package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/maintnotifications"
)

// A handshake is the first commands on one new connection.
type handshake struct {
	node *Node
	cfg  *Config
	line Line
	order

	credentials
	greeted  bool // the server took HELLO, and with it the login
	isValkey bool
	role     Role
	noAuth   error // a reply which said that the server wants a login
}

// A step is one command of the handshake.
type step struct {
	args []string
	// answered is given the server's error or nil, and returns what fails the connection.
	answered func(error) error
}

func (h *handshake) run(ctx context.Context) (err error) {
	h.credentials, h.line.Login, err = h.node.credentials(ctx)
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
	if h.isBare {
		return h.send(h.loginSteps())
	}
	if err := h.send(h.steps()); err != nil {
		return err
	}
	if err := h.checkLogin(); err != nil {
		return err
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

// hello sends HELLO. A refusal is not an error, and is never shown: it may quote the password.
func (h *handshake) hello() error {
	args := []string{"hello", "3"}
	if h.areNeeded() {
		args = append(args, "auth", cmp.Or(h.user, "default"), h.password)
	}
	_, err := Ask(h.line, h.readHello, args...)
	if h.line.EndedBy(err) {
		return h.explainEnd("HELLO", "Protocol 2 and DisableIdentity", err)
	}
	h.greeted = !fault.IsReply(err)
	h.node.connector.lacksHello.Store(!h.greeted)
	return h.tolerate(err)
}

func (h *handshake) readHello(r *proto.Reader) (struct{}, error) {
	peer := &h.line.Peer
	kind, _ := r.Peek() // Record fails too
	var role, server string
	err := proto.Record(r, proto.Fields{
		"id":     proto.Into(&peer.ClientID, proto.Int),
		"role":   proto.Into(&role, proto.String),
		"server": proto.Into(&server, proto.String),
	})
	peer.TellsRole = kind == proto.KindMap && role != ""
	h.role = Role(role)
	h.isValkey = server == "valkey"
	return struct{}{}, err
}

// tolerate takes the answer to a command that the server may refuse.
func (h *handshake) tolerate(err error) error {
	if fault.HasCode(err, "NOAUTH") {
		h.noAuth = err
	}
	return nil
}

// loginSteps returns the login, unless HELLO has seen to that.
func (h *handshake) loginSteps() []step {
	if h.greeted || !h.areNeeded() {
		return nil
	}
	return []step{{h.command(), h.explain}}
}

// steps returns what follows HELLO.
func (h *handshake) steps() []step {
	steps := h.loginSteps()
	require := func(args ...string) { steps = append(steps, step{args, h.explain}) }
	offer := func(args ...string) { steps = append(steps, step{args, h.tolerate}) }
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
	if h.isValkey && h.node.wantsRedirects(h.role) {
		offer("client", "capa", "redirect")
	}
	if h.terms != nil && (h.greeted || h.needsNotices()) {
		h.line.Reader.OnPush = h.node.maintenance.hear
		steps = append(steps, step{h.node.maintenance.request(h.line.Conn), h.takeNotices})
	}
	if len(steps) == 0 && h.cfg.Protocol != 3 {
		// A full server hangs up on a new connection, which would leave a first write in doubt.
		offer("ping")
	}
	return steps
}

func (h *handshake) needsNotices() bool {
	return h.cfg.Maintenance.Mode == maintnotifications.ModeEnabled
}

// takeNotices takes the answer to the request for notices of maintenance.
func (h *handshake) takeNotices(err error) error {
	if err == nil {
		h.line.Maintenance = h.terms
		return nil
	}
	h.line.Reader.OnPush = nil
	switch {
	case !h.needsNotices():
		return nil
	case fault.IsRefusal(err), fault.IsBusy(err), fault.IsAuth(err):
		return err
	}
	return fault.Final(fmt.Errorf("redis: MaintNotificationsConfig.Mode is enabled, and %s refused CLIENT MAINT_NOTIFICATIONS: %w", h.line.Addr, err))
}

// send runs the steps in one round trip.
func (h *handshake) send(steps []step) error {
	commands := make([][]string, len(steps))
	for i, s := range steps {
		commands[i] = s.args
	}
	var refusal error
	err := h.line.RoundTrip(commands, func(i int) error {
		_, err := h.line.Reader.Reply()
		if h.line.EndedBy(err) {
			return err
		}
		refusal = steps[i].answered(err)
		return refusal
	})
	if err == nil || refusal != nil {
		return err
	}
	return h.explainEnd("the handshake", "DisableIdentity, and no ClientName or DB", err)
}

// checkLogin deals with a provider that has no secret yet. A connection that is kept all the
// same is replaced when the server first refuses it something.
func (h *handshake) checkLogin() error {
	if !h.cfg.HasProvider || h.areNeeded() {
		return nil
	}
	mayLogInLater := h.cfg.OnConnect != nil
	if h.noAuth != nil && !mayLogInLater {
		return fault.WithDetail(h.noAuth, "the credentials provider gave no password")
	}
	h.node.connector.hasAnonymous.Store(true)
	return nil
}

// explainEnd explains a connection that has ended on its first commands.
func (h *handshake) explainEnd(on, proxyOptions string, err error) error {
	tlsHint := "if it expects TLS, set TLSConfig"
	if h.cfg.TLS != nil {
		tlsHint = "if it wants a TLS client certificate, give TLSConfig one"
	}
	isFirstAnswer := h.line.Reader.Offset() == 0
	switch {
	case fault.IsHangUp(err):
		return fault.Explain(fmt.Sprintf("redis: %s hung up on %s (if it is a proxy, set %s; %s)", h.line.Addr, on, proxyOptions, tlsHint), err)
	case !isFirstAnswer || h.cfg.TLS != nil:
	case fault.IsTimeout(err), errors.As(err, new(proto.ProtocolError)):
		return fault.Explain(fmt.Sprintf("redis: %s did not answer %s (%s)", h.line.Addr, on, tlsHint), err)
	}
	return h.explain(err)
}
