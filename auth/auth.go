// Package auth describes credentials that change while a client runs, such as tokens that
// expire. Give a provider to a client as its options' StreamingCredentialsProvider.
package auth

import (
	"context"
	"fmt"
	"io"
)

// Credentials are one login.
type Credentials interface {
	// BasicAuth returns what the client sends to the server.
	BasicAuth() (username, password string)
	// RawCredentials returns the secret in the provider's own form. The client does not use it.
	RawCredentials() string
}

// A StreamingCredentialsProvider gives credentials, and tells when they change.
//
// A client subscribes once for each server, when it first connects there, and unsubscribes
// when it leaves that server or is closed.
type StreamingCredentialsProvider interface {
	// Subscribe returns the credentials that hold now, and tells listener of later ones. After
	// an error, the client asks again for its next connection.
	Subscribe(listener CredentialsListener) (Credentials, UnsubscribeFunc, error)
}

// A ContextStreamingCredentialsProvider is asked through SubscribeWithContext in place of
// Subscribe.
type ContextStreamingCredentialsProvider interface {
	StreamingCredentialsProvider
	// SubscribeWithContext is Subscribe that gives up when ctx ends. The subscription outlives ctx.
	SubscribeWithContext(ctx context.Context, listener CredentialsListener) (Credentials, UnsubscribeFunc, error)
}

// An UnsubscribeFunc ends a subscription.
type UnsubscribeFunc func() error

// A CredentialsListener hears from a provider. A client's listeners never block.
type CredentialsListener interface {
	// OnNext is given new credentials.
	OnNext(credentials Credentials)
	// OnError is told that new ones could not be had.
	OnError(err error)
}

// NewBasicCredentials returns a user name and a password as Credentials.
func NewBasicCredentials(username, password string) Credentials {
	return &basic{username: username, password: password}
}

type basic struct{ username, password string }

func (b *basic) BasicAuth() (username, password string) { return b.username, b.password }

func (b *basic) RawCredentials() string { return b.username + ":" + b.password }

// Format keeps the password out of logs.
func (b *basic) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, b.username+":(redacted)") // fmt reports its writer's errors
}

// A ReAuthCredentialsListener is a CredentialsListener made of two functions.
type ReAuthCredentialsListener struct {
	reAuth func(Credentials) error
	onErr  func(error)
}

// NewReAuthCredentialsListener returns a listener that gives new credentials to reAuth, and
// all errors to onErr. Either may be nil.
func NewReAuthCredentialsListener(reAuth func(credentials Credentials) error, onErr func(err error)) *ReAuthCredentialsListener {
	return &ReAuthCredentialsListener{reAuth: reAuth, onErr: onErr}
}

// OnNext calls reAuth, and then OnError if that fails.
func (l *ReAuthCredentialsListener) OnNext(credentials Credentials) {
	if l.reAuth == nil {
		return
	}
	if err := l.reAuth(credentials); err != nil {
		l.OnError(err)
	}
}

// OnError calls onErr.
func (l *ReAuthCredentialsListener) OnError(err error) {
	if l.onErr != nil {
		l.onErr(err)
	}
}
