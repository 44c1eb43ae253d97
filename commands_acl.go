package redis

import (
	"context"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// ACLCmdable is the commands on users and permissions.
type ACLCmdable interface {
	ACLCat(ctx context.Context) *StringSliceCmd
	ACLCatArgs(ctx context.Context, options *ACLCatArgs) *StringSliceCmd
	ACLDelUser(ctx context.Context, username string) *IntCmd
	ACLDryRun(ctx context.Context, username string, command ...any) *StringCmd
	ACLGenPass(ctx context.Context, bit int) *StringCmd
	ACLGetUser(ctx context.Context, username string) *ACLUserCmd
	ACLList(ctx context.Context) *StringSliceCmd
	ACLLog(ctx context.Context, count int64) *ACLLogCmd
	ACLLogReset(ctx context.Context) *StatusCmd
	ACLSetUser(ctx context.Context, username string, rules ...string) *StatusCmd
	ACLUsers(ctx context.Context) *StringSliceCmd
	ACLWhoAmI(ctx context.Context) *StringCmd
}

// ACLCat returns the categories of commands.
func (c cmdable) ACLCat(ctx context.Context) *StringSliceCmd {
	return c.ACLCatArgs(ctx, nil)
}

// ACLCatArgs returns the commands of a category or, without one, the categories.
func (c cmdable) ACLCatArgs(ctx context.Context, options *ACLCatArgs) *StringSliceCmd {
	args := []any{"acl", "cat"}
	if options != nil && options.Category != "" {
		args = append(args, options.Category)
	}
	return run(ctx, c, NewStringSliceCmd(ctx, args...))
}

// ACLDelUser deletes a user, closes its connections, and returns 1 if it existed.
func (c cmdable) ACLDelUser(ctx context.Context, username string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "acl", "deluser", username))
}

// ACLDryRun returns "OK" if the user may run command, and otherwise why not. It
// needs Redis 7.
func (c cmdable) ACLDryRun(ctx context.Context, username string, command ...any) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, append([]any{"acl", "dryrun", username}, command...)...))
}

// ACLGenPass returns a random password of so many bits, in hex. 0 stands for 256.
func (c cmdable) ACLGenPass(ctx context.Context, bit int) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, appendPositive([]any{"acl", "genpass"}, "ACLGenPass: bit", bit)...))
}

// ACLGetUser returns a user's rules, or Nil.
func (c cmdable) ACLGetUser(ctx context.Context, username string) *ACLUserCmd {
	return run(ctx, c, NewACLUserCmd(ctx, "acl", "getuser", username))
}

// ACLList returns each user's rules, as the lines of an ACL file.
func (c cmdable) ACLList(ctx context.Context) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "acl", "list"))
}

// ACLLog returns the last count denials, newest first. 0 stands for 10.
func (c cmdable) ACLLog(ctx context.Context, count int64) *ACLLogCmd {
	return run(ctx, c, NewACLLogCmd(ctx, appendPositive([]any{"acl", "log"}, "ACLLog: count", count)...))
}

// ACLLogReset empties the log of denials.
func (c cmdable) ACLLogReset(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "acl", "log", "reset"))
}

// ACLSetUser applies rules, such as "on" and "+get", to a user, new or not.
func (c cmdable) ACLSetUser(ctx context.Context, username string, rules ...string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, withStrings(rules, "acl", "setuser", username)...))
}

// ACLUsers returns the names of the users.
func (c cmdable) ACLUsers(ctx context.Context) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "acl", "users"))
}

// ACLWhoAmI returns the name of the connection's user.
func (c cmdable) ACLWhoAmI(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "acl", "whoami"))
}

// appendPositive appends the keyword, if any, and n, unless n is 0. what names n
// in the error for a negative one.
func appendPositive[N int | int64](args []any, what string, n N, keyword ...any) []any {
	switch {
	case n < 0:
		return append(args, invalid("%s is negative: %d", what, n))
	case n > 0:
		args = append(args, keyword...)
		return append(args, n)
	}
	return args
}

// ACLCatArgs is the options of the method of that name.
type ACLCatArgs struct {
	Category string // without its "@"
}

// ACLUser is the rules of a user.
type ACLUser struct {
	Flags     []string
	Passwords []string // their SHA-256 hashes
	ACLSelector
	Selectors []ACLSelector // further sets of permissions, each enough by itself
}

// ACLSelector is a set of permissions, each written as rules of ACLSetUser.
type ACLSelector struct {
	Commands string
	Keys     string
	Channels string
}

// ACLUserCmd is the reply to ACL GETUSER.
type ACLUserCmd struct{ result[*ACLUser] }

func (c *ACLUserCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PointerTo(readACLUser))
}

func readACLUser(r *proto.Reader) (u ACLUser, err error) {
	fields := u.fields()
	fields["flags"] = proto.Into(&u.Flags, readStrings)
	fields["passwords"] = proto.Into(&u.Passwords, readStrings)
	fields["selectors"] = proto.Into(&u.Selectors, proto.SliceOf(readACLSelector))
	err = proto.Record(r, fields)
	return u, err
}

func readACLSelector(r *proto.Reader) (s ACLSelector, err error) {
	err = proto.Record(r, s.fields())
	return s, err
}

func (s *ACLSelector) fields() proto.Fields {
	return proto.Fields{
		"commands": proto.Into(&s.Commands, proto.String),
		"keys":     proto.Into(&s.Keys, aclPatterns("~")),
		"channels": proto.Into(&s.Channels, aclPatterns("&")),
	}
}

// aclPatterns reads rules, which Redis 6.2 gives as patterns without their sigil.
func aclPatterns(sigil string) proto.Decoder[string] {
	return func(r *proto.Reader) (string, error) {
		if kind, err := r.Peek(); err != nil || !kind.IsAggregate() {
			return proto.String(r)
		}
		patterns, err := readStrings(r)
		if len(patterns) == 0 {
			return "", err
		}
		return sigil + strings.Join(patterns, " "+sigil), nil
	}
}

// ACLLogEntry is a denial, or several that are alike.
type ACLLogEntry struct {
	Count                int64
	Reason               string // "auth", "command", "key" or "channel"
	Context              string // such as "toplevel", "multi" or "lua"
	Object               string // the command, key or channel
	Username             string
	AgeSeconds           float64
	ClientInfo           *ClientInfo
	EntryID              int64
	TimestampCreated     int64 // Unix milliseconds
	TimestampLastUpdated int64 // Unix milliseconds
}

func readACLLogEntry(r *proto.Reader) (v ACLLogEntry, err error) {
	err = proto.Record(r, proto.Fields{
		"count":                  proto.Into(&v.Count, proto.Int),
		"reason":                 proto.Into(&v.Reason, proto.String),
		"context":                proto.Into(&v.Context, proto.String),
		"object":                 proto.Into(&v.Object, proto.String),
		"username":               proto.Into(&v.Username, proto.String),
		"age-seconds":            proto.Into(&v.AgeSeconds, proto.Float),
		"client-info":            proto.Into(&v.ClientInfo, readClientInfo),
		"entry-id":               proto.Into(&v.EntryID, proto.Int),
		"timestamp-created":      proto.Into(&v.TimestampCreated, proto.Int),
		"timestamp-last-updated": proto.Into(&v.TimestampLastUpdated, proto.Int),
	})
	return v, err
}

// ACLLogCmd is the reply to ACL LOG.
type ACLLogCmd struct{ result[[]*ACLLogEntry] }

func (c *ACLLogCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(proto.PointerTo(readACLLogEntry)))
}
