package redis

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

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
	return append(appendIf(args, len(m.Args) > 0, "ARGS"), m.Args...)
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

var (
	configGetFacts = cmdinfo.Named("config get")
	secretSetting  = regexp.MustCompile(`(?i)pass|auth\b`) // requirepass, masterauth, tls-key-file-pass, ...
)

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
