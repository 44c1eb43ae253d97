package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A field is a tagged struct field, possibly promoted from an embedded struct.
type field struct {
	name      string // in the hash
	path      string // in Go, such as "Base.ID"
	index     []int
	typ       reflect.Type
	omitEmpty bool
	exported  bool
	rival     string // the path of an equally deep field with this name in another struct
}

// A plan lists the fields of a struct type that no shallower field shadows.
type plan struct {
	fields []*field // in the order of declaration
	// byName holds the last of one struct's fields that share a name: its
	// value is the one that HSET keeps.
	byName   map[string]*field
	writable bool // some field is exported
}

var plans sync.Map // reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := newPlan(t)
	plans.Store(t, p)
	return p
}

// newPlan walks embedded structs breadth first, so that shallow names win.
func newPlan(t reflect.Type) *plan {
	p := &plan{byName: map[string]*field{}}
	seen := map[reflect.Type]bool{}
	level := []*field{{typ: t}}
	for len(level) > 0 {
		for _, owner := range level {
			seen[owner.typ] = true
		}
		var next []*field
		for _, owner := range level {
			next = append(next, p.addFieldsOf(owner)...)
		}
		level = slices.DeleteFunc(next, func(f *field) bool { return seen[f.typ] })
	}
	slices.SortFunc(p.fields, func(a, b *field) int { return slices.Compare(a.index, b.index) })
	return p
}

// addFieldsOf adds the tagged fields of one struct and returns the untagged
// structs that it embeds.
func (p *plan) addFieldsOf(owner *field) (embedded []*field) {
	for i := range owner.typ.NumField() {
		sf := owner.typ.Field(i)
		tag := sf.Tag.Get("redis")
		name, options, _ := strings.Cut(tag, ",")
		f := &field{
			name:      name,
			path:      strings.TrimPrefix(owner.path+"."+sf.Name, "."),
			index:     append(slices.Clone(owner.index), i),
			typ:       sf.Type,
			omitEmpty: slices.Contains(strings.Split(options, ","), "omitempty"),
			exported:  sf.IsExported(),
		}
		switch {
		case tag == "-":
		case name != "":
			p.add(f)
		case sf.Anonymous && pointee(sf.Type).Kind() == reflect.Struct:
			f.typ = pointee(sf.Type)
			embedded = append(embedded, f)
		}
	}
	return embedded
}

// add lists f, unless a shallower field has its name. If an equally deep field of another
// struct has it, that field becomes ambiguous instead.
func (p *plan) add(f *field) {
	if old := p.byName[f.name]; old != nil {
		isShadowed := len(old.index) < len(f.index)
		if isShadowed {
			return
		}
		depth := len(f.index) - 1
		inSameStruct := slices.Equal(old.index[:depth], f.index[:depth])
		if !inSameStruct {
			old.rival = f.path
			return
		}
	}
	p.byName[f.name] = f
	p.fields = append(p.fields, f)
	if f.exported {
		p.writable = true
	}
}

func (f *field) ambiguity() error {
	if f.rival == "" {
		return nil
	}
	return fmt.Errorf("the name %q is ambiguous: %s has it too", f.name, f.rival)
}

// target returns f within the struct v, allocating embedded pointers on the way.
func (f *field) target(v reflect.Value) (reflect.Value, error) {
	if !f.exported {
		return v, errors.New("the field is not exported")
	}
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				if !v.CanSet() {
					return v, fmt.Errorf("the embedded %s is nil and not exported", v.Type())
				}
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v, f.ambiguity()
}

// describe names f, a field of the struct type owner, in an error.
func (f *field) describe(owner reflect.Type) string {
	return fmt.Sprintf("field %s (%s, tag %q)", strings.TrimPrefix(owner.Name()+"."+f.path, "."), f.typ, f.name)
}
