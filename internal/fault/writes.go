package fault

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrKeyReused is the error of a write whose idempotency key has been used for another.
var ErrKeyReused = errors.New("redis: the idempotency key has been used for another write to this key")

// ErrNotReplicated matches the error of a write that its master has applied, and that too few
// replicas have confirmed.
var ErrNotReplicated = errors.New("redis: the master applied the write, but too few replicas confirmed it")

// IsNotReplicated reports whether err matches ErrNotReplicated.
func IsNotReplicated(err error) bool { return errors.Is(err, ErrNotReplicated) }

// HasValue reports whether a command with this error has run, and has its value.
func HasValue(err error) bool { return err == nil || IsNotReplicated(err) }

// NotReplicated returns the error of a write whose wait for replicas has ended with cause. It
// wraps only the end of the caller's context: any other cause would say that nothing was written.
func NotReplicated(cause error) error {
	if errors.Is(cause, context.Canceled) || IsCallersDeadline(cause) {
		return fmt.Errorf("%w: %w", ErrNotReplicated, cause)
	}
	return fmt.Errorf("%w: %s", ErrNotReplicated, cause.Error())
}

// IsNotMaster reports whether a WAIT has failed because its server is a replica by now.
func IsNotMaster(err error) bool {
	return IsDemoted(err) || HasPrefix(err, "WAIT cannot be used with replica")
}

// IsBadSource reports whether the server could not compile a script.
func IsBadSource(err error) bool { return HasPrefix(err, "Error compiling script") }

// ScriptCrashed reports whether a script has stopped midway, rather than returned an error.
func ScriptCrashed(err error) bool {
	return HasPrefix(err, "Error running script") || strings.Contains(Text(err), " on @user_script:")
}

// scriptPlace is what Redis 6.2 puts in front of the errors that it makes within a script.
var scriptPlace = regexp.MustCompile(`^(ERR )?@user_script: \d+: -?`)

// IsFromOldScript reports whether Redis 6.2 has refused a script's call.
func IsFromOldScript(err error) bool { return err != nil && scriptPlace.MatchString(Text(err)) }

// OutsideScript returns the text with which a server has refused a script's call of args, as it
// would have refused the same command from a client. name is the command's, as servers write it.
func OutsideScript(text, name string, args []string) string {
	isOld := scriptPlace.MatchString(text)
	if isOld {
		text = strings.TrimSpace(scriptPlace.ReplaceAllString(text, ""))
	}
	_, denial, isDenied := strings.Cut(text, "ACL failure in script: ")
	switch {
	case isDenied:
		return "NOPERM " + denial
	case strings.Contains(text, "The user executing the script can't run this command"):
		return fmt.Sprintf("NOPERM this user has no permissions to run the '%s' command or its subcommand", name)
	case strings.Contains(text, "The user executing the script can't"):
		return "NOPERM this user has no permissions to access one of the keys or channels used as arguments"
	case strings.Contains(text, "Wrong number of args calling"):
		return WrongLength(name)
	case strings.Contains(text, "command called from "):
		return unknownCommand(args, isOld)
	}
	return text
}

// WrongLength returns a server's text for a call with too many or too few arguments.
func WrongLength(name string) string {
	return fmt.Sprintf("ERR wrong number of arguments for '%s' command", name)
}

func unknownCommand(args []string, isOld bool) string {
	const mostQuoted = 128
	head := "ERR unknown command '%s', with args beginning with: "
	each := "'%.*s' "
	if isOld {
		head = "ERR unknown command `%s`, with args beginning with: "
		each = "`%.*s`, "
	}
	var quoted string
	for _, arg := range args[1:] {
		if len(quoted) < mostQuoted {
			quoted += fmt.Sprintf(each, mostQuoted-len(quoted), arg)
		}
	}
	return fmt.Sprintf(head, args[0]) + quoted
}
