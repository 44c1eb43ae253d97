package node

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// credentials are one login.
type credentials struct{ user, password string }

// areNeeded reports whether a connection would be somebody else's without them. A user without
// a password logs in with an empty one.
func (c credentials) areNeeded() bool {
	isDefaultUser := c.user == "" || c.user == "default"
	return c.password != "" || !isDefaultUser
}

// command returns what logs a connection in.
func (c credentials) command() []string {
	if c.user == "" && c.password != "" {
		return []string{"auth", c.password} // which old servers and proxies know too
	}
	return []string{"auth", cmp.Or(c.user, "default"), c.password}
}

// explain returns the server's answer to a login as the user is to see it.
func (c credentials) explain(err error) error {
	err = fault.WithoutPassword(err, c.password)
	if !fault.IsAuth(err) {
		return err
	}
	if stray := fault.StrayIn(c.password); stray != "" {
		return fault.WithDetail(err, "the password "+stray)
	}
	if stray := fault.StrayIn(c.user); stray != "" {
		return fault.WithDetail(err, "the user name "+stray)
	}
	if c.password == "" && c.areNeeded() {
		return fmt.Errorf("redis: there is a user name and no password: %w", err)
	}
	return err
}

// credentials returns what a new connection logs in with. The Login is nil unless they can go
// out of date.
func (n *Node) credentials(ctx context.Context) (credentials, *pool.Login, error) {
	if n.keyring != nil {
		return n.keyring.get(ctx)
	}
	user, password, err := n.cfg.Credentials(ctx)
	return credentials{user, password}, nil, err
}
