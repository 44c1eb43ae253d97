package redisotel

import (
	"encoding"
	"reflect"
	"strconv"
	"strings"

	"github.com/redwing-go/redis"
)

const (
	maxTextBytes      = 256
	maxStatementBytes = 4 << 10
)

// mayHoldPassword is true of an unknown command too: it may be a mistyped AUTH.
func mayHoldPassword(cmd redis.Cmder) bool {
	return redis.HasSecrets(cmd) || redis.OperationOf(cmd) == ""
}

// statement returns cmds as redis-cli takes them, one a line.
func statement(cmds []redis.Cmder) string {
	var b []byte
	for _, cmd := range cmds {
		if len(b) > maxStatementBytes {
			return string(b) + "..."
		}
		var words []any
		if mayHoldPassword(cmd) {
			b = append(b, commandCall(cmd).operation+" ? "...)
		} else {
			words = cmd.Args()
		}
		for _, word := range words {
			if len(b) > maxStatementBytes {
				return string(b) + "..."
			}
			b = appendWord(b, argText(word))
			b = append(b, ' ')
		}
		b[len(b)-1] = '\n' // in place of the last space
	}
	return strings.TrimSuffix(string(b), "\n")
}

func appendWord(b []byte, word string) []byte {
	if len(word) > maxTextBytes {
		word = word[:maxTextBytes] + "..."
	}
	if word == "" || strings.ContainsFunc(word, needsQuotes) {
		return strconv.AppendQuote(b, word)
	}
	return append(b, word...)
}

func needsQuotes(r rune) bool {
	isVisibleASCII := r > ' ' && r <= '~'
	return !isVisibleASCII || r == '"' || r == '\''
}

// argText returns the start of a plain argument. It gives "?" for one that encodes
// itself: its fields may hold what it would not send.
func argText(arg any) string {
	switch arg.(type) {
	case nil:
		return ""
	case encoding.BinaryMarshaler, encoding.TextMarshaler:
		return "?"
	}
	switch v := reflect.ValueOf(arg); {
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return string(v.Bytes()[:min(v.Len(), maxTextBytes+1)])
	case v.Kind() == reflect.Bool && v.Bool():
		return "1"
	case v.Kind() == reflect.Bool:
		return "0"
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return "?"
}

// procedure returns the digest or the name of the stored script that cmd runs, or "".
func procedure(cmd redis.Cmder) string {
	switch redis.OperationOf(cmd) {
	case "evalsha", "evalsha_ro", "fcall", "fcall_ro":
		if args := cmd.Args(); len(args) > 1 {
			return cut(argText(args[1]))
		}
	}
	return ""
}

// cut makes text short, and valid UTF-8, without which OTLP refuses the whole batch.
func cut(text string) string {
	if len(text) > maxTextBytes {
		text = text[:maxTextBytes] + "..."
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
