package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redwing-go/redis"
)

// ErrSchemaDiffers means that the server has an index of that name which the struct does not
// describe. Open one with another name and the same prefix, and drop the old one when nothing uses it.
var ErrSchemaDiffers = errors.New("the schema differs")

// compare returns how the server's index differs from the one that NewIndex would create, or nil.
func (s schema) compare(info *redis.FTInfoCmd, prefix string) error {
	want := s.facts(prefix)
	have := s.factsIn(info)
	var differences []string
	for _, fact := range want {
		if !slices.Contains(have, fact) {
			differences = append(differences, "the server lacks "+fact)
		}
	}
	for _, fact := range have {
		if !slices.Contains(want, fact) {
			differences = append(differences, "the server has "+fact)
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrSchemaDiffers, strings.Join(differences, "; "))
}

// facts describes the index that the struct asks for, in the words of factsIn.
func (s schema) facts(prefix string) []string {
	facts := []string{describeKeys(redis.IndexDefinition{KeyType: "HASH", Prefixes: []string{prefix}})}
	for _, f := range s {
		if f.FieldType == unindexed {
			continue
		}
		a := redis.FTAttribute{
			Identifier: f.FieldName, Attribute: f.FieldName, Type: f.FieldType.String(),
			Sortable: f.Sortable, UNF: f.UNF, NoStem: f.NoStem, CaseSensitive: f.CaseSensitive,
		}
		switch f.FieldType {
		case text:
			a.Weight = cmp.Or(f.Weight, 1)
		case vector:
			a.Algorithm = map[bool]string{true: "FLAT", false: "HNSW"}[f.isFlat]
			a.DataType = "FLOAT32"
			a.Dim = f.dim
			a.DistanceMetric = f.metric
		}
		facts = append(facts, describeField(a, f.Separator))
	}
	return facts
}

// factsIn describes the server's index, as far as that bears on what a search finds.
func (s schema) factsIn(info *redis.FTInfoCmd) []string {
	raw := info.RawVal()
	facts := []string{describeKeys(info.Val().IndexDefinition)}
	if filter := valueOf(valueOf(raw, "index_definition"), "filter"); filter != nil {
		facts = append(facts, fmt.Sprintf("the filter %q", filter))
	}
	if stopWords, isCustom := valueOf(raw, "stopwords_list").([]any); s.hasText() && (!isCustom || len(stopWords) > 0) {
		facts = append(facts, "stop words")
	}
	rawAttributes, _ := valueOf(raw, "attributes").([]any)
	for i, a := range info.Val().Attributes {
		var separator string
		if i < len(rawAttributes) {
			separator, _ = valueOf(rawAttributes[i], "SEPARATOR").(string)
		}
		facts = append(facts, describeField(a, separator))
	}
	return facts
}

func describeKeys(d redis.IndexDefinition) string {
	return fmt.Sprintf("the %s keys that start with %q", d.KeyType, d.Prefixes)
}

func describeField(a redis.FTAttribute, separator string) string {
	words := []string{"the field", a.Identifier}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(a.Attribute != a.Identifier, "as "+a.Attribute)
	add(true, a.Type)
	add(a.Weight != 0, fmt.Sprint("weight=", a.Weight))
	add(separator != "", fmt.Sprintf("separator=%q", separator))
	add(a.Dim != 0, fmt.Sprintf("%s %s dim=%d metric=%s", a.Algorithm, a.DataType, a.Dim, a.DistanceMetric))
	add(a.Sortable, "sortable")
	add(a.Sortable && !a.UNF && a.Type != numeric.String(), "in lower case")
	add(a.NoStem, "nostem")
	add(a.NoIndex, "noindex")
	add(a.CaseSensitive, "casesensitive")
	return strings.Join(words, " ")
}

// valueOf returns what a reply has under a name, in a map or in the flat list of RESP2, or else nil.
func valueOf(reply any, name string) any {
	if fields, isMap := reply.(map[any]any); isMap {
		return fields[name]
	}
	list, _ := reply.([]any)
	for i := 0; i+1 < len(list); i += 2 {
		if list[i] == name {
			return list[i+1]
		}
	}
	return nil
}
