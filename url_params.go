package redis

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
)

var errURLParam = errors.New("redis: invalid URL: a parameter is unknown or has a bad value (its name is not shown, because it may be part of a password)")

// These hold parameter names as paramKey spells them.
var (
	formerParams = map[string]string{"idletimeout": "connmaxidletime", "maxconnage": "connmaxlifetime"}
	// ignoredParams tune parts of go-redis that have no counterpart here.
	ignoredParams = []string{
		"dialerretries", "dialerretrytimeout", "connmaxlifetimereapinterval", "failingtimeoutseconds",
		"routebylatencytolerance", "pipelinepoolsize", "pipelineminidleconns", "pipelinereadbuffersize",
		"pipelinewritebuffersize",
	}
	unsignedParams = []string{"db", "poolsize", "readbuffersize", "writebuffersize"}
	// In the fields of countParams, 0 would stand for the default, and -1 is none.
	countParams = []string{"maxretries", "maxredirects"}
)

// urlParams applies a URL's query.
type urlParams struct {
	parsedURL
	fields  map[string]reflect.Value // by paramKey
	several bool
}

var wordBreaks = strings.NewReplacer("_", "", "-", "")

// paramKey makes pool_fifo, PoolFIFO and pool-fifo the same.
func paramKey(name string) string {
	key := wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name)))
	return cmp.Or(formerParams[key], key)
}

// fieldsOf returns the fields that parameters may set in the struct that opt
// points to: the scalar ones, less those that a URL has another place for.
func fieldsOf(opt any) map[string]reflect.Value {
	v := reflect.ValueOf(opt).Elem()
	fields := map[string]reflect.Value{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if f.IsExported() && slices.Contains([]reflect.Kind{reflect.Bool, reflect.Int, reflect.Int64, reflect.String}, f.Type.Kind()) {
			fields[paramKey(f.Name)] = v.FieldByIndex(f.Index)
		}
	}
	placed := []string{"network", "addr", "username", "password"}
	if _, ok := fields["sentinelpassword"]; ok {
		placed = []string{"sentinelusername", "sentinelpassword"}
	}
	for _, key := range placed {
		delete(fields, key)
	}
	return fields
}

type urlParam struct {
	name, value string
	nameIsSafe  bool // it cannot be a piece of a password
}

// splitQuery returns a query's parameters in order, and the place of the last
// one with each key.
func splitQuery(query string) (params []urlParam, last map[string]int, err error) {
	last = map[string]int{}
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		if isCredential(paramKey(name)) {
			rawValue = strings.ReplaceAll(rawValue, "+", "%2B")
		}
		value, valueErr := url.QueryUnescape(rawValue)
		if nameErr != nil || valueErr != nil {
			return nil, nil, errURLEscape
		}
		if name = strings.TrimSpace(name); name == "" && value == "" {
			continue
		}
		isWord := strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-") == ""
		last[paramKey(name)] = len(params)
		params = append(params, urlParam{name, value, isWord && !afterPassword && strings.Trim(value, "=") != ""})
		afterPassword = afterPassword || strings.HasSuffix(paramKey(name), "password")
	}
	return params, last, nil
}

func isCredential(key string) bool {
	return strings.HasSuffix(key, "password") || strings.HasSuffix(key, "username")
}

func (p *urlParams) readQuery(query string) error {
	params, last, err := splitQuery(query)
	if err != nil {
		return err
	}
	for i, param := range params {
		if key := paramKey(param.name); key == "addr" || last[key] == i {
			if err := p.set(key, param); err != nil {
				return err
			}
		}
	}
	jitter := p.fields["connmaxlifetimejitter"]
	jitter.SetInt(min(jitter.Int(), max(p.fields["connmaxlifetime"].Int(), 0)))
	return nil
}

func (p *urlParams) set(key string, param urlParam) (err error) {
	field, isField := p.fields[key]
	switch {
	case isField:
		err = setField(field, param.value, slices.Contains(unsignedParams, key))
		if slices.Contains(countParams, key) && field.IsZero() && !isBlank(param.value) {
			field.SetInt(-1)
		}
	case key == "addr" && p.several:
		return p.addAddr(strings.TrimSpace(param.value))
	case key == "skipverify" && p.tls != nil:
		err = setField(reflect.ValueOf(&p.tls.InsecureSkipVerify).Elem(), param.value, false)
	case key == "tlsverifynodehost" && p.tls != nil && p.several:
		var own bool
		if err = setField(reflect.ValueOf(&own).Elem(), param.value, false); own {
			p.tls.ServerName = ""
		}
	case slices.Contains(ignoredParams, key):
	case param.nameIsSafe:
		return fmt.Errorf("redis: unexpected option: %s", param.name)
	default:
		return errURLParam
	}
	if err != nil {
		return fmt.Errorf("redis: invalid %s: %w", param.name, err)
	}
	return nil
}

// addAddr adds a server, whose port defaults to that of the first.
func (p *urlParams) addAddr(addr string) error {
	host, port, err := splitAddr(addr)
	if err != nil {
		return err
	}
	if port == "" {
		_, port, _ = net.SplitHostPort(p.addrs[0])
	}
	if addr, err = urlAddr(host, port); err == nil {
		p.addrs = append(p.addrs, addr)
	}
	return err
}

// setField parses text into field. Its errors do not quote the text.
func setField(field reflect.Value, text string, unsigned bool) error {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case field.Kind() == reflect.String:
		field.SetString(text)
	case word == "":
	case field.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(word)
		if err != nil {
			return errors.New("it must be true or false")
		}
		field.SetBool(b)
	case field.Type() == reflect.TypeFor[time.Duration]():
		if strings.Trim(word, "+-.0123456789") == "" {
			word += "s"
		}
		d, err := time.ParseDuration(word)
		if err != nil {
			return errors.New("it must be a number of seconds, or a duration such as 500ms")
		}
		field.SetInt(int64(cmp.Or(max(d, 0), -1)))
	default:
		n, err := strconv.Atoi(word)
		if err != nil {
			return errors.New("it must be a whole number")
		}
		if unsigned && n < 0 {
			return errors.New("it must not be negative")
		}
		field.SetInt(int64(n))
	}
	return nil
}
