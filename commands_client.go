package redis

import (
	"context"
	"errors"
	"time"
)

// clientCmdable is the commands on the server's connections.
type clientCmdable interface {
	ClientGetName(ctx context.Context) *StringCmd
	ClientID(ctx context.Context) *IntCmd
	ClientInfo(ctx context.Context) *ClientInfoCmd
	ClientKill(ctx context.Context, ipPort string) *StatusCmd
	ClientKillByFilter(ctx context.Context, filters ...string) *IntCmd
	ClientList(ctx context.Context) *StringCmd
	ClientPause(ctx context.Context, dur time.Duration) *BoolCmd
	ClientTracking(ctx context.Context, on bool, opt *ClientTrackingOptions) *StatusCmd
	ClientTrackingOff(ctx context.Context) *StatusCmd
	ClientTrackingOn(ctx context.Context, opt *ClientTrackingOptions) *StatusCmd
	ClientUnblock(ctx context.Context, id int64) *IntCmd
	ClientUnblockWithError(ctx context.Context, id int64) *IntCmd
	ClientUnpause(ctx context.Context) *BoolCmd
	Quit(ctx context.Context) *StatusCmd
}

// ClientTrackingOptions is the options of ClientTrackingOn.
type ClientTrackingOptions struct {
	Redirect int64    // the ID of another connection to report to
	Bcast    bool     // report on keys whether or not they were read
	Prefixes []string // with Bcast, only on keys that start with one of these
	OptIn    bool     // only on the read that follows CLIENT CACHING YES
	OptOut   bool     // not on the read that follows CLIENT CACHING NO
	NoLoop   bool     // not on the connection's own writes
}

func (o *ClientTrackingOptions) appendTo(args []any) []any {
	switch {
	case o == nil:
		return args
	case o.OptIn && o.OptOut:
		return append(args, invalid("CLIENT TRACKING OPTIN and OPTOUT are mutually exclusive"))
	case o.Bcast && (o.OptIn || o.OptOut):
		return append(args, invalid("CLIENT TRACKING BCAST cannot be combined with OPTIN or OPTOUT"))
	case !o.Bcast && len(o.Prefixes) > 0:
		return append(args, invalid("CLIENT TRACKING PREFIX requires BCAST"))
	}
	args = appendIf(args, o.Redirect != 0, "redirect", o.Redirect)
	args = appendIf(args, o.Bcast, "bcast")
	for _, prefix := range o.Prefixes {
		args = append(args, "prefix", prefix)
	}
	args = appendIf(args, o.OptIn, "optin")
	args = appendIf(args, o.OptOut, "optout")
	return appendIf(args, o.NoLoop, "noloop")
}

// ClientGetName returns the connection's name, or Nil.
func (c cmdable) ClientGetName(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "client", "getname"))
}

// ClientID returns the connection's ID. In a pool, that is any one of them.
func (c cmdable) ClientID(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "client", "id"))
}

// ClientInfo describes the connection. In a pool, that is any one of them.
func (c cmdable) ClientInfo(ctx context.Context) *ClientInfoCmd {
	return run(ctx, c, NewClientInfoCmd(ctx, "client", "info"))
}

// ClientKill closes the connection that comes from the address ipPort.
func (c cmdable) ClientKill(ctx context.Context, ipPort string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "client", "kill", ipPort))
}

// ClientKillByFilter closes the connections that match filters, such as "user",
// "ann", and returns their number.
func (c cmdable) ClientKillByFilter(ctx context.Context, filters ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(filters, "client", "kill")...))
}

// ClientList returns a line for each connection.
func (c cmdable) ClientList(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "client", "list"))
}

// ClientPause holds up every client's commands for dur.
func (c cmdable) ClientPause(ctx context.Context, dur time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "client", "pause", millis(timeLeft(dur))))
}

// ClientTracking is ClientTrackingOn or, ignoring opt, ClientTrackingOff.
func (c cmdable) ClientTracking(ctx context.Context, on bool, opt *ClientTrackingOptions) *StatusCmd {
	if on {
		return c.ClientTrackingOn(ctx, opt)
	}
	return c.ClientTrackingOff(ctx)
}

// ClientTrackingOff undoes ClientTrackingOn.
func (c cmdable) ClientTrackingOff(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "client", "tracking", "off"))
}

// ClientTrackingOn has the server report changes to the keys that the connection
// reads. It needs a Conn or a pipeline. opt may be nil.
func (c cmdable) ClientTrackingOn(ctx context.Context, opt *ClientTrackingOptions) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, opt.appendTo([]any{"client", "tracking", "on"})...))
}

// ClientUnblock makes a connection's blocking command time out, and returns 1 if
// there was one.
func (c cmdable) ClientUnblock(ctx context.Context, id int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "client", "unblock", id))
}

// ClientUnblockWithError is ClientUnblock, but the command fails with UNBLOCKED.
func (c cmdable) ClientUnblockWithError(ctx context.Context, id int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "client", "unblock", id, "error"))
}

// ClientUnpause ends a pause of writes early.
func (c cmdable) ClientUnpause(ctx context.Context) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "client", "unpause"))
}

// Quit has the server close the connection. It needs a Conn or a pipeline; to
// end a client, use Close.
func (c cmdable) Quit(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "quit"))
}

// LibraryInfo is what ClientSetInfo sets: exactly one of its fields.
type LibraryInfo struct {
	LibName *string
	LibVer  *string
}

// WithLibraryName returns the LibraryInfo that adds libName to this library's name.
func WithLibraryName(libName string) LibraryInfo { return LibraryInfo{LibName: &libName} }

// WithLibraryVersion returns the LibraryInfo that sets the version.
func WithLibraryVersion(libVer string) LibraryInfo { return LibraryInfo{LibVer: &libVer} }

// Validate returns an error unless exactly one field is set.
func (info LibraryInfo) Validate() error {
	switch {
	case info.LibName == nil && info.LibVer == nil:
		return errors.New("at least one of LibName and LibVer should be set")
	case info.LibName != nil && info.LibVer != nil:
		return errors.New("both LibName and LibVer cannot be set at the same time")
	}
	return nil
}

// ClientSetInfo sets the library that CLIENT LIST shows for the connection. It
// needs Redis 7.2.
func (c statefulCmdable) ClientSetInfo(ctx context.Context, info LibraryInfo) *StatusCmd {
	args := []any{"client", "setinfo"}
	switch err := info.Validate(); {
	case err != nil:
		args = append(args, invalid("ClientSetInfo: %w", err))
	case info.LibName != nil:
		args = append(args, "LIB-NAME", libraryName(*info.LibName))
	default:
		args = append(args, "LIB-VER", *info.LibVer)
	}
	return run(ctx, c, NewStatusCmd(ctx, args...))
}
