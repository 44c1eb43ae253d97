package redisotel

import (
	"cmp"
	"errors"
	"net"
	"strings"

	"github.com/redwing-go/redis"
)

func failed(err error) bool { return err != nil && !errors.Is(err, redis.Nil) }

// replyText returns the text of the server's error reply in err, or "" if there is none.
func replyText(err error) string {
	var reply redis.Error
	if errors.As(err, &reply) {
		return reply.Error()
	}
	return ""
}

// bareReply is a redis.Error that wraps nothing.
type bareReply string

func (r bareReply) Error() string { return string(r) }
func (bareReply) RedisError()     {}

// replyCode returns the first word of an error reply, if that is one of the servers' codes.
func replyCode(err error) string {
	word, _, _ := strings.Cut(replyText(err), " ")
	code := redis.ErrorKindOf(bareReply(word)) // err itself may be of a graver kind, such as a write in doubt
	isCode := code == word && code == strings.ToUpper(code)
	if !isCode {
		return ""
	}
	return code
}

// errorType returns one of a fixed set of names.
func errorType(err error) string { return cmp.Or(redis.ErrorKindOf(err), other) }

// describe returns as much of err's text as cannot hold a secret, or else its kind. The
// text of a hook, a Dialer or a credentials provider could hold anything.
func describe(err error, kind string, withReply bool) string {
	text := replyText(err)
	// This reply quotes its command, which may be a login in OnConnect and not the call's own.
	quotesCommand := strings.Contains(text, "unknown command")
	if withReply && text != "" && !quotesCommand {
		return cut(text)
	}
	var opErr *net.OpError
	if errors.As(err, &opErr) {
		return cut(opErr.Error())
	}
	return kind
}
