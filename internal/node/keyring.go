package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/redwing-go/redis/auth"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// loginPause is the time between two tries of new credentials that the server has refused. It
// may only not have been given them yet.
const loginPause = time.Second

var errNoCredentials = errors.New("redis: the StreamingCredentialsProvider gave nil for credentials")

// A keyring is a node's subscription to credentials that change. It is the provider's listener.
type keyring struct {
	node         *Node
	subscribing  chan struct{} // held while the provider is asked
	unsubscribed chan struct{} // closed some time after close

	mu          sync.Mutex // guards the fields below
	latest      credentials
	login       *pool.Login // of the connections that have latest; nil until there are any
	outdate     context.CancelFunc
	updates     int
	subscribed  bool
	unsubscribe auth.UnsubscribeFunc // may be nil
	closed      bool
}

func newKeyring(n *Node) *keyring {
	return &keyring{node: n, subscribing: make(chan struct{}, 1), unsubscribed: make(chan struct{}), outdate: func() {}}
}

// get returns what a new connection logs in with. It works after close, for the connection
// that ends the last pops.
func (k *keyring) get(ctx context.Context) (credentials, *pool.Login, error) {
	select {
	case k.subscribing <- struct{}{}:
		defer func() { <-k.subscribing }()
	case <-ctx.Done():
		return credentials{}, nil, ctx.Err()
	}
	if err := k.subscribe(ctx); err != nil {
		return credentials{}, nil, err
	}
	latest, login := k.current()
	return latest, login, nil
}

func (k *keyring) current() (credentials, *pool.Login) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.latest, k.login
}

// subscribe asks the provider, unless that has worked before.
func (k *keyring) subscribe(ctx context.Context) error {
	k.mu.Lock()
	subscribed := k.subscribed
	closed := k.closed
	updates := k.updates
	k.mu.Unlock()
	if subscribed {
		return nil
	}
	if closed {
		return pool.ErrClosed
	}

	given, unsubscribe, err := k.askProvider(ctx)
	if err != nil {
		return err
	}
	if given == nil {
		k.leave(unsubscribe)
		return errNoCredentials
	}
	first := credentialsOf(given)

	k.mu.Lock()
	defer k.mu.Unlock()
	if k.updates == updates { // or else OnNext has already been given newer ones
		k.update(first)
	}
	k.subscribed = true
	k.unsubscribe = unsubscribe
	if k.closed {
		go k.leave(unsubscribe)
	}
	return nil
}

func (k *keyring) askProvider(ctx context.Context) (auth.Credentials, auth.UnsubscribeFunc, error) {
	provider := k.node.cfg.CredentialStream
	if impatient, ok := provider.(auth.ContextStreamingCredentialsProvider); ok {
		return impatient.SubscribeWithContext(ctx, k)
	}
	return provider.Subscribe(k)
}

func credentialsOf(given auth.Credentials) credentials {
	user, password := given.BasicAuth()
	return credentials{user, password}
}

// OnNext implements auth.CredentialsListener.
func (k *keyring) OnNext(given auth.Credentials) {
	if given == nil {
		k.OnError(errNoCredentials)
		return
	}
	next := credentialsOf(given)
	k.mu.Lock()
	k.update(next)
	k.mu.Unlock()
	k.node.pool.Review()
}

// OnError implements auth.CredentialsListener. The connections keep the login that they have.
func (k *keyring) OnError(err error) { k.warn("cannot get new credentials", err) }

func (k *keyring) warn(msg string, err error) {
	cfg := k.node.cfg
	cfg.Log.Event(context.Background(), slog.LevelWarn, msg, slog.String("addr", cfg.Addr), slog.Any("error", err))
}

// update puts next in force. k.mu is held.
func (k *keyring) update(next credentials) {
	k.updates++
	if k.login != nil && next == k.latest {
		return
	}
	k.outdate()
	k.latest = next
	k.login = &pool.Login{Renew: k.renew}
	k.login.Current, k.outdate = context.WithCancel(context.Background())
}

// renew is a pool.Login's Renew.
func (k *keyring) renew() (command []string, answered func(error) *pool.Login) {
	latest, login := k.current()
	return latest.command(), func(err error) *pool.Login {
		if err == nil {
			return login
		}
		k.warn("cannot log in with new credentials", latest.explain(err))
		return k.retryLater(login)
	}
}

// retryLater returns the Login of a connection that has failed to take login. The server leaves
// it the one that it had.
func (k *keyring) retryLater(login *pool.Login) *pool.Login {
	pause, cancel := context.WithTimeout(login.Current, loginPause)
	context.AfterFunc(pause, func() {
		cancel()
		k.node.pool.Review()
	})
	return &pool.Login{Current: pause, Renew: k.renew}
}

// close ends the subscription in the background, since a node may be closed under a lock. k may
// be nil.
func (k *keyring) close() {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return
	}
	k.closed = true
	unsubscribe := k.unsubscribe
	go func() {
		k.leave(unsubscribe)
		close(k.unsubscribed)
	}()
}

// awaitClosed waits, after close, for the subscription to end. k may be nil.
func (k *keyring) awaitClosed() {
	if k == nil {
		return
	}
	select {
	case <-k.unsubscribed:
	case <-time.After(windUpLimit): // the provider hangs
	}
}

func (k *keyring) leave(unsubscribe auth.UnsubscribeFunc) {
	if unsubscribe == nil {
		return
	}
	if err := fault.Guard(unsubscribe); err != nil {
		k.warn("cannot unsubscribe from the credentials provider", fault.Bare(err))
	}
}
