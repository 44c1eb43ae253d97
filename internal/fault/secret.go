package fault

import (
	"errors"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

const redacted = "(redacted)"

// ErrLoginUnanswered stands for the reply to a login that has failed while the server had other
// output for the connection: it then sends none. A PING behind the login shows that.
var ErrLoginUnanswered = errors.New("redis: the server did not accept AUTH")

// echoes begin the error replies that quote their command's arguments.
var echoes = []string{
	"unknown command",
	"Error in ACL SETUSER modifier",
	"Syntax error in HELLO option",
	"Invalid argument '",
	"Unmatched parenthesis in acl selector",
}

// WithoutEcho returns err without the arguments that the server quoted in it,
// for a command that may carry a password.
func WithoutEcho(err error) error {
	if !slices.ContainsFunc(echoes, func(prefix string) bool { return HasPrefix(err, prefix) }) {
		return err
	}
	text := Text(err)
	if before, _, found := strings.Cut(text, ", with args beginning with"); found {
		return proto.RedisError(before)
	}
	if IsUnknownCommand(err) {
		return proto.RedisError("ERR unknown command")
	}
	opening := strings.IndexByte(text, '\'')
	if opening < 0 {
		return err
	}
	closing := strings.LastIndexByte(text, '\'')
	if closing == opening { // the server has cut the quotation short
		closing = len(text) - 1
	}
	return proto.RedisError(text[:opening] + redacted + text[closing+1:])
}

// WithoutPassword removes the password from an error reply.
func WithoutPassword(err error, password string) error {
	text := Text(WithoutEcho(err))
	if text == "" {
		return err
	}
	// These quote nothing, and have words that a poor password might be.
	isStandard := strings.HasPrefix(text, "WRONGPASS invalid username-password pair") ||
		strings.HasPrefix(text, "ERR AUTH <password> called")
	if password != "" && !isStandard {
		code, rest, _ := strings.Cut(text, " ")
		// An error's code stays whole, even if a poor password is a part of it.
		if isCode := code == strings.ToUpper(code); !isCode {
			code = strings.ReplaceAll(code, password, redacted)
		}
		text = strings.TrimSpace(code + " " + strings.ReplaceAll(rest, password, redacted))
	}
	return proto.RedisError(text)
}

// StrayIn names what looks to have got into a credential by accident, such as from the file that
// it was read from, or returns "".
func StrayIn(credential string) string {
	isQuoted := func(quote string) bool {
		return len(credential) > 1 && strings.HasPrefix(credential, quote) && strings.HasSuffix(credential, quote)
	}
	switch {
	case strings.TrimRight(credential, "\r\n") != credential:
		return "ends in a newline"
	case strings.TrimSpace(credential) != credential:
		return "begins or ends with white space"
	case isQuoted(`"`), isQuoted("'"):
		return "is in quotes"
	}
	return ""
}
