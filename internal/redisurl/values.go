package redisurl

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	errNotWhole = errors.New("it must be a whole number")
	errNegative = errors.New("it must not be negative")
	errNoUnit   = errors.New("it is milliseconds to some clients and seconds to others: give it a unit, as in 5s or 500ms")
)

// none turns a limit or a count off in the options, where 0 stands for the default.
const none = -1

var (
	// unsignedKeys refuse a negative number.
	unsignedKeys = []string{"db", "poolsize", "readbuffersize", "writebuffersize"}
	// countKeys take 0 for none.
	countKeys = []string{"maxretries", "maxredirects"}
)

// setField parses a parameter's value into field.
func setField(field reflect.Value, param param) error {
	if field.Kind() == reflect.String {
		field.SetString(param.value)
		return nil
	}
	text := strings.TrimSpace(param.value)
	switch {
	case text == "": // leaves the default
		return nil
	case field.Kind() == reflect.Bool:
		yes, err := parseBool(text)
		field.SetBool(yes)
		return err
	case field.Type() == reflect.TypeFor[time.Duration]():
		limit, err := parseDuration(param.name, text)
		field.SetInt(int64(limit))
		return err
	default:
		n, err := parseInt(param.key, text)
		field.SetInt(int64(n))
		return err
	}
}

// parseBool takes any letter case, and a blank for false.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "1", "yes", "on":
		return true, nil
	case "false", "f", "0", "no", "off", "":
		return false, nil
	}
	return false, errors.New("it must be true or false")
}

// choose returns the value that has text's place among words, in any letter case.
func choose[T any](text string, words []string, values ...T) (T, error) {
	i := slices.Index(words, strings.ToLower(text))
	if i < 0 {
		var zero T
		return zero, fmt.Errorf("it must be one of %s", strings.Join(words, ", "))
	}
	return values[i], nil
}

// parseDuration reads the value of the parameter with this name, which decides what a bare
// number counts.
func parseDuration(name, text string) (time.Duration, error) {
	isBare := strings.Trim(text, "+-.0123456789") == ""
	inMilliseconds := slices.Contains(millisecondNames, strings.ToLower(name))
	switch {
	case isBare && inMilliseconds:
		text += "ms"
	case isBare:
		text += "s"
	}
	d, err := time.ParseDuration(strings.ToLower(text))
	switch {
	case err != nil && inMilliseconds:
		return 0, errors.New("it must be a number of milliseconds, or a duration such as 5s")
	case err != nil:
		return 0, errors.New("it must be a number of seconds, or a duration such as 500ms")
	case d <= 0:
		return none, nil
	case isBare && squash(name) == "timeout":
		return 0, errNoUnit
	}
	return d, nil
}

func parseInt(key, text string) (int, error) {
	if key == "protocol" {
		text = strings.TrimPrefix(strings.ToLower(text), "resp")
	}
	n, err := strconv.Atoi(text)
	switch {
	case err != nil:
		return 0, errNotWhole
	case n < 0 && slices.Contains(unsignedKeys, key):
		return 0, errNegative
	case n == 0 && slices.Contains(countKeys, key):
		return none, nil
	}
	return n, nil
}
