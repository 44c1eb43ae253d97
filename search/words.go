package search

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The server divides a text only at ASCII's punctuation, spaces and tabs, and not after a backslash.
// So it misses the words beside a line break or a curly quote. Each text field has a supplement: an
// indexed field with just those words, in which Match looks too.

var (
	// word is a run of letters, digits and underscores, or one symbol such as an emoji.
	word = regexp.MustCompile(`[\pL\pN_][\pL\pN\pM_]*|\p{So}`)
	// serverWord is what the server takes for one.
	serverWord = regexp.MustCompile(`(?s)(?:\\.?|[^\t -/:-@[-^\x60{-~])+`)
)

func splitWords(text string) []string { return word.FindAllString(text, -1) }

// missedWords returns the words of a text that the server would not index, with spaces between them.
func missedWords(text string) string {
	var missed []string
	for _, indexed := range serverWord.FindAllString(text, -1) {
		if words := splitWords(indexed); !slices.Equal(words, []string{indexed}) {
			missed = append(missed, words...)
		}
	}
	return strings.Join(missed, " ")
}

// terms returns an expression for each of the server's words in a text. One that has several of ours
// may also match whole, as it does in a hash that lacks the supplement.
func (q *query) terms(text string) (terms []string) {
	for _, whole := range serverWord.FindAllString(text, -1) {
		words := splitWords(whole)
		params := make([]string, len(words))
		for i, w := range words {
			params[i] = q.param(w)
		}
		isIndexedAsItIs := !strings.ContainsFunc(whole, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
		if isDivided := len(words) > 0 && words[0] != whole; isDivided && isIndexedAsItIs {
			params = []string{"(" + q.param(whole) + "|(" + strings.Join(params, " ") + "))"}
		}
		terms = append(terms, params...)
	}
	return terms
}

func supplementName(name string) string { return "_" + name }

// supplement returns that of a text field.
func (f field) supplement() field {
	f.FieldName = supplementName(f.FieldName)
	f.Sortable = false
	f.UNF = false
	f.isSupplement = true
	return f
}
