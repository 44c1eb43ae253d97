package redis

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// JSONCmdable is the commands on JSON documents. They need Redis 8 or the
// RedisJSON module.
//
// A path that starts with "$" may match many values, and gets a result for
// each. Values are JSON text, so a string needs its quotes; only JSONSet and
// its variants marshal Go values.
type JSONCmdable interface {
	JSONArrAppend(ctx context.Context, key, path string, values ...any) *IntSliceCmd
	JSONArrIndex(ctx context.Context, key, path string, value ...any) *IntSliceCmd
	JSONArrIndexWithArgs(ctx context.Context, key, path string, options *JSONArrIndexArgs, value ...any) *IntSliceCmd
	JSONArrInsert(ctx context.Context, key, path string, index int64, values ...any) *IntSliceCmd
	JSONArrLen(ctx context.Context, key, path string) *IntSliceCmd
	JSONArrPop(ctx context.Context, key, path string, index int) *StringSliceCmd
	JSONArrTrim(ctx context.Context, key, path string) *IntSliceCmd
	JSONArrTrimWithArgs(ctx context.Context, key, path string, options *JSONArrTrimArgs) *IntSliceCmd
	JSONClear(ctx context.Context, key, path string) *IntCmd
	JSONDebugMemory(ctx context.Context, key, path string) *IntCmd
	JSONDel(ctx context.Context, key, path string) *IntCmd
	JSONForget(ctx context.Context, key, path string) *IntCmd
	JSONGet(ctx context.Context, key string, paths ...string) *JSONCmd
	JSONGetWithArgs(ctx context.Context, key string, options *JSONGetArgs, paths ...string) *JSONCmd
	JSONMGet(ctx context.Context, path string, keys ...string) *JSONSliceCmd
	JSONMSet(ctx context.Context, triples ...any) *StatusCmd
	JSONMSetArgs(ctx context.Context, docs []JSONSetArgs) *StatusCmd
	JSONMerge(ctx context.Context, key, path, patch string) *StatusCmd
	JSONNumIncrBy(ctx context.Context, key, path string, value float64) *JSONCmd
	JSONObjKeys(ctx context.Context, key, path string) *SliceCmd
	JSONObjLen(ctx context.Context, key, path string) *IntPointerSliceCmd
	JSONSet(ctx context.Context, key, path string, value any) *StatusCmd
	JSONSetMode(ctx context.Context, key, path string, value any, mode string) *StatusCmd
	JSONSetWithArgs(ctx context.Context, key, path string, value any, options *JSONSetArgsOptions) *StatusCmd
	JSONStrAppend(ctx context.Context, key, path, value string) *IntPointerSliceCmd
	JSONStrLen(ctx context.Context, key, path string) *IntPointerSliceCmd
	JSONToggle(ctx context.Context, key, path string) *IntPointerSliceCmd
	JSONType(ctx context.Context, key, path string) *JSONSliceCmd
}

// JSONSet sets the value at path. A string or []byte must be JSON text; any
// other value goes through json.Marshal.
func (c cmdable) JSONSet(ctx context.Context, key, path string, value any) *StatusCmd {
	return c.JSONSetWithArgs(ctx, key, path, value, nil)
}

// JSONSetMode is JSONSet only if the path is new (mode "NX") or exists ("XX").
// It returns Nil if it did not write.
func (c cmdable) JSONSetMode(ctx context.Context, key, path string, value any, mode string) *StatusCmd {
	return c.JSONSetWithArgs(ctx, key, path, value, &JSONSetArgsOptions{Mode: mode})
}

// JSONSetWithArgs is JSONSet with options.
func (c cmdable) JSONSetWithArgs(ctx context.Context, key, path string, value any, options *JSONSetArgsOptions) *StatusCmd {
	o := orZero(options)
	args := []any{"JSON.SET", key, path, jsonText(value)}
	switch mode := strings.ToUpper(strings.TrimSpace(o.Mode)); mode {
	case "":
	case "NX", "XX":
		args = append(args, mode)
	default:
		args = append(args, invalid("the mode of JSON.SET must be NX or XX, not %q", o.Mode))
	}
	return run(ctx, c, NewStatusCmd(ctx, appendIf(args, o.FPHA != "", "FPHA", string(o.FPHA))...))
}

// JSONMSet sets several values at once, each given as key, path and JSON text.
func (c cmdable) JSONMSet(ctx context.Context, triples ...any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, append([]any{"JSON.MSET"}, triples...)...))
}

// JSONMSetArgs sets several values at once.
func (c cmdable) JSONMSetArgs(ctx context.Context, docs []JSONSetArgs) *StatusCmd {
	args := []any{"JSON.MSET"}
	for _, d := range docs {
		args = append(args, d.Key, d.Path, d.Value)
	}
	return run(ctx, c, NewStatusCmd(ctx, args...))
}

// JSONMerge applies an RFC 7396 merge patch at path.
func (c cmdable) JSONMerge(ctx context.Context, key, path, patch string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "JSON.MERGE", key, path, patch))
}

// JSONGet returns the values at paths, or the whole document, or Nil if there is none.
func (c cmdable) JSONGet(ctx context.Context, key string, paths ...string) *JSONCmd {
	return c.JSONGetWithArgs(ctx, key, nil, paths...)
}

// JSONGetWithArgs is JSONGet with a layout.
func (c cmdable) JSONGetWithArgs(ctx context.Context, key string, options *JSONGetArgs, paths ...string) *JSONCmd {
	o := orZero(options)
	args := appendOption([]any{"JSON.GET", key}, "INDENT", o.Indent)
	args = appendOption(args, "NEWLINE", o.Newline)
	args = appendOption(args, "SPACE", o.Space)
	return run(ctx, c, newJSONCmd(appendAll(args, paths)...))
}

// JSONMGet returns the JSON text at path in each of keys, with nil for each that is missing.
func (c cmdable) JSONMGet(ctx context.Context, path string, keys ...string) *JSONSliceCmd {
	return run(ctx, c, NewJSONSliceCmd(ctx, append(withStrings(keys, "JSON.MGET"), path)...))
}

// JSONType returns the types of the values at path. Under RESP3, Redis wraps
// them in one more array.
func (c cmdable) JSONType(ctx context.Context, key, path string) *JSONSliceCmd {
	return run(ctx, c, NewJSONSliceCmd(ctx, "JSON.TYPE", key, path))
}

// JSONDebugMemory returns the bytes that the values at path take together.
func (c cmdable) JSONDebugMemory(ctx context.Context, key, path string) *IntCmd {
	cmd := NewIntCmd(ctx, "JSON.DEBUG", "MEMORY", key, path)
	cmd.decoder = readJSONMemory
	return run(ctx, c, cmd)
}

// JSONDel deletes the values at path, and returns their number.
func (c cmdable) JSONDel(ctx context.Context, key, path string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "JSON.DEL", key, path))
}

// JSONForget is JSONDel by another name.
func (c cmdable) JSONForget(ctx context.Context, key, path string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "JSON.FORGET", key, path))
}

// JSONClear empties the arrays and objects at path, zeroes its numbers, and
// returns how many it changed.
func (c cmdable) JSONClear(ctx context.Context, key, path string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "JSON.CLEAR", key, path))
}

// JSONNumIncrBy adds to the numbers at path, and returns the sums.
func (c cmdable) JSONNumIncrBy(ctx context.Context, key, path string, value float64) *JSONCmd {
	return run(ctx, c, newJSONCmd("JSON.NUMINCRBY", key, path, value))
}

// JSONToggle flips the booleans at path, and returns them as 0 or 1.
func (c cmdable) JSONToggle(ctx context.Context, key, path string) *IntPointerSliceCmd {
	return run(ctx, c, NewIntPointerSliceCmd(ctx, "JSON.TOGGLE", key, path))
}

// JSONStrAppend appends a quoted string to those at path, and returns their lengths.
func (c cmdable) JSONStrAppend(ctx context.Context, key, path, value string) *IntPointerSliceCmd {
	return run(ctx, c, NewIntPointerSliceCmd(ctx, "JSON.STRAPPEND", key, path, value))
}

// JSONStrLen returns the lengths of the strings at path.
func (c cmdable) JSONStrLen(ctx context.Context, key, path string) *IntPointerSliceCmd {
	return run(ctx, c, NewIntPointerSliceCmd(ctx, "JSON.STRLEN", key, path))
}

// JSONObjKeys returns the names in the objects at path.
func (c cmdable) JSONObjKeys(ctx context.Context, key, path string) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, "JSON.OBJKEYS", key, path))
}

// JSONObjLen returns the number of names in the objects at path.
func (c cmdable) JSONObjLen(ctx context.Context, key, path string) *IntPointerSliceCmd {
	return run(ctx, c, NewIntPointerSliceCmd(ctx, "JSON.OBJLEN", key, path))
}

// JSONArrAppend appends values to the arrays at path, and returns their lengths.
func (c cmdable) JSONArrAppend(ctx context.Context, key, path string, values ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, append([]any{"JSON.ARRAPPEND", key, path}, values...)...))
}

// JSONArrInsert inserts values before index in the arrays at path, and returns their lengths.
func (c cmdable) JSONArrInsert(ctx context.Context, key, path string, index int64, values ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, append([]any{"JSON.ARRINSERT", key, path, index}, values...)...))
}

// JSONArrIndex returns where one value first occurs in the arrays at path, or -1.
func (c cmdable) JSONArrIndex(ctx context.Context, key, path string, value ...any) *IntSliceCmd {
	return c.JSONArrIndexWithArgs(ctx, key, path, nil, value...)
}

// JSONArrIndexWithArgs is JSONArrIndex within a range.
func (c cmdable) JSONArrIndexWithArgs(ctx context.Context, key, path string, options *JSONArrIndexArgs, value ...any) *IntSliceCmd {
	args := append([]any{"JSON.ARRINDEX", key, path}, value...)
	if options != nil {
		args = append(args, options.Start)
		if options.Stop != nil {
			args = append(args, *options.Stop)
		}
	}
	return run(ctx, c, NewIntSliceCmd(ctx, args...))
}

// JSONArrLen returns the lengths of the arrays at path, with 0 for other values.
func (c cmdable) JSONArrLen(ctx context.Context, key, path string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, "JSON.ARRLEN", key, path))
}

// JSONArrPop removes and returns the value at index in the arrays at path. -1 is the last.
func (c cmdable) JSONArrPop(ctx context.Context, key, path string, index int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "JSON.ARRPOP", key, path, index))
}

// JSONArrTrim is JSONArrTrimWithArgs with a range that keeps everything.
func (c cmdable) JSONArrTrim(ctx context.Context, key, path string) *IntSliceCmd {
	return c.JSONArrTrimWithArgs(ctx, key, path, nil)
}

// JSONArrTrimWithArgs cuts the arrays at path to a range, and returns their lengths.
func (c cmdable) JSONArrTrimWithArgs(ctx context.Context, key, path string, options *JSONArrTrimArgs) *IntSliceCmd {
	o := orZero(options)
	stop := -1 // the last element
	if o.Stop != nil {
		stop = *o.Stop
	}
	return run(ctx, c, NewIntSliceCmd(ctx, "JSON.ARRTRIM", key, path, o.Start, stop))
}

// jsonText returns the argument for v as JSON. A string or []byte is JSON already.
func jsonText(v any) any {
	switch v := v.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	}
	text, err := json.Marshal(v)
	if err != nil {
		return invalid("%w", err)
	}
	return string(text)
}

// FPHAType is the precision in which the server stores arrays of floats.
type FPHAType string

// The precisions.
const (
	FPHATypeBF16 FPHAType = "BF16"
	FPHATypeFP16 FPHAType = "FP16"
	FPHATypeFP32 FPHAType = "FP32"
	FPHATypeFP64 FPHAType = "FP64"
)

// JSONSetArgsOptions is the options of JSONSetWithArgs.
type JSONSetArgsOptions struct {
	Mode string // as for JSONSetMode
	FPHA FPHAType
}

// JSONSetArgs is one write of JSONMSetArgs.
type JSONSetArgs struct {
	Key   string
	Path  string
	Value any // JSON text
}

// JSONGetArgs says how JSONGetWithArgs lays out its result.
type JSONGetArgs struct {
	Indent  string // once for each level of nesting
	Newline string // at the end of a line
	Space   string // between a name and its value
}

// JSONArrIndexArgs is the range that JSONArrIndexWithArgs searches.
type JSONArrIndexArgs struct {
	Start int
	Stop  *int // not included; nil is the end
}

// JSONArrTrimArgs is the range that JSONArrTrimWithArgs keeps.
type JSONArrTrimArgs struct {
	Start int
	Stop  *int // included; nil is the end
}

// JSONCmd is a command that replies with JSON text.
type JSONCmd struct {
	result[string]
	values []any // what RESP3 gave in place of text, with its integers intact
}

func newJSONCmd(args ...any) *JSONCmd {
	cmd := new(JSONCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *JSONCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (string, error) {
		v, err := proto.Any(r)
		c.values, _ = v.([]any)
		if err != nil {
			return "", err
		}
		if text, ok := v.(string); ok {
			return text, nil
		}
		text, err := json.Marshal(v)
		return string(text), err
	})
}

func (c *JSONCmd) dropValue() { c.SetVal("") }

// SetVal sets the value.
func (c *JSONCmd) SetVal(val string) {
	c.val = val
	c.values = nil
	c.s.Supply()
}

// Expanded returns the value as json.Unmarshal gives it, or nil for a missing
// key. Under RESP3 the integers from JSONNumIncrBy are int64.
func (c *JSONCmd) Expanded() (any, error) {
	if errors.Is(c.s.Err, Nil) {
		return nil, nil
	}
	return parsed(c.val, c.s.Err, func(text string) (v any, err error) {
		if c.values != nil {
			return c.values, nil
		}
		if text != "" {
			err = json.Unmarshal([]byte(text), &v)
		}
		return v, err
	})
}

// JSONSliceCmd is a command that replies with a value for each key or match.
type JSONSliceCmd struct{ result[[]any] }

func (c *JSONSliceCmd) readReply(r *proto.Reader) error { return c.read(r, oneOrMany(proto.Any)) }

// IntPointerSliceCmd is a command that replies with an integer for each match,
// or nil for a value of the wrong type.
type IntPointerSliceCmd struct{ result[[]*int64] }

func (c *IntPointerSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, oneOrMany(proto.PointerTo(readIntOrToggled)))
}

// readIntOrToggled also reads the word with which JSON.TOGGLE answers for a path without "$".
func readIntOrToggled(r *proto.Reader) (int64, error) {
	switch text, err := proto.String(r); {
	case err != nil, text == "false":
		return 0, err
	case text == "true":
		return 1, nil
	default:
		return parseInt64(text)
	}
}

// readJSONMemory adds up the reply to JSON.DEBUG MEMORY, which has a size for each match.
func readJSONMemory(r *proto.Reader) (int64, error) {
	sizes, err := readIntOrInts(r)
	var sum int64
	for _, size := range sizes {
		sum += size
	}
	return sum, err
}
