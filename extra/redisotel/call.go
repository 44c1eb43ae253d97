package redisotel

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/redwing-go/redis"
)

// other stands for a name that is not from a fixed set.
const other = "_OTHER"

const (
	cachedKey   = attribute.Key("redis.cached")
	attemptsKey = attribute.Key("redis.attempts")
)

// A call is a command, a pipeline or a transaction.
type call struct {
	operation string
	cmds      []redis.Cmder // without MULTI and EXEC
}

func commandCall(cmd redis.Cmder) call {
	name := strings.ToUpper(redis.OperationOf(cmd))
	return call{operation: cmp.Or(name, other), cmds: []redis.Cmder{cmd}}
}

func pipelineCall(cmds []redis.Cmder) call {
	c := call{"PIPELINE", cmds}
	last := len(cmds) - 1
	isTransaction := last > 0 && redis.OperationOf(cmds[0]) == "multi" && redis.OperationOf(cmds[last]) == "exec"
	if isTransaction {
		c = call{"MULTI", cmds[1:last]}
	}
	if len(c.cmds) == 0 {
		return c
	}
	name := redis.OperationOf(c.cmds[0])
	differs := func(cmd redis.Cmder) bool { return redis.OperationOf(cmd) != name }
	if name != "" && !slices.ContainsFunc(c.cmds, differs) {
		c.operation += " " + strings.ToUpper(name)
	}
	return c
}

// execution sums up how the call's commands were run.
func (c call) execution() (sum redis.Execution) {
	for i, cmd := range c.cmds {
		e := redis.ExecutionOf(cmd)
		if i == 0 {
			sum = e
		}
		if e.Addr != sum.Addr {
			sum.Addr = ""
		}
		if e.Peer != sum.Peer {
			sum.Peer = ""
		}
		sum.Attempts = max(sum.Attempts, e.Attempts)
		sum.Waited = max(sum.Waited, e.Waited)
		if !e.Cached {
			sum.Cached = false
		}
	}
	return sum
}

// errorType is the function of that name, but for the errors that scripts word themselves.
func (c call) errorType(err error) string {
	kind := errorType(err)
	raisedIt := func(cmd redis.Cmder) bool {
		name := redis.OperationOf(cmd)
		isScript := strings.HasPrefix(name, "eval") || strings.HasPrefix(name, "fcall")
		return isScript && errors.Is(err, cmd.Err())
	}
	if kind == "reply" && slices.ContainsFunc(c.cmds, raisedIt) {
		return other
	}
	return kind
}

// appendOutcome appends what a span and a measurement both say of a finished call.
func (c call) appendOutcome(attrs []attribute.KeyValue, e redis.Execution, err error) []attribute.KeyValue {
	attrs = appendServer(attrs, e.Addr)
	if e.Cached {
		attrs = append(attrs, cachedKey.Bool(true))
	} else {
		attrs = parsePeer(cmp.Or(e.Peer, e.Addr)).appendTo(attrs)
	}
	if !failed(err) {
		return attrs
	}
	if code := replyCode(err); code != "" {
		attrs = append(attrs, semconv.DBResponseStatusCode(code))
	}
	return append(attrs, semconv.ErrorTypeKey.String(c.errorType(err)))
}
