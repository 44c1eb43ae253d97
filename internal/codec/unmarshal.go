package codec

import (
	"encoding"
	"reflect"
	"runtime"
)

// Scanner is a type that reads itself from a Redis string.
type Scanner interface {
	ScanRedis(s string) error
}

var (
	scannerType           = reflect.TypeFor[Scanner]()
	binaryUnmarshalerType = reflect.TypeFor[encoding.BinaryUnmarshaler]()
	textUnmarshalerType   = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// unmarshal lets the methods of the addressable v read s. If handled is false,
// s is to be parsed by v's kind.
func unmarshal(s string, v reflect.Value, m mode) (handled bool, err error) {
	p := v.Addr().Interface()
	scanner, _ := p.(Scanner)
	binary, _ := p.(encoding.BinaryUnmarshaler)
	text, _ := p.(encoding.TextUnmarshaler)
	if scanner == nil && binary == nil && text == nil {
		return false, nil
	}
	prefersScanner := m == modeField || binary == nil
	if scanner != nil && prefersScanner {
		return true, scanRedis(scanner, s)
	}
	readsBinary := binary != nil && (text == nil || isBinary(s, v.Type(), m))
	if readsBinary {
		err = unmarshalBinary(binary, s)
	} else {
		err = unmarshalText(text, s)
	}
	if err == nil {
		return true, nil
	}
	// A type with no marshaler was written by its kind, which its unmarshaler
	// need not know: a level that parses "debug" is stored as "1".
	switch formOf(v.Type()) {
	case formInt, formUint, formFloat:
		if plainErr := parsePlain(s, v, m); plainErr == nil {
			return true, nil
		}
	}
	return true, err
}

func scanRedis(dst Scanner, s string) (err error) {
	defer recoverNilReceiver(dst, scannerType, &err)
	return dst.ScanRedis(s)
}

func unmarshalBinary(dst encoding.BinaryUnmarshaler, s string) (err error) {
	defer recoverNilReceiver(dst, binaryUnmarshalerType, &err)
	return dst.UnmarshalBinary([]byte(s))
}

func unmarshalText(dst encoding.TextUnmarshaler, s string) (err error) {
	defer recoverNilReceiver(dst, textUnmarshalerType, &err)
	return dst.UnmarshalText([]byte(s))
}

// isBinary chooses for a type t that has both unmarshalers. It tries them on
// scratch values, so that a failed attempt leaves no trace in the target.
//
// Values are written in binary, and a lone one is read that way if it can be.
// A field is read as text if it can be, as in go-redis, unless only the binary
// reading is written back as s.
func isBinary(s string, t reflect.Type, m mode) bool {
	asBinary := reflect.New(t).Interface().(encoding.BinaryUnmarshaler)
	asText := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	binaryMarshaler, writesBinary := asBinary.(encoding.BinaryMarshaler)
	textMarshaler, writesText := asText.(encoding.TextMarshaler)
	isLone := m != modeField
	writesOnlyText := writesText && !writesBinary

	binaryOK := reads(asBinary.UnmarshalBinary, s)
	if isLone && binaryOK && !writesOnlyText {
		return true
	}
	textOK := reads(asText.UnmarshalText, s)
	if !textOK {
		return binaryOK || isLone
	}
	// netip's binary form takes any long string for an address with a zone.
	if !binaryOK || !writesBinary || t.PkgPath() == "net/netip" {
		return false
	}
	if writesText && writes(textMarshaler.MarshalText, s) {
		return false
	}
	return writes(binaryMarshaler.MarshalBinary, s)
}

// reads reports whether a scratch value's unmarshaler accepts s.
func reads(unmarshal func([]byte) error, s string) bool {
	defer recoverScratch()
	return unmarshal([]byte(s)) == nil
}

// writes reports whether a scratch value's marshaler gives s.
func writes(marshal func() ([]byte, error), s string) bool {
	defer recoverScratch()
	written, err := marshal()
	return err == nil && string(written) == s
}

// recoverScratch is deferred around a call of a scratch value's method, and makes a runtime
// error count as a no. Such a value starts as zero, which the user's methods need not expect.
func recoverScratch() {
	r := recover()
	_, isRuntimeError := r.(runtime.Error)
	if r != nil && !isRuntimeError {
		panic(r)
	}
}
