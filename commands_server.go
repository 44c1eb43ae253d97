package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/proto"
)

// serverCmdable is the commands on the server as a whole.
type serverCmdable interface {
	adminCmdable
	clientCmdable
	inspectCmdable

	DBSize(ctx context.Context) *IntCmd
	Echo(ctx context.Context, message any) *StringCmd
	FlushAll(ctx context.Context) *StatusCmd
	FlushAllAsync(ctx context.Context) *StatusCmd
	FlushDB(ctx context.Context) *StatusCmd
	FlushDBAsync(ctx context.Context) *StatusCmd
	Ping(ctx context.Context) *StatusCmd
	Time(ctx context.Context) *TimeCmd
}

// adminCmdable is the commands on a server's configuration, files and replication.
type adminCmdable interface {
	BgRewriteAOF(ctx context.Context) *StatusCmd
	BgSave(ctx context.Context) *StatusCmd
	ConfigGet(ctx context.Context, parameter string) *MapStringStringCmd
	ConfigResetStat(ctx context.Context) *StatusCmd
	ConfigRewrite(ctx context.Context) *StatusCmd
	ConfigSet(ctx context.Context, parameter, value string) *StatusCmd
	LastSave(ctx context.Context) *IntCmd
	ModuleLoadex(ctx context.Context, conf *ModuleLoadexConfig) *StringCmd
	ReplicaOf(ctx context.Context, host, port string) *StatusCmd
	Save(ctx context.Context) *StatusCmd
	Shutdown(ctx context.Context) *StatusCmd
	ShutdownNoSave(ctx context.Context) *StatusCmd
	ShutdownSave(ctx context.Context) *StatusCmd
	SlaveOf(ctx context.Context, host, port string) *StatusCmd
}

// inspectCmdable is the commands that tell what a server can do, and how it is doing.
type inspectCmdable interface {
	Command(ctx context.Context) *CommandsInfoCmd
	CommandGetKeys(ctx context.Context, command ...any) *StringSliceCmd
	CommandGetKeysAndFlags(ctx context.Context, command ...any) *KeyFlagsCmd
	CommandList(ctx context.Context, filter *FilterBy) *StringSliceCmd
	DebugObject(ctx context.Context, key string) *StringCmd
	Info(ctx context.Context, sections ...string) *StringCmd
	InfoMap(ctx context.Context, sections ...string) *InfoCmd
	Latency(ctx context.Context) *LatencyCmd
	LatencyReset(ctx context.Context, events ...any) *StatusCmd
	MemoryUsage(ctx context.Context, key string, samples ...int) *IntCmd
	SlowLogGet(ctx context.Context, num int64) *SlowLogCmd
	SlowLogLen(ctx context.Context) *IntCmd
	SlowLogReset(ctx context.Context) *StatusCmd
}

// DBSize returns the number of keys in the database.
func (c cmdable) DBSize(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "dbsize"))
}

// Echo returns message.
func (c cmdable) Echo(ctx context.Context, message any) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "echo", message))
}

// FlushAll deletes the keys of every database.
func (c cmdable) FlushAll(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "flushall"))
}

// FlushAllAsync is FlushAll, with the memory freed in the background.
func (c cmdable) FlushAllAsync(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "flushall", "async"))
}

// FlushDB deletes the keys of the database.
func (c cmdable) FlushDB(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "flushdb"))
}

// FlushDBAsync is FlushDB, with the memory freed in the background.
func (c cmdable) FlushDBAsync(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "flushdb", "async"))
}

// Ping returns "PONG".
func (c cmdable) Ping(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "ping"))
}

// Time returns the server's clock.
func (c cmdable) Time(ctx context.Context) *TimeCmd {
	return run(ctx, c, NewTimeCmd(ctx, "time"))
}

// BgRewriteAOF starts to rewrite the append-only file.
func (c cmdable) BgRewriteAOF(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "bgrewriteaof"))
}

// BgSave starts to write a snapshot.
func (c cmdable) BgSave(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "bgsave"))
}

// ConfigGet returns the settings whose names match a glob.
func (c cmdable) ConfigGet(ctx context.Context, parameter string) *MapStringStringCmd {
	return run(ctx, c, NewMapStringStringCmd(ctx, "config", "get", parameter))
}

// ConfigResetStat zeroes the counters that Info shows.
func (c cmdable) ConfigResetStat(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "config", "resetstat"))
}

// ConfigRewrite writes the current settings to the configuration file.
func (c cmdable) ConfigRewrite(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "config", "rewrite"))
}

// ConfigSet changes a setting.
func (c cmdable) ConfigSet(ctx context.Context, parameter, value string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "config", "set", parameter, value))
}

// LastSave returns the Unix time of the last snapshot.
func (c cmdable) LastSave(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "lastsave"))
}

// ModuleLoadex loads a module. It needs Redis 7.
func (c cmdable) ModuleLoadex(ctx context.Context, conf *ModuleLoadexConfig) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, conf.appendTo([]any{"MODULE", "LOADEX"})...))
}

// ReplicaOf makes the server a replica of another or, with "no" and "one", a master.
func (c cmdable) ReplicaOf(ctx context.Context, host, port string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "replicaof", host, port))
}

// Save writes a snapshot, and holds up every client meanwhile.
func (c cmdable) Save(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "save"))
}

// Shutdown ends the server, which saves if it is configured to. The server's
// hanging up is success, with an empty value.
func (c cmdable) Shutdown(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "shutdown"))
}

// ShutdownNoSave is Shutdown without a snapshot.
func (c cmdable) ShutdownNoSave(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "shutdown", "nosave"))
}

// ShutdownSave is Shutdown with a snapshot.
func (c cmdable) ShutdownSave(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "shutdown", "save"))
}

// SlaveOf is ReplicaOf under the command's older name.
func (c cmdable) SlaveOf(ctx context.Context, host, port string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "slaveof", host, port))
}

// Wait waits until numReplicas have every write that the server has acknowledged to
// this client, or for timeout (0 is for ever), and returns how many have them. To
// cover other connections' writes, it first sets and deletes a marker key.
func (c cmdable) Wait(ctx context.Context, numReplicas int, timeout time.Duration) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "wait", numReplicas, blockMillis(timeout)))
}

// WaitAOF is Wait for the writes to reach append-only files. It returns two
// counts: of this server, and of its replicas. It needs Redis 7.2.
func (c cmdable) WaitAOF(ctx context.Context, numLocal, numReplicas int, timeout time.Duration) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, "waitAOF", numLocal, numReplicas, blockMillis(timeout)))
}

// Command describes the server's commands by name, such as "get" and "acl|cat".
func (c cmdable) Command(ctx context.Context) *CommandsInfoCmd {
	return run(ctx, c, NewCommandsInfoCmd(ctx, "command"))
}

// CommandGetKeys returns the keys among a command's name and arguments.
func (c cmdable) CommandGetKeys(ctx context.Context, command ...any) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, append([]any{"command", "getkeys"}, command...)...))
}

// CommandGetKeysAndFlags is CommandGetKeys with how each key is used. It needs Redis 7.
func (c cmdable) CommandGetKeysAndFlags(ctx context.Context, command ...any) *KeyFlagsCmd {
	return run(ctx, c, NewKeyFlagsCmd(ctx, append([]any{"command", "getkeysandflags"}, command...)...))
}

// CommandList returns the names of the commands that match filter, which may be
// nil. It needs Redis 7.
func (c cmdable) CommandList(ctx context.Context, filter *FilterBy) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, append([]any{"command", "list"}, filter.args()...)...))
}

// DebugObject describes how the value at key is stored.
func (c cmdable) DebugObject(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "debug", "object", key))
}

// Info returns the server's statistics as text. Several sections need Redis 7.
func (c cmdable) Info(ctx context.Context, sections ...string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, withStrings(sections, "info")...))
}

// InfoMap is Info by section, such as "Server", and field.
func (c cmdable) InfoMap(ctx context.Context, sections ...string) *InfoCmd {
	return run(ctx, c, NewInfoCmd(ctx, withStrings(sections, "info")...))
}

// Latency returns the latest spike of each kind of event.
func (c cmdable) Latency(ctx context.Context) *LatencyCmd {
	return run(ctx, c, NewLatencyCmd(ctx, "latency", "latest"))
}

// LatencyReset forgets the spikes of these events, or of all, and returns the
// number of events.
func (c cmdable) LatencyReset(ctx context.Context, events ...any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, append([]any{"latency", "reset"}, events...)...))
}

// MemoryUsage returns the bytes that key takes, or Nil. It takes at most one
// number of elements to sample, where 0 is all.
func (c cmdable) MemoryUsage(ctx context.Context, key string, samples ...int) *IntCmd {
	args := []any{"memory", "usage", key}
	if len(samples) == 1 {
		args = append(args, "SAMPLES", samples[0])
	} else if len(samples) > 1 {
		args = append(args, invalid("MemoryUsage expects a single sample count, not %d", len(samples)))
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// SlowLogGet returns the last num slow commands, newest first. -1 stands for all.
func (c cmdable) SlowLogGet(ctx context.Context, num int64) *SlowLogCmd {
	return run(ctx, c, NewSlowLogCmd(ctx, "slowlog", "get", num))
}

// SlowLogLen returns the number of commands in the slow log.
func (c cmdable) SlowLogLen(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "slowlog", "len"))
}

// SlowLogReset empties the slow log.
func (c cmdable) SlowLogReset(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "slowlog", "reset"))
}

// HotKeysStart starts to track the server's busiest keys. It needs Redis 8.6.
func (c *Client) HotKeysStart(ctx context.Context, args *HotKeysStartArgs) *StatusCmd {
	return run(ctx, *c.cmdable, NewStatusCmd(ctx, args.appendTo([]any{"hotkeys", "start"})...))
}

// HotKeysStop stops tracking, and keeps the findings.
func (c *Client) HotKeysStop(ctx context.Context) *StatusCmd {
	return run(ctx, *c.cmdable, NewStatusCmd(ctx, "hotkeys", "stop"))
}

// HotKeysReset drops the findings, once tracking has stopped.
func (c *Client) HotKeysReset(ctx context.Context) *StatusCmd {
	return run(ctx, *c.cmdable, NewStatusCmd(ctx, "hotkeys", "reset"))
}

// HotKeysGet returns the findings so far, or Nil if there are none.
func (c *Client) HotKeysGet(ctx context.Context) *HotKeysCmd {
	return run(ctx, *c.cmdable, NewHotKeysCmd(ctx, "hotkeys", "get"))
}

// ModuleLoadexConfig is the arguments of ModuleLoadex.
type ModuleLoadexConfig struct {
	Path string         // of the shared library, on the server's machine
	Conf map[string]any // the module's settings
	Args []any          // given to the module as it loads
}

func (m *ModuleLoadexConfig) appendTo(args []any) []any {
	if m == nil {
		return append(args, invalid("ModuleLoadex nil config"))
	}
	args = append(args, m.Path)
	for _, name := range slices.Sorted(maps.Keys(m.Conf)) {
		args = append(args, "CONFIG", name, m.Conf[name])
	}
	args = appendIf(args, len(m.Args) > 0, "ARGS")
	return append(args, m.Args...)
}

// FilterBy is the filter of CommandList. At most one field may be set.
type FilterBy struct {
	Module  string // the name of a module
	ACLCat  string // an ACL category
	Pattern string // a glob
}

func (f *FilterBy) args() []any {
	if f == nil {
		return nil
	}
	if countTrue(f.Module != "", f.ACLCat != "", f.Pattern != "") > 1 {
		return []any{invalid("CommandList: set only one of Module, ACLCat and Pattern")}
	}
	args := appendIf(nil, f.Module != "", "filterby", "module", f.Module)
	args = appendIf(args, f.ACLCat != "", "filterby", "aclcat", f.ACLCat)
	return appendIf(args, f.Pattern != "", "filterby", "pattern", f.Pattern)
}

// ErrHotKeysNoMetrics reports that HotKeysStart was given no metric.
var ErrHotKeysNoMetrics = errors.New("redis: at least one metric must be specified for HOTKEYS START")

// HotKeysMetric is what keys are ranked by.
type HotKeysMetric string

// The metrics of HotKeysStart.
const (
	HotKeysMetricCPU HotKeysMetric = "CPU"
	HotKeysMetricNET HotKeysMetric = "NET"
)

// HotKeysStartArgs is the arguments of HotKeysStart. Only Metrics is required.
type HotKeysStartArgs struct {
	Metrics  []HotKeysMetric
	Count    uint8    // of keys to report
	Duration int64    // in seconds; 0 is until HotKeysStop
	Sample   int64    // look at one command in this many
	Slots    []uint16 // in a cluster, only these
}

func (a *HotKeysStartArgs) appendTo(args []any) []any {
	if a == nil || len(a.Metrics) == 0 {
		return append(args, codec.Invalid{Err: ErrHotKeysNoMetrics})
	}
	args = append(args, "metrics", len(a.Metrics))
	for _, metric := range a.Metrics {
		args = append(args, strings.ToLower(string(metric)))
	}
	args = appendIf(args, a.Count > 0, "count", a.Count)
	args = appendPositive(args, "HotKeysStart: Duration", a.Duration, "duration")
	args = appendPositive(args, "HotKeysStart: Sample", a.Sample, "sample")
	args = appendIf(args, len(a.Slots) > 0, "slots", len(a.Slots))
	return appendAll(args, a.Slots)
}

var secretSetting = regexp.MustCompile(`(?i)pass|auth\b`) // requirepass, masterauth, tls-key-file-pass, ...

// withoutPasswords returns the reply to CONFIG GET as String shows it.
func withoutPasswords(reply any) any {
	settings, ok := reply.(map[string]string)
	if !ok { // from Do, in either protocol's shape
		if secretSetting.MatchString(fmt.Sprint(reply)) {
			return "(redacted)"
		}
		return reply
	}
	settings = maps.Clone(settings)
	for name, value := range settings {
		if value != "" && secretSetting.MatchString(name) {
			settings[name] = "(redacted)"
		}
	}
	return settings
}

// HotKeysCmd is the reply to HOTKEYS GET.
type HotKeysCmd struct{ result[*HotKeysResult] }

func (c *HotKeysCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.Within(proto.PointerTo(readHotKeysResult)))
}

// HotKeysResult is the busiest keys, and totals to compare them with.
type HotKeysResult struct {
	TrackingActive                       bool
	SampleRatio                          uint8 // 255 stands for that or more
	SelectedSlots                        []HotKeysSlotRange
	SampledCommandsSelectedSlots         time.Duration
	AllCommandsSelectedSlots             time.Duration
	AllCommandsAllSlots                  time.Duration
	NetBytesSampledCommandsSelectedSlots int64
	NetBytesAllCommandsSelectedSlots     int64
	NetBytesAllCommandsAllSlots          int64
	CollectionStartTime                  time.Time
	CollectionDuration                   time.Duration
	UsedCPUSys                           time.Duration
	UsedCPUUser                          time.Duration
	TotalNetBytes                        int64
	ByCPUTime                            []HotKeysKeyEntry // in microseconds
	ByNetBytes                           []HotKeysKeyEntry
}

func readHotKeysResult(r *proto.Reader) (v HotKeysResult, err error) {
	err = proto.Record(r, proto.Fields{
		"tracking-active":                           proto.Into(&v.TrackingActive, proto.Bool),
		"sample-ratio":                              proto.Into(&v.SampleRatio, readSampleRatio),
		"selected-slots":                            proto.Into(&v.SelectedSlots, proto.SliceOf(readHotKeysSlotRange)),
		"sampled-commands-selected-slots-us":        proto.Into(&v.SampledCommandsSelectedSlots, readMicros),
		"all-commands-selected-slots-us":            proto.Into(&v.AllCommandsSelectedSlots, readMicros),
		"all-commands-all-slots-us":                 proto.Into(&v.AllCommandsAllSlots, readMicros),
		"net-bytes-sampled-commands-selected-slots": proto.Into(&v.NetBytesSampledCommandsSelectedSlots, proto.Int),
		"net-bytes-all-commands-selected-slots":     proto.Into(&v.NetBytesAllCommandsSelectedSlots, proto.Int),
		"net-bytes-all-commands-all-slots":          proto.Into(&v.NetBytesAllCommandsAllSlots, proto.Int),
		"collection-start-time-unix-ms":             proto.Into(&v.CollectionStartTime, readUnixMilli),
		"collection-duration-ms":                    proto.Into(&v.CollectionDuration, readMillis),
		"total-cpu-time-sys-ms":                     proto.Into(&v.UsedCPUSys, readMillis),
		"total-cpu-time-user-ms":                    proto.Into(&v.UsedCPUUser, readMillis),
		"total-net-bytes":                           proto.Into(&v.TotalNetBytes, proto.Int),
		"by-cpu-time-us":                            proto.Into(&v.ByCPUTime, proto.PairsOf(readHotKey)),
		"by-net-bytes":                              proto.Into(&v.ByNetBytes, proto.PairsOf(readHotKey)),
	})
	return v, err
}

// HotKeysSlotRange is one slot, or the first and the last of a range.
type HotKeysSlotRange []int64

// HotKeysKeyEntry is a key and its share of a metric.
type HotKeysKeyEntry struct {
	Key   string
	Value any // an int64
}

func readHotKey(r *proto.Reader) (e HotKeysKeyEntry, err error) {
	err = proto.Seq(r, proto.Into(&e.Key, proto.String), proto.Into(&e.Value, proto.Element))
	return e, err
}

var (
	readHotKeysSlotRange = proto.Convert(readInts, func(s []int64) HotKeysSlotRange { return s })
	readSampleRatio      = proto.Convert(proto.Uint, func(n uint64) uint8 { return uint8(min(n, math.MaxUint8)) })
)

// CommandsInfoCmd is the reply to COMMAND.
type CommandsInfoCmd struct {
	result[map[string]*CommandInfo]
}

func (c *CommandsInfoCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.Convert(proto.SliceOf(readCommandFamily), commandsByName))
}

// NewCommandsInfoCmdResult returns a CommandsInfoCmd that has this result, for tests.
func NewCommandsInfoCmdResult(val map[string]*CommandInfo, err error) *CommandsInfoCmd {
	return &CommandsInfoCmd{result: resultOf(val, err)}
}

// CommandInfo describes a command. A position counts the name as 0; a negative
// one counts from the end.
type CommandInfo struct {
	Name        string
	Arity       int8 // the number of words; if negative, the least
	Flags       []string
	ACLFlags    []string
	FirstKeyPos int8
	LastKeyPos  int8
	StepCount   int8
	ReadOnly    bool
	Tips        []string
}

// readCommandFamily returns a command's subcommands and the command itself.
func readCommandFamily(r *proto.Reader) (family []*CommandInfo, err error) {
	readSubcommand := func(r *proto.Reader) (*CommandInfo, error) { return readCommandInfo(r, proto.Skip) }
	command, err := readCommandInfo(r, proto.Into(&family, proto.SliceOf(readSubcommand)))
	return append(family, command), err
}

func readCommandInfo(r *proto.Reader, subcommands proto.Field) (*CommandInfo, error) {
	c := new(CommandInfo)
	err := proto.Tuple(r, 6, proto.Into(&c.Name, proto.String), proto.Into(&c.Arity, readInt8),
		proto.Into(&c.Flags, readStrings), proto.Into(&c.FirstKeyPos, readInt8),
		proto.Into(&c.LastKeyPos, readInt8), proto.Into(&c.StepCount, readInt8),
		proto.Into(&c.ACLFlags, readStrings), proto.Into(&c.Tips, readStrings), proto.Skip, subcommands)
	c.ReadOnly = slices.Contains(c.Flags, "readonly")
	return c, err
}

func readInt8(r *proto.Reader) (int8, error) {
	n, err := proto.Int(r)
	if n < math.MinInt8 || n > math.MaxInt8 {
		return 0, fmt.Errorf("redis: %d does not fit in an int8", n)
	}
	return int8(n), err
}

func commandsByName(families [][]*CommandInfo) map[string]*CommandInfo {
	byName := make(map[string]*CommandInfo, len(families))
	for _, info := range slices.Concat(families...) {
		if info != nil {
			byName[info.Name] = info
		}
	}
	return byName
}

// KeyFlagsCmd is the reply to COMMAND GETKEYSANDFLAGS.
type KeyFlagsCmd struct{ result[[]KeyFlags] }

func (c *KeyFlagsCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(readKeyFlags))
}

// KeyFlags is a key and how a command uses it, such as "RO" and "access".
type KeyFlags struct {
	Key   string
	Flags []string
}

func readKeyFlags(r *proto.Reader) (k KeyFlags, err error) {
	err = proto.Seq(r, proto.Into(&k.Key, proto.String), proto.Into(&k.Flags, readStrings))
	return k, err
}

// InfoCmd is the reply to INFO, by section and field.
type InfoCmd struct {
	result[map[string]map[string]string]
}

func (c *InfoCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.Convert(proto.String, proto.ParseInfo))
}

// Item returns one field, such as Item("Server", "redis_version"), or "".
func (c *InfoCmd) Item(section, key string) string { return c.val[section][key] }

// LatencyCmd is the reply to LATENCY LATEST.
type LatencyCmd struct{ result[[]Latency] }

func (c *LatencyCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readLatency))
}

// Latency is the spikes of one kind of event.
type Latency struct {
	Name   string
	Time   time.Time // of the latest
	Latest time.Duration
	Max    time.Duration
}

func readLatency(r *proto.Reader) (l Latency, err error) {
	err = proto.Tuple(r, 4, proto.Into(&l.Name, proto.String), proto.Into(&l.Time, readUnixSeconds),
		proto.Into(&l.Latest, readMillis), proto.Into(&l.Max, readMillis))
	return l, err
}

// SlowLogCmd is the reply to SLOWLOG GET.
type SlowLogCmd struct{ result[[]SlowLog] }

func (c *SlowLogCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readSlowLog))
}

// SlowLog is a command that was slow.
type SlowLog struct {
	ID          int64
	Time        time.Time
	Duration    time.Duration
	Args        []string // the server cuts long ones, and long lists, short
	ClientAddr  string
	ClientName  string
	CommandArgc int64 // the length of Args before that, if the server tells
}

func readSlowLog(r *proto.Reader) (s SlowLog, err error) {
	err = proto.Tuple(r, 4, proto.Into(&s.ID, proto.Int), proto.Into(&s.Time, readUnixSeconds),
		proto.Into(&s.Duration, readMicros), proto.Into(&s.Args, readStrings),
		proto.Into(&s.ClientAddr, proto.String), proto.Into(&s.ClientName, proto.String),
		func(r *proto.Reader) (err error) {
			// Redis Enterprise has a note on complexity in this place.
			if peekKind(r) == proto.KindInt {
				s.CommandArgc, err = proto.Int(r)
			}
			return err
		})
	return s, err
}
