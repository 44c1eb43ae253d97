package fault

import (
	"slices"
	"strings"
)

// refusals are the errors with which a server turns a command away for now,
// without running it, and how its own wording goes on.
var refusals = map[string][]string{
	"LOADING":     {"Redis is loading", "Valkey is loading"},
	"READONLY":    {"You can't write"},
	"TRYAGAIN":    {"Multiple keys request", "Slot is being trimmed"},
	"CLUSTERDOWN": {"The cluster is down", "Hash slot not served"},
	"MASTERDOWN":  {"Link with "},
	"NOREPLICAS":  {"Not enough good"},
}

// IsRefusal reports whether the server turned a command away for now, without running it.
// It is not for a script, which can write and then return any error.
func IsRefusal(err error) bool { return isRefusal(Text(err)) }

func isRefusal(text string) bool {
	code, _, _ := strings.Cut(text, " ")
	return refusals[code] != nil || strings.HasPrefix(text, "ERR max number of clients") || saysDemoted(text)
}

// saysDemoted reports whether a server has turned a command away because it has become a replica:
// a blocked one, or any on a connection that takes Valkey's redirects.
func saysDemoted(text string) bool {
	_, isRedirect := primaryIn(text)
	return isRedirect || strings.HasPrefix(text, "UNBLOCKED force unblock from blocking operation")
}

// IsDemoted reports whether err is such a refusal.
func IsDemoted(err error) bool { return saysDemoted(Text(err)) }

// IsStalledByScript reports whether the server has turned a command away because a script is
// running. Unlike IsBusy, it does not take a script's own error for that.
func IsStalledByScript(err error) bool {
	return HasPrefix(err, "BUSY Redis is busy") || HasPrefix(err, "BUSY Valkey is busy")
}

// IsExecRefusal reports whether a transaction was discarded because EXEC itself was refused.
func IsExecRefusal(err error) bool {
	_, why, _ := strings.Cut(Text(err), "because of: ")
	return isRefusal(why)
}

// IsScriptRefusal reports whether the server turned a script away before it began.
func IsScriptRefusal(err error) bool {
	text := Text(err)
	fromWithin := strings.Contains(text, " script: ")
	return (hasServersWording(text) || saysDemoted(text)) && !fromWithin
}

// StoppedAtFirstWrite reports whether a script's error is a refusal that the server
// may give midway, when the script first tries to write.
func StoppedAtFirstWrite(err error) bool {
	text := Text(err)
	code, _, _ := strings.Cut(text, " ")
	return (code == "READONLY" || code == "NOREPLICAS") && hasServersWording(text)
}

// ScriptMetReplica is IsReadOnly for a script, whose own errors may begin with any word.
func ScriptMetReplica(err error) bool { return strings.Contains(Text(err), "READONLY You can't write") }

// ScriptMetForeignKey reports whether a script has tried a key that its node does not serve. It
// may have written to others before.
func ScriptMetForeignKey(err error) bool {
	return strings.Contains(Text(err), "ttempted to access a non local key")
}

// hasServersWording reports whether a refusal is worded as the server does it.
func hasServersWording(text string) bool {
	code, rest, _ := strings.Cut(text, " ")
	return slices.ContainsFunc(refusals[code], func(wording string) bool { return strings.HasPrefix(rest, wording) })
}
