package redisurl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

var errParam = errors.New("redis: invalid URL: a parameter is unknown or has a bad value (its name is not shown, because it may be part of a password)")

// none turns a limit or a count off in the options, where 0 stands for the default.
const none = -1

// These hold parameter names as paramKey spells them.
var (
	// formerParams gives the present name for an older one.
	formerParams = map[string]string{"idletimeout": "connmaxidletime", "maxconnage": "connmaxlifetime"}
	// ignoredParams tune parts of go-redis that have no counterpart here.
	ignoredParams = []string{
		"dialerretries", "dialerretrytimeout", "connmaxlifetimereapinterval", "failingtimeoutseconds",
		"routebylatencytolerance", "pipelinepoolsize", "pipelineminidleconns", "pipelinereadbuffersize",
		"pipelinewritebuffersize",
	}
	// unsignedParams refuse a negative number.
	unsignedParams = []string{"db", "poolsize", "readbuffersize", "writebuffersize"}
	// countParams take 0 for none.
	countParams = []string{"maxretries", "maxredirects"}
)

var wordBreaks = strings.NewReplacer("_", "", "-", "")

// paramKey makes pool_fifo, PoolFIFO and pool-fifo the same.
func paramKey(name string) string {
	key := wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name)))
	return cmp.Or(formerParams[key], key)
}

var scalarKinds = []reflect.Kind{reflect.Bool, reflect.Int, reflect.Int64, reflect.String}

// fieldsOf returns the fields that parameters may set in the struct that opt
// points to: the scalar ones, less those that a URL has another place for.
func fieldsOf(opt any) map[string]reflect.Value {
	v := reflect.ValueOf(opt).Elem()
	fields := map[string]reflect.Value{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if f.IsExported() && slices.Contains(scalarKinds, f.Type.Kind()) {
			fields[paramKey(f.Name)] = v.FieldByIndex(f.Index)
		}
	}
	placed := []string{"network", "addr", "username", "password"}
	if _, ok := fields["sentinelpassword"]; ok {
		// The credentials before the host are the sentinels', so the master's are parameters.
		placed = []string{"sentinelusername", "sentinelpassword"}
	}
	for _, key := range placed {
		delete(fields, key)
	}
	return fields
}

// A param is one name and value of a query, without their escapes.
type param struct {
	name       string
	key        string // paramKey(name)
	value      string
	nameIsSafe bool // it cannot be a piece of a password
}

// splitQuery returns a query's parameters in order.
func splitQuery(query string) ([]param, error) {
	var params []param
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(rawName)
		if err != nil {
			return nil, errEscape
		}
		name = strings.TrimSpace(name)
		key := paramKey(name)
		if isCredential(key) {
			rawValue = strings.ReplaceAll(rawValue, "+", "%2B")
		}
		value, err := url.QueryUnescape(rawValue)
		if err != nil {
			return nil, errEscape
		}
		if name == "" && value == "" {
			continue
		}

		// An unescaped & makes a parameter of the rest of a password, and in base64
		// that rest may end in = signs.
		isWord := strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-") == ""
		hasValue := strings.Trim(value, "=") != ""
		nameIsSafe := isWord && hasValue && !afterPassword
		params = append(params, param{name: name, key: key, value: value, nameIsSafe: nameIsSafe})
		if strings.HasSuffix(key, "password") {
			afterPassword = true
		}
	}
	return params, nil
}

func isCredential(key string) bool {
	return strings.HasSuffix(key, "password") || strings.HasSuffix(key, "username")
}

// readQuery applies every addr, and the last parameter of each other name.
func (p *parser) readQuery(query string) error {
	params, err := splitQuery(query)
	if err != nil {
		return err
	}
	last := map[string]int{}
	for i, param := range params {
		last[param.key] = i
	}
	for i, param := range params {
		isOverridden := param.key != "addr" && last[param.key] != i
		if isOverridden {
			continue
		}
		if err := p.apply(param); err != nil {
			return err
		}
	}
	p.limitJitter()
	return nil
}

// limitJitter keeps the jitter of a connection's lifetime within that lifetime.
func (p *parser) limitJitter() {
	lifetime := max(p.fields["connmaxlifetime"].Int(), 0)
	jitter := p.fields["connmaxlifetimejitter"]
	jitter.SetInt(min(jitter.Int(), lifetime))
}

func (p *parser) apply(param param) error {
	var err error
	field, isField := p.fields[param.key]
	switch {
	case isField:
		err = setField(field, param)
	case param.key == "addr" && p.takesMany:
		return p.addAddr(strings.TrimSpace(param.value))
	case param.key == "skipverify" && p.TLS != nil:
		p.TLS.InsecureSkipVerify, err = parseBool(param.value)
	case param.key == "tlsverifynodehost" && p.TLS != nil && p.takesMany:
		err = p.setVerifyNodeHost(param.value)
	case slices.Contains(ignoredParams, param.key):
	case param.nameIsSafe:
		return fmt.Errorf("redis: unexpected option: %s", param.name)
	default:
		return errParam
	}
	if err != nil {
		return fmt.Errorf("redis: invalid %s: %w", param.name, err)
	}
	return nil
}

// setVerifyNodeHost chooses the name in a node's certificate: without a ServerName,
// it is the node's own host.
func (p *parser) setVerifyNodeHost(text string) error {
	byOwnHost, err := parseBool(text)
	if byOwnHost {
		p.TLS.ServerName = ""
	}
	return err
}

// addAddr adds a server, whose port defaults to that of the first.
func (p *parser) addAddr(addr string) error {
	host, port, err := address.Split(addr)
	if err != nil {
		return err
	}
	if port == "" {
		_, port, _ = net.SplitHostPort(p.Addrs[0])
	}
	addr, err = joinAddr(host, port)
	if err != nil {
		return err
	}
	p.Addrs = append(p.Addrs, addr)
	return nil
}

// setField parses a parameter's value into field. Its errors do not quote the value.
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
		limit, err := parseDuration(text)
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
	word := strings.ToLower(strings.TrimSpace(text))
	yes, err := strconv.ParseBool(cmp.Or(word, "false"))
	if err != nil {
		return false, errors.New("it must be true or false")
	}
	return yes, nil
}

// parseDuration takes a bare number for seconds.
func parseDuration(text string) (time.Duration, error) {
	hasUnit := strings.Trim(text, "+-.0123456789") != ""
	if !hasUnit {
		text += "s"
	}
	d, err := time.ParseDuration(strings.ToLower(text))
	if err != nil {
		return 0, errors.New("it must be a number of seconds, or a duration such as 500ms")
	}
	if d <= 0 {
		return none, nil
	}
	return d, nil
}

func parseInt(key, text string) (int, error) {
	n, err := strconv.Atoi(text)
	switch {
	case err != nil:
		return 0, errors.New("it must be a whole number")
	case n < 0 && slices.Contains(unsignedParams, key):
		return 0, errors.New("it must not be negative")
	case n == 0 && slices.Contains(countParams, key):
		return none, nil
	}
	return n, nil
}
