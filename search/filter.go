package search

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

// A Filter selects documents. The zero Filter selects all. Its values reach the server as
// parameters, so they are never read as syntax. Fields go by their stored names.
type Filter struct {
	write func(*query) (expression string, err error)

	// These are the parts of an And or an Or.
	operator string
	operands []Filter
}

// The expressions of all documents and of none. The server takes neither as a part of another.
const (
	everything = "*"
	nothing    = ""
)

// A query collects the parameters of the filters that are written for it.
type query struct {
	schema schema
	params map[string]any
}

func (q *query) write(f Filter) (string, error) {
	if f.write == nil {
		return everything, nil
	}
	return f.write(q)
}

// param returns the name by which the query refers to a value.
func (q *query) param(value string) string {
	name := "p" + strconv.Itoa(len(q.params))
	q.params[name] = value
	return "$" + name
}

// onField returns the filter that clause writes for a field, which must have that kind of index.
func onField(name string, kind redis.SearchFieldType, clause func(*query, field) (string, error)) Filter {
	return Filter{write: func(q *query) (string, error) {
		f, err := q.schema.find(name, kind)
		if err != nil {
			return nothing, err
		}
		expression, err := clause(q, f)
		switch {
		case err != nil:
			return nothing, fmt.Errorf("search: filter on %s: %w", name, err)
		case expression == nothing:
			return nothing, nil
		}
		return "@" + name + ":" + expression, nil
	}}
}

// Match selects the documents that have all the words of a text, in any order and in any form of
// their stems. They may be in any of the given text fields or, if none is given, in any at all.
// Punctuation only divides words. A text without words selects nothing.
func Match(words string, fields ...string) Filter {
	return Filter{write: func(q *query) (string, error) {
		var searched []string
		for _, name := range fields {
			if _, err := q.schema.find(name, text); err != nil {
				return nothing, err
			}
			searched = append(searched, name, supplementName(name))
		}
		terms := q.terms(words)
		switch {
		case len(terms) == 0:
			return nothing, nil
		case len(fields) == 0:
			return strings.Join(terms, " "), nil
		}
		return "@" + strings.Join(searched, "|") + ":(" + strings.Join(terms, " ") + ")", nil
	}}
}

// Integer is the types of whole numbers.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Tag selects the documents that have one of the values in a tag field. Spaces around a tag do not
// count, nor does its case, unless the field says so. An empty tag selects nothing.
func Tag[V ~string | ~bool | Integer](name string, values ...V) Filter {
	return onField(name, tag, func(q *query, f field) (string, error) {
		var choices []string
		for _, value := range values {
			stored, err := f.format(reflect.ValueOf(value))
			stored = strings.Trim(stored, " \t\n\v\f\r")
			if isPossible := err == nil && stored != ""; isPossible {
				choices = append(choices, q.param(strings.ReplaceAll(stored, `\`, `\\`))) // the server unescapes it
			}
		}
		if len(choices) == 0 {
			return nothing, nil
		}
		return "{" + strings.Join(choices, "|") + "}", nil
	})
}

// Number is the types of numeric fields. The server compares times in microseconds, and all as float64,
// so an ID of 64 bits is better a tag.
type Number interface {
	Integer | ~float32 | ~float64 | time.Time
}

// Between selects the documents whose numeric field is from low to high, both included.
func Between[N Number](name string, low, high N) Filter { return inRange(name, "[%s %s]", low, high) }

// AtLeast selects the documents whose numeric field is low or more.
func AtLeast[N Number](name string, low N) Filter { return inRange(name, "[%s +inf]", low) }

// AtMost selects the documents whose numeric field is high or less.
func AtMost[N Number](name string, high N) Filter { return inRange(name, "[-inf %s]", high) }

// Above selects the documents whose numeric field is more than low.
func Above[N Number](name string, low N) Filter { return inRange(name, "[(%s +inf]", low) }

// Below selects the documents whose numeric field is less than high.
func Below[N Number](name string, high N) Filter { return inRange(name, "[-inf (%s]", high) }

func inRange[N Number](name, layout string, bounds ...N) Filter {
	return onField(name, numeric, func(q *query, f field) (string, error) {
		if isTime := reflect.TypeFor[N]() == timeType; isTime != f.isTime {
			return nothing, errors.New("a time.Time can be compared only with another")
		}
		return writeNumbers(q, layout, bounds...)
	})
}

// Within selects the documents whose geo field is at most that many meters from center.
func Within(name string, center Point, meters float64) Filter {
	return onField(name, geo, func(q *query, _ field) (string, error) {
		if err := center.check(); err != nil {
			return nothing, err
		}
		return writeNumbers(q, "[%s %s %s m]", center.Longitude, center.Latitude, meters)
	})
}

// writeNumbers fills layout with a parameter for each number.
func writeNumbers[N Number](q *query, layout string, numbers ...N) (string, error) {
	var params []any
	for _, n := range numbers {
		formatted, err := formatScalar(reflect.ValueOf(n))
		if err != nil {
			return nothing, err
		}
		params = append(params, q.param(formatted))
	}
	return fmt.Sprintf(layout, params...), nil
}

// And selects the documents that all the filters select.
func And(filters ...Filter) Filter { return join(filters, " ", everything, nothing) }

// Or selects the documents that any of the filters selects.
func Or(filters ...Filter) Filter { return join(filters, "|", nothing, everything) }

// join combines filters by an operator. An operand that is neutral changes nothing, and one that is
// decisive is the result.
func join(filters []Filter, operator, neutral, decisive string) Filter {
	return Filter{operator: operator, operands: filters, write: func(q *query) (string, error) {
		var operands []string
		for _, f := range appendOperands(nil, filters, operator) {
			expression, err := q.write(f)
			if err != nil {
				return nothing, err
			}
			if expression != neutral {
				operands = append(operands, expression)
			}
		}
		switch {
		case len(operands) == 0:
			return neutral, nil
		case slices.Contains(operands, decisive):
			return decisive, nil
		}
		return "(" + strings.Join(operands, ")"+operator+"(") + ")", nil
	}}
}

// appendOperands takes apart the filters that are joined by the same operator. One that a loop has
// built would be nested too deeply for the server.
func appendOperands(operands, filters []Filter, operator string) []Filter {
	for _, f := range filters {
		if f.operator == operator {
			operands = appendOperands(operands, f.operands, operator)
		} else {
			operands = append(operands, f)
		}
	}
	return operands
}

// Not selects the documents that a filter does not, and those that lack its field.
func Not(f Filter) Filter {
	return Filter{write: func(q *query) (string, error) {
		switch expression, err := q.write(f); {
		case err != nil, expression == everything:
			return nothing, err
		case expression == nothing:
			return everything, nil
		default:
			return "-(" + expression + ")", nil
		}
	}}
}
