package search

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

// This file has the stored form of the indexed fields, which doc/search.md describes.

const (
	// tagSeparator is ASCII's unit separator, so that a tag can have any punctuation.
	tagSeparator = "\x1f"
	// maxTag is the length in bytes at which the server cuts a tag off.
	maxTag = 4096
	// maxLatitude is where the server's map ends.
	maxLatitude = 85.05112878
)

// A Point is a place on Earth, in degrees.
type Point struct{ Longitude, Latitude float64 }

func (p Point) check() error {
	if isOnMap := math.Abs(p.Longitude) <= 180 && math.Abs(p.Latitude) <= maxLatitude; !isOnMap {
		return fmt.Errorf("%+v is off the map, which ends at the latitude %v", p, maxLatitude)
	}
	return nil
}

// encode returns a document's fields with their values, and the fields that it leaves out.
func (s schema) encode(doc reflect.Value) (pairs []any, absent []string, err error) {
	for _, f := range s {
		v := reflect.Indirect(doc.FieldByIndex(f.path))
		if !v.IsValid() || (v.Kind() == reflect.Slice && v.Len() == 0) {
			absent = append(absent, f.FieldName)
			continue
		}
		stored := v.Interface() // the client marshals it
		if f.FieldType != unindexed {
			stored, err = f.format(v)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("search: field %s: %w", f.FieldName, err)
		}
		pairs = append(pairs, f.FieldName, stored)
	}
	if len(pairs) == 0 {
		return nil, nil, errors.New("search: the document has no value to store")
	}
	return pairs, absent, nil
}

// format returns the stored form of a value that suits the field.
func (f field) format(v reflect.Value) (string, error) {
	switch {
	case f.isSupplement:
		return missedWords(v.String()), nil
	case f.FieldType == vector:
		return f.formatVector(v)
	case f.FieldType == geo:
		p := v.Interface().(Point)
		return formatFloat(p.Longitude, 64) + "," + formatFloat(p.Latitude, 64), p.check()
	case f.FieldType == tag && v.Kind() == reflect.Slice:
		tags := make([]string, v.Len())
		for i := range tags {
			tags[i] = v.Index(i).String()
		}
		return strings.Join(tags, tagSeparator), checkTags(tags...)
	case v.Kind() != reflect.String:
		return formatScalar(v)
	case f.FieldType == tag:
		return v.String(), checkTags(v.String())
	case strings.Contains(v.String(), "\x00"):
		return "", errors.New("the text has a zero byte, at which the server would stop indexing it")
	}
	return v.String(), nil
}

func checkTags(tags ...string) error {
	for _, t := range tags {
		if len(t) > maxTag || strings.ContainsAny(t, "\x00"+tagSeparator) {
			return fmt.Errorf("a tag has at most %d bytes, and neither \\x00 nor \\x1f, unlike %.40q", maxTag, t)
		}
	}
	return nil
}

// formatScalar formats a bool, a number or a time by its kind, whatever methods its type has.
func formatScalar(v reflect.Value) (string, error) {
	switch {
	case v.Kind() == reflect.Bool:
		return map[bool]string{false: "0", true: "1"}[v.Bool()], nil
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case !v.CanFloat():
		return strconv.FormatInt(v.Interface().(time.Time).UnixMicro(), 10), nil
	case math.IsNaN(v.Float()):
		return "", errors.New("NaN cannot be compared")
	}
	return formatFloat(v.Float(), v.Type().Bits()), nil
}

func formatFloat(f float64, bits int) string { return strconv.FormatFloat(f, 'g', -1, bits) }

// formatTarget returns a vector to search near, in the form of the field of that name.
func (s schema) formatTarget(name string, target []float32) (string, error) {
	f, err := s.find(name, vector)
	if err != nil {
		return "", err
	}
	blob, err := f.formatVector(reflect.ValueOf(target))
	if err != nil {
		return "", fmt.Errorf("search: %w", err)
	}
	return blob, nil
}

func (f field) formatVector(v reflect.Value) (string, error) {
	if v.Len() != f.dim {
		return "", fmt.Errorf("the vector has %d numbers, and not %d", v.Len(), f.dim)
	}
	blob := make([]byte, 0, 4*f.dim)
	isZero := true
	for i := range f.dim {
		n := v.Index(i).Float()
		if math.IsNaN(n) || math.IsInf(n, 0) {
			return "", fmt.Errorf("the vector has the number %v", n)
		}
		isZero = isZero && n == 0
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(float32(n)))
	}
	if isZero && f.metric == "COSINE" {
		return "", errors.New("the vector is all zeros, and so has no cosine")
	}
	return string(blob), nil
}

// decode sets the fields of a zero document that the hash has.
func (s schema) decode(hash map[string]string, doc reflect.Value) error {
	for _, f := range s {
		stored, ok := hash[f.FieldName]
		if !ok || f.isSupplement {
			continue
		}
		v := doc.FieldByIndex(f.path)
		if v.Kind() == reflect.Pointer {
			v.Set(reflect.New(v.Type().Elem()))
			v = v.Elem()
		}
		if err := f.parse(stored, v); err != nil {
			return fmt.Errorf("field %s: %w", f.FieldName, err)
		}
	}
	return nil
}

// parse undoes format.
func (f field) parse(stored string, v reflect.Value) error {
	switch {
	case f.FieldType == unindexed:
		return redis.NewStringResult(stored, nil).Scan(v.Addr().Interface())
	case f.FieldType == vector:
		return parseVector(stored, v)
	case f.FieldType == geo:
		p := v.Addr().Interface().(*Point)
		_, err := fmt.Sscan(strings.Replace(stored, ",", " ", 1), &p.Longitude, &p.Latitude)
		return err
	case v.Kind() == reflect.Slice:
		for t := range strings.SplitSeq(stored, tagSeparator) {
			v.Set(reflect.Append(v, reflect.ValueOf(t).Convert(v.Type().Elem())))
		}
		return nil
	}
	return parseScalar(stored, v)
}

func parseScalar(stored string, v reflect.Value) (err error) {
	var parsed any
	switch {
	case v.Kind() == reflect.String:
		parsed = stored
	case v.Kind() == reflect.Bool:
		parsed, err = strconv.ParseBool(stored)
	case v.CanInt():
		parsed, err = strconv.ParseInt(stored, 10, v.Type().Bits())
	case v.CanUint():
		parsed, err = strconv.ParseUint(stored, 10, v.Type().Bits())
	case v.CanFloat():
		parsed, err = strconv.ParseFloat(stored, v.Type().Bits())
	default:
		var micros int64
		micros, err = strconv.ParseInt(stored, 10, 64)
		parsed = time.UnixMicro(micros).UTC()
	}
	v.Set(reflect.ValueOf(parsed).Convert(v.Type()))
	return err
}

func parseVector(stored string, v reflect.Value) error {
	if len(stored)%4 != 0 {
		return fmt.Errorf("%d bytes are no vector of float32", len(stored))
	}
	blob := []byte(stored)
	v.Set(reflect.MakeSlice(v.Type(), len(blob)/4, len(blob)/4))
	for i := range v.Len() {
		v.Index(i).SetFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(blob[4*i:]))))
	}
	return nil
}
