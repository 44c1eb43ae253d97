package search

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

// The kinds of index, under the names that this package has for them.
const (
	unindexed = redis.SearchFieldTypeInvalid
	text      = redis.SearchFieldTypeText
	tag       = redis.SearchFieldTypeTag
	numeric   = redis.SearchFieldTypeNumeric
	geo       = redis.SearchFieldTypeGeo
	vector    = redis.SearchFieldTypeVector
)

var kinds = map[string]redis.SearchFieldType{"text": text, "tag": tag, "numeric": numeric, "geo": geo, "vector": vector}

// plainName matches the names that a query can have without escapes. Those that start with an
// underscore are left to the server, to supplements and to distanceField.
var plainName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// optionName matches the names that the server takes for an option of the field before them.
var optionName = regexp.MustCompile(`(?i)^(weight|phonetic|separator|sortable|unf|nostem|noindex|casesensitive|withsuffixtrie|indexempty|indexmissing)$`)

var timeType = reflect.TypeFor[time.Time]()

// A field is one field of a struct, as it is stored and indexed.
type field struct {
	redis.FieldSchema
	path         []int // to it from the struct
	isTime       bool
	isSupplement bool // see words.go

	// These describe a vector.
	dim    int
	metric string
	isFlat bool
}

// A schema is the fields of a struct.
type schema []field

func schemaOf(t reflect.Type) (schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("search: a document must be a struct, not %v", t)
	}
	s, err := appendFields(nil, t, nil)
	if err == nil && len(s.indexed()) == 0 {
		err = errors.New("no field has a search tag")
	}
	if err != nil {
		return nil, fmt.Errorf("search: %v: %w", t, err)
	}
	return s, nil
}

// appendFields appends the fields of the struct at path, with those of the structs that it embeds.
func appendFields(s schema, t reflect.Type, path []int) (_ schema, err error) {
	for i := range t.NumField() {
		f := t.Field(i)
		name, _, _ := strings.Cut(f.Tag.Get("redis"), ",")
		spec, isIndexed := f.Tag.Lookup("search")
		at := slices.Concat(path, f.Index)
		isEmbedded := f.Anonymous && name == "" && !isIndexed && !isMarshaler(f.Type)
		switch {
		case isEmbedded && f.Type.Kind() == reflect.Struct:
			s, err = appendFields(s, f.Type, at)
		case isEmbedded && f.Type.Kind() == reflect.Pointer:
			err = errors.New("embed the struct, and not a pointer to it")
		case name != "-" && f.IsExported():
			s, err = s.with(field{FieldSchema: redis.FieldSchema{FieldName: cmp.Or(name, f.Name)}, path: at}, f.Type, spec)
		case isIndexed:
			err = errors.New("it has a search tag, and is not stored")
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return s, nil
}

func isMarshaler(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// with adds a field of type t, whose search tag is spec.
func (s schema) with(f field, t reflect.Type, spec string) (schema, error) {
	if spec == "" {
		return s.add(f)
	}
	words := strings.Split(strings.ToLower(strings.Join(strings.Fields(spec), "")), ",")
	f.FieldType = kinds[words[0]]
	switch {
	case f.FieldType == unindexed:
		return nil, fmt.Errorf("%q is not text, tag, numeric, geo or vector", words[0])
	case !suits(f.FieldType, t):
		return nil, fmt.Errorf("a %v cannot be indexed as %s", t, words[0])
	case !plainName.MatchString(f.FieldName):
		return nil, fmt.Errorf("the name %q must be a letter, followed by letters, digits and underscores", f.FieldName)
	}
	for _, option := range words[1:] {
		if !f.set(option) {
			return nil, fmt.Errorf("%q is no valid option of %s", option, words[0])
		}
	}
	if f.FieldType == vector && f.dim == 0 {
		return nil, errors.New("a vector needs its length, as dim=N")
	}
	f.isTime = t == timeType || t == reflect.PointerTo(timeType)
	f.complete()
	if f.FieldType == text {
		return s.add(f, f.supplement())
	}
	return s.add(f)
}

// add appends fields, whose names must be free.
func (s schema) add(fields ...field) (schema, error) {
	for _, f := range fields {
		hasSameName := func(other field) bool { return other.FieldName == f.FieldName }
		if f.FieldName == distanceField || slices.ContainsFunc(s, hasSameName) {
			return nil, fmt.Errorf("another field is called %q", f.FieldName)
		}
	}
	return append(s, fields...), nil
}

// suits reports whether values of t can have that kind of index.
func suits(kind redis.SearchFieldType, t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	zero := reflect.Zero(t)
	isInteger := zero.CanInt() || zero.CanUint()
	isListOf := func(element reflect.Kind) bool { return t.Kind() == reflect.Slice && t.Elem().Kind() == element }
	switch kind {
	case text:
		return t.Kind() == reflect.String
	case tag:
		return t.Kind() == reflect.String || t.Kind() == reflect.Bool || isInteger || isListOf(reflect.String)
	case numeric:
		return isInteger || zero.CanFloat() || t == timeType
	case geo:
		return t == reflect.TypeFor[Point]()
	}
	return isListOf(reflect.Float32)
}

// set applies an option of the search tag, and reports whether it is valid.
func (f *field) set(option string) bool {
	name, value, _ := strings.Cut(option, "=")
	switch kind := f.FieldType; {
	case option == "sortable" && kind != geo && kind != vector:
		f.Sortable = true
	case option == "nostem" && kind == text:
		f.NoStem = true
	case option == "casesensitive" && kind == tag:
		f.CaseSensitive = true
	case option == "flat" && kind == vector:
		f.isFlat = true
	case name == "weight" && kind == text:
		f.Weight, _ = strconv.ParseFloat(value, 64)
		return f.Weight > 0
	case name == "dim" && kind == vector:
		f.dim, _ = strconv.Atoi(value)
		return f.dim > 0
	case name == "metric" && kind == vector:
		f.metric = strings.ToUpper(value)
		return slices.Contains([]string{"COSINE", "L2", "IP"}, f.metric)
	default:
		return false
	}
	return true
}

// complete fills in what the options leave open.
func (f *field) complete() {
	f.UNF = f.Sortable && f.FieldType != numeric // or an aggregation would get its values in lower case
	switch f.FieldType {
	case tag:
		f.Separator = tagSeparator
	case vector:
		f.metric = cmp.Or(f.metric, "COSINE")
		f.VectorArgs = &redis.FTVectorArgs{HNSWOptions: &redis.FTHNSWOptions{Type: "FLOAT32", Dim: f.dim, DistanceMetric: f.metric}}
		if f.isFlat {
			f.VectorArgs = &redis.FTVectorArgs{FlatOptions: &redis.FTFlatOptions{Type: "FLOAT32", Dim: f.dim, DistanceMetric: f.metric}}
		}
	}
}

// indexed returns the fields to create an index of. Those with an optionName come first, and among
// them the texts come last, since most options are theirs.
func (s schema) indexed() []*redis.FieldSchema {
	var first, second, rest []*redis.FieldSchema
	for _, f := range s {
		switch {
		case f.FieldType == unindexed:
		case !optionName.MatchString(f.FieldName):
			rest = append(rest, &f.FieldSchema)
		case f.FieldType == text:
			second = append(second, &f.FieldSchema)
		default:
			first = append(first, &f.FieldSchema)
		}
	}
	return slices.Concat(first, second, rest)
}

func (s schema) hasText() bool {
	return slices.ContainsFunc(s, func(f field) bool { return f.FieldType == text })
}

// find returns the field of that name, which must have one of these kinds of index.
func (s schema) find(name string, kinds ...redis.SearchFieldType) (field, error) {
	for _, f := range s {
		if f.FieldName == name && !f.isSupplement && slices.Contains(kinds, f.FieldType) {
			return f, nil
		}
	}
	return field{}, fmt.Errorf("search: the index has no field %q of the type %v", name, kinds)
}
