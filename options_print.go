package redis

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

const redacted = "(redacted)"

// Format prints the options that are set, without passwords.
func (o Options) Format(f fmt.State, _ rune) { printOptions(f, o) }

// LogValue logs the options that are set, without passwords.
func (o Options) LogValue() slog.Value { return slog.GroupValue(shownFields(o)...) }

// Format prints the options that are set, without passwords.
func (o ClusterOptions) Format(f fmt.State, _ rune) { printOptions(f, o) }

// LogValue logs the options that are set, without passwords.
func (o ClusterOptions) LogValue() slog.Value { return slog.GroupValue(shownFields(o)...) }

// Format prints the options that are set, without passwords.
func (o RingOptions) Format(f fmt.State, _ rune) { printOptions(f, o) }

// LogValue logs the options that are set, without passwords.
func (o RingOptions) LogValue() slog.Value { return slog.GroupValue(shownFields(o)...) }

// Format prints the options that are set, without passwords.
func (o FailoverOptions) Format(f fmt.State, _ rune) { printOptions(f, o) }

// LogValue logs the options that are set, without passwords.
func (o FailoverOptions) LogValue() slog.Value { return slog.GroupValue(shownFields(o)...) }

// Format prints the options that are set, without passwords.
func (o UniversalOptions) Format(f fmt.State, _ rune) { printOptions(f, o) }

// LogValue logs the options that are set, without passwords.
func (o UniversalOptions) LogValue() slog.Value { return slog.GroupValue(shownFields(o)...) }

func printOptions[O any](f fmt.State, opt O) {
	var fields []string
	for _, field := range shownFields(opt) {
		fields = append(fields, fmt.Sprintf("%s:%+v", field.Key, field.Value.Any()))
	}
	_, _ = fmt.Fprintf(f, "%T{%s}", opt, strings.Join(fields, " ")) // fmt reports its writer's errors
}

// shownFields returns the exported fields of an options struct that are not zero.
func shownFields[O any](opt O) (fields []slog.Attr) {
	v := reflect.ValueOf(opt)
	for i := range v.NumField() {
		if field := v.Type().Field(i); field.IsExported() && !v.Field(i).IsZero() {
			fields = append(fields, slog.Any(field.Name, shownValue(field.Name, v.Field(i))))
		}
	}
	return fields
}

func shownValue(name string, v reflect.Value) any {
	switch value := v.Interface().(type) {
	case string:
		if strings.HasSuffix(name, "Password") {
			return redacted
		}
		if name == "Addr" {
			return address.Shown(value)
		}
	case []string:
		addrs := make([]string, len(value))
		for i, addr := range value {
			addrs[i] = address.Shown(addr)
		}
		return addrs
	case map[string]string:
		addrs := make(map[string]string, len(value))
		for shard, addr := range value {
			addrs[address.Shown(shard)] = address.Shown(addr)
		}
		return addrs
	case *CacheOptions:
		return *value
	}
	// A TLSConfig has private keys, and a Limiter may have anything.
	if kind := v.Kind(); kind == reflect.Func || kind == reflect.Pointer || kind == reflect.Interface {
		return "(set)"
	}
	return v.Interface()
}
