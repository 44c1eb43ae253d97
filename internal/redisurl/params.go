package redisurl

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

var (
	errParam = errors.New("redis: invalid URL: a parameter is unknown or has a bad value (its name is not shown, because it may be part of a password)")
	// errUnknown is what those who read some parameters say of the others.
	errUnknown = errors.New("unknown")
)

// repeatableKeys add to a list. Of any other, the last counts.
var repeatableKeys = []string{"addr", "cacheprefixes"}

var scalarKinds = []reflect.Kind{reflect.Bool, reflect.Int, reflect.Int64, reflect.String}

// fieldsOf returns the fields that parameters may set in the struct that opt
// points to: the scalar ones, less the address.
func fieldsOf(opt any) map[string]reflect.Value {
	v := reflect.ValueOf(opt).Elem()
	fields := map[string]reflect.Value{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if f.IsExported() && slices.Contains(scalarKinds, f.Type.Kind()) {
			fields[squash(f.Name)] = v.FieldByIndex(f.Index)
		}
	}
	delete(fields, "network")
	delete(fields, "addr")
	return fields
}

// A param is one name and value, without their escapes.
type param struct {
	name       string
	key        string // keyOf(name)
	value      string
	nameIsSafe bool // it cannot be a piece of a password
}

// A paramList gathers parameters in order.
type paramList struct {
	all         []param
	hasPassword bool
}

func (l *paramList) add(name, value string) {
	name = strings.TrimSpace(name)
	if name == "" && value == "" {
		return
	}
	// An unescaped separator makes a parameter of the rest of a password, and in base64
	// that rest may end in = signs.
	isWord := strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-") == ""
	hasValue := strings.Trim(value, "=") != ""
	key := keyOf(name)
	l.all = append(l.all, param{name: name, key: key, value: value, nameIsSafe: isWord && hasValue && !l.hasPassword})
	l.hasPassword = l.hasPassword || isPassword(key)
}

func (p *parser) readParams() error {
	if p.kind == Any {
		p.fields["replicaonly"] = p.fields["readonly"] // those options have one field for both
	}
	last := map[string]int{}
	for i, param := range p.params {
		last[param.key] = i
	}
	for i, param := range p.params {
		isOverridden := last[param.key] != i && !slices.Contains(repeatableKeys, param.key)
		if isOverridden {
			continue
		}
		if err := p.apply(param); err != nil {
			return p.paramError(param, err)
		}
	}
	p.limitJitter()
	return nil
}

// paramError says what is wrong with a parameter, and names it if that is safe.
func (p *parser) paramError(param param, err error) error {
	switch {
	case p.hasLateAt: // the query may be the end of a password with a ? in it
		return errors.Join(errEscape, errParam)
	case err == errDB:
		return err
	case err != errUnknown:
		return fmt.Errorf("redis: invalid %s: %w", param.name, err)
	case param.nameIsSafe:
		return fmt.Errorf("redis: unexpected option: %s", param.name)
	}
	return errParam
}

// limitJitter keeps the jitter of a connection's lifetime within that lifetime.
func (p *parser) limitJitter() {
	lifetime := max(p.fields["connmaxlifetime"].Int(), 0)
	jitter := p.fields["connmaxlifetimejitter"]
	jitter.SetInt(min(jitter.Int(), lifetime))
}

// apply reads one parameter. Its errors do not quote the value.
func (p *parser) apply(param param) error {
	field, isField := p.fields[param.key]
	text := strings.TrimSpace(param.value)
	switch {
	case isField && isLogin(param.key):
		p.logins[param.key] = param.value
		return nil
	case isField && param.key == "mastername" && text == "" && field.String() != "":
		return nil // an empty value leaves the path's
	case isField:
		return setField(field, param)
	case param.key == "db":
		return p.setDB(text, errNotWhole)
	case param.key == "addr" && p.kind != Single:
		p.moreHosts = append(p.moreHosts, text)
		return nil
	case param.key == "clienttype" && p.fields["replicaonly"].IsValid():
		wantsReplica, err := choose(text, []string{"master", "slave", "replica"}, false, true, true)
		p.fields["replicaonly"].SetBool(wantsReplica)
		return err
	case param.key == "tlsverifynodehost" && p.kind == Single:
		return errUnknown
	case slices.Contains(ignoredKeys, param.key):
		return nil
	case strings.HasPrefix(param.key, "cache"):
		return p.cache.set(param)
	}
	return p.tls.set(param)
}
