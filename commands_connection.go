package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/proto"
)

// clientCmdable is the commands on the server's connections.
type clientCmdable interface {
	ClientGetName(ctx context.Context) *StringCmd
	ClientID(ctx context.Context) *IntCmd
	ClientInfo(ctx context.Context) *ClientInfoCmd
	ClientKill(ctx context.Context, ipPort string) *StatusCmd
	ClientKillByFilter(ctx context.Context, filters ...string) *IntCmd
	ClientList(ctx context.Context) *StringCmd
	ClientMaintNotifications(ctx context.Context, enabled bool, endpointType string) *StatusCmd
	ClientPause(ctx context.Context, dur time.Duration) *BoolCmd
	ClientTracking(ctx context.Context, on bool, opt *ClientTrackingOptions) *StatusCmd
	ClientTrackingOff(ctx context.Context) *StatusCmd
	ClientTrackingOn(ctx context.Context, opt *ClientTrackingOptions) *StatusCmd
	ClientUnblock(ctx context.Context, id int64) *IntCmd
	ClientUnblockWithError(ctx context.Context, id int64) *IntCmd
	ClientUnpause(ctx context.Context) *BoolCmd
	Quit(ctx context.Context) *StatusCmd
}

// StatefulCmdable is Cmdable with the commands that change a connection. Conn,
// Tx and pipelines have them.
type StatefulCmdable interface {
	Cmdable
	Auth(ctx context.Context, password string) *StatusCmd
	AuthACL(ctx context.Context, username, password string) *StatusCmd
	ClientSetInfo(ctx context.Context, info LibraryInfo) *StatusCmd
	ClientSetName(ctx context.Context, name string) *BoolCmd
	Hello(ctx context.Context, ver int, username, password, clientName string) *MapStringInterfaceCmd
	Select(ctx context.Context, index int) *StatusCmd
	SwapDB(ctx context.Context, index1, index2 int) *StatusCmd
}

// statefulCmdable is cmdable for those commands.
type statefulCmdable func(ctx context.Context, cmd Cmder) error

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

// ClientMaintNotifications turns the notices of maintenance on or off for one connection, on
// a server that sends them. endpointType is the kind of address that they are to name, such
// as "internal-ip"; empty is "none". For a whole client, set MaintNotificationsConfig.
func (c cmdable) ClientMaintNotifications(ctx context.Context, enabled bool, endpointType string) *StatusCmd {
	if !enabled {
		return run(ctx, c, NewStatusCmd(ctx, "client", "maint_notifications", "off"))
	}
	endpointType = cmp.Or(strings.TrimSpace(endpointType), "none")
	return run(ctx, c, NewStatusCmd(ctx, "client", "maint_notifications", "on", "moving-endpoint-type", endpointType))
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

// Auth authenticates the connection as the default user.
func (c statefulCmdable) Auth(ctx context.Context, password string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "auth", password))
}

// AuthACL authenticates the connection as an ACL user.
func (c statefulCmdable) AuthACL(ctx context.Context, username, password string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "auth", username, password))
}

// ClientSetName names the connection, for CLIENT LIST.
func (c statefulCmdable) ClientSetName(ctx context.Context, name string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "client", "setname", name))
}

// Hello switches the connection to protocol ver and describes the server. It
// also authenticates and names the connection, unless those arguments are empty.
func (c statefulCmdable) Hello(ctx context.Context, ver int, username, password, clientName string) *MapStringInterfaceCmd {
	if username == "" {
		username = "default"
	}
	args := appendIf([]any{"hello", ver}, password != "", "auth", username, password)
	return run(ctx, c, NewMapStringInterfaceCmd(ctx, appendOption(args, "setname", clientName)...))
}

// Select switches the connection to another database.
func (c statefulCmdable) Select(ctx context.Context, index int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "select", index))
}

// SwapDB swaps the contents of two databases, for every client.
func (c statefulCmdable) SwapDB(ctx context.Context, index1, index2 int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "swapdb", index1, index2))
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
	args = appendOption(args, "redirect", o.Redirect)
	args = appendIf(args, o.Bcast, "bcast")
	for _, prefix := range o.Prefixes {
		args = append(args, "prefix", prefix)
	}
	args = appendIf(args, o.OptIn, "optin")
	args = appendIf(args, o.OptOut, "optout")
	return appendIf(args, o.NoLoop, "noloop")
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

// ClientInfoCmd is the reply to CLIENT INFO.
type ClientInfoCmd struct{ result[*ClientInfo] }

func (c *ClientInfoCmd) readReply(r *proto.Reader) error {
	return c.read(r, readClientInfo)
}

// ClientInfo is what a server knows of a connection. Sizes are in bytes. A field
// that the server does not report is zero.
type ClientInfo struct {
	ID                 int64
	Addr               string // the client's end
	LAddr              string // the server's end
	FD                 int64
	Name               string
	Age                time.Duration
	Idle               time.Duration
	Flags              ClientFlags
	DB                 int
	Sub                int // channels subscribed to
	PSub               int // patterns subscribed to
	SSub               int // shard channels subscribed to
	Multi              int // commands queued in MULTI, or -1
	Watch              int // keys watched
	QueryBuf           int
	QueryBufFree       int
	ArgvMem            int
	MultiMem           int
	BufferSize         int
	BufferPeak         int
	OutputBufferLength int
	OutputListLength   int
	OutputMemory       int
	TotalMemory        int
	TotalNetIn         int
	TotalNetOut        int
	TotalCmds          int
	IoThread           int
	Events             string
	LastCmd            string
	User               string
	Redir              int64 // the ID that tracking reports to, or -1
	Resp               int   // the protocol's version
	LibName            string
	LibVer             string
	ReadEvents         uint64
	AvgPipelineLenSum  uint64
	AvgPipelineLenCnt  uint64
}

func (c *ClientInfo) fields() map[string]any {
	return map[string]any{
		"id":                   &c.ID,
		"addr":                 &c.Addr,
		"laddr":                &c.LAddr,
		"fd":                   &c.FD,
		"name":                 &c.Name,
		"age":                  &c.Age,
		"idle":                 &c.Idle,
		"flags":                &c.Flags,
		"db":                   &c.DB,
		"sub":                  &c.Sub,
		"psub":                 &c.PSub,
		"ssub":                 &c.SSub,
		"multi":                &c.Multi,
		"watch":                &c.Watch,
		"qbuf":                 &c.QueryBuf,
		"qbuf-free":            &c.QueryBufFree,
		"argv-mem":             &c.ArgvMem,
		"multi-mem":            &c.MultiMem,
		"rbs":                  &c.BufferSize,
		"rbp":                  &c.BufferPeak,
		"obl":                  &c.OutputBufferLength,
		"oll":                  &c.OutputListLength,
		"omem":                 &c.OutputMemory,
		"tot-mem":              &c.TotalMemory,
		"tot-net-in":           &c.TotalNetIn,
		"tot-net-out":          &c.TotalNetOut,
		"tot-cmds":             &c.TotalCmds,
		"io-thread":            &c.IoThread,
		"events":               &c.Events,
		"cmd":                  &c.LastCmd,
		"user":                 &c.User,
		"redir":                &c.Redir,
		"resp":                 &c.Resp,
		"lib-name":             &c.LibName,
		"lib-ver":              &c.LibVer,
		"read-events":          &c.ReadEvents,
		"avg-pipeline-len-sum": &c.AvgPipelineLenSum,
		"avg-pipeline-len-cnt": &c.AvgPipelineLenCnt,
	}
}

func readClientInfo(r *proto.Reader) (*ClientInfo, error) {
	line, err := proto.String(r)
	if err != nil {
		return nil, err
	}
	info := new(ClientInfo)
	fields := info.fields()
	for word := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(word, "=")
		switch dst := fields[name].(type) {
		case nil:
		case *ClientFlags:
			for _, letter := range value {
				*dst |= clientFlagLetters[letter]
			}
		case *time.Duration:
			err = codec.Scan(value, dst)
			*dst *= time.Second
		default:
			err = codec.Scan(value, dst)
		}
		if err != nil {
			return nil, fmt.Errorf("redis: client info field %s: %w", name, err)
		}
	}
	return info, nil
}

// ClientFlags is a set of a connection's states.
type ClientFlags uint64

// The states of a connection, named and numbered as within the server. It reports
// only those that CLIENT LIST has a letter for.
const (
	ClientSlave ClientFlags = 1 << iota
	ClientMaster
	ClientMonitor
	ClientMulti
	ClientBlocked
	ClientDirtyCAS
	ClientCloseAfterReply
	ClientUnBlocked
	ClientScript
	ClientAsking
	ClientCloseASAP
	ClientUnixSocket
	ClientDirtyExec
	ClientMasterForceReply
	ClientForceAOF
	ClientForceRepl
	ClientPrePSync
	ClientReadOnly
	ClientPubSub
	ClientPreventAOFProp
	ClientPreventReplProp
	ClientPendingWrite
	ClientReplyOff
	ClientReplySkipNext
	ClientReplySkip
	ClientLuaDebug
	ClientLuaDebugSync
	ClientModule
	ClientProtected
	ClientExecutingCommand
	ClientPendingCommand
	ClientTracking
	ClientTrackingBrokenRedir
	ClientTrackingBCAST
	ClientTrackingOptIn
	ClientTrackingOptOut
	ClientTrackingCaching
	ClientTrackingNoLoop
	ClientInTimeoutTable
	ClientProtocolError
	ClientCloseAfterCommand
	ClientDenyBlocking
	ClientReplRDBOnly
	ClientNoEvict
	ClientAllowOOM
	ClientNoTouch
	ClientPushing

	ClientPreventProp = ClientPreventAOFProp | ClientPreventReplProp
)

var clientFlagLetters = map[rune]ClientFlags{
	'A': ClientCloseASAP, 'B': ClientTrackingBCAST, 'M': ClientMaster, 'O': ClientSlave | ClientMonitor,
	'P': ClientPubSub, 'R': ClientTrackingBrokenRedir, 'S': ClientSlave, 'T': ClientNoTouch, 'U': ClientUnixSocket,
	'b': ClientBlocked, 'c': ClientCloseAfterCommand, 'd': ClientDirtyCAS, 'e': ClientNoEvict,
	'r': ClientReadOnly, 't': ClientTracking, 'u': ClientUnBlocked, 'x': ClientMulti,
}
