package codec

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A mode says where a string is going. go-redis reads lone values and struct
// fields by different rules, and programs rely on both.
type mode uint8

const (
	modeScan  mode = iota // Scan and ScanSlice
	modeField             // a struct field
	modeReply             // Convert: like modeScan, but an empty string is no bool
)

// parse stores s in the settable v.
func parse(s string, v reflect.Value, m mode) error {
	if v.Kind() == reflect.Pointer {
		return parsePointer(s, v, m)
	}
	if t := v.Type(); t != timeType && t != ipType {
		handled, err := unmarshal(s, v, m)
		if handled {
			return err
		}
	}
	return parsePlain(s, v, m)
}

// parsePlain parses s by v's kind, whatever methods v has.
func parsePlain(s string, v reflect.Value, m mode) error {
	switch t := v.Type(); plainForm(t) {
	case formString:
		v.SetString(s)
	case formInt:
		n, err := strconv.ParseInt(s, 10, t.Bits())
		return store(v.SetInt, n, err)
	case formUint:
		n, err := strconv.ParseUint(s, 10, t.Bits())
		return store(v.SetUint, n, err)
	case formFloat:
		f, err := strconv.ParseFloat(s, t.Bits())
		return store(v.SetFloat, f, err)
	case formBool:
		if m == modeScan && s == "" { // what a nil argument is stored as
			v.SetBool(false)
			return nil
		}
		b, err := strconv.ParseBool(s)
		return store(v.SetBool, b, err)
	case formBytes:
		v.SetBytes([]byte(s))
	case formByteArray:
		if len(s) != v.Len() {
			return fmt.Errorf("the value has %d bytes, not %d", len(s), v.Len())
		}
		copy(v.Bytes(), s)
	case formIP:
		ip, err := parseIP(s, m)
		return store(v.SetBytes, ip, err)
	case formTime:
		at, err := parseTime(s)
		return store(v.Set, reflect.ValueOf(at).Convert(t), err)
	default:
		if t.Kind() != reflect.Interface || t.NumMethod() > 0 {
			return errNoUnmarshaler
		}
		v.Set(reflect.ValueOf(s))
	}
	return nil
}

// store sets the value only if it parsed, and keeps a long input out of the error.
func store[T any](set func(T), value T, err error) error {
	if err == nil {
		set(value)
		return nil
	}
	var numErr *strconv.NumError
	if errors.As(err, &numErr) {
		numErr.Num = excerpt(numErr.Num)
	}
	return err
}

// parsePointer writes through v, and allocates it if it is nil.
func parsePointer(s string, v reflect.Value, m mode) error {
	t := pointee(v.Type())
	if t.Kind() == reflect.Pointer {
		return errPointerCycle
	}
	p := v
	if v.IsNil() {
		p = reflect.New(v.Type().Elem())
	}
	err := parse(s, p.Elem(), m)
	if err == nil {
		v.Set(p)
		return nil
	}
	// A field that was a nil pointer to a marshaler is stored empty.
	if s == "" && formOf(t) == formMarshaler && !errors.Is(err, errNoUnmarshaler) {
		v.SetZero()
		return nil
	}
	return err
}

// parseIP reads raw bytes, as they are written, or the text that others store.
// Sixteen characters can be either.
func parseIP(s string, m mode) ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	// A field tries sixteen characters as text first, and a lone value does not.
	isRaw := len(s) == net.IPv4len || (len(s) == net.IPv6len && m != modeField)
	if isRaw {
		return []byte(s), nil
	}
	if ip := net.ParseIP(s); ip != nil {
		return ip, nil
	}
	if len(s) == net.IPv6len || m == modeScan {
		return []byte(s), nil
	}
	return nil, fmt.Errorf("%q is not an IP address", excerpt(s))
}

// parseTime reads RFC 3339, and the years outside 0 to 9999 that Format
// writes but Parse refuses.
func parseTime(s string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339Nano, s); err == nil {
		return t, nil
	}
	unsigned := strings.TrimPrefix(s, "-")
	_, rest, _ := strings.Cut(unsigned, "-")
	year, err := strconv.Atoi(strings.TrimSuffix(s, "-"+rest))
	if err == nil && (year < 0 || year > 9999) {
		// The calendar repeats every 400 years.
		standIn := 2000 + year%400
		if t, err := time.Parse(time.RFC3339Nano, strconv.Itoa(standIn)+"-"+rest); err == nil {
			_, offset := t.Zone()
			t = t.In(time.FixedZone("", offset))
			t = t.AddDate(year-standIn, 0, 0)
			if t.Year() == year { // and so has not overflowed
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not an RFC 3339 time", excerpt(s))
}
