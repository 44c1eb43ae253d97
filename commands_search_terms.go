package redis

import (
	"cmp"
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// The commands in this file are about the words of an index: dictionaries, spelling and synonyms.

// FTDictAdd adds terms to a dictionary for FTSpellCheck, and returns how many were new.
func (c cmdable) FTDictAdd(ctx context.Context, dict string, terms ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withElements(terms, "FT.DICTADD", dict)...))
}

// FTDictDel deletes terms from a dictionary, and returns how many it had.
func (c cmdable) FTDictDel(ctx context.Context, dict string, terms ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withElements(terms, "FT.DICTDEL", dict)...))
}

// FTDictDump returns the terms of a dictionary.
func (c cmdable) FTDictDump(ctx context.Context, dict string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "FT.DICTDUMP", dict))
}

// FTSpellCheck suggests corrections for the terms of a query that the index lacks.
func (c cmdable) FTSpellCheck(ctx context.Context, index, query string) *FTSpellCheckCmd {
	return c.FTSpellCheckWithArgs(ctx, index, query, nil)
}

// FTSpellCheckWithArgs is FTSpellCheck with options.
func (c cmdable) FTSpellCheckWithArgs(ctx context.Context, index, query string, options *FTSpellCheckOptions) *FTSpellCheckCmd {
	o := orZero(options)
	args := appendIfPositive([]any{"FT.SPELLCHECK", index, query}, "DISTANCE", o.Distance)
	if o.Terms != nil {
		args = append(args, "TERMS", o.Terms.Inclusion, o.Terms.Dictionary)
		args = append(args, o.Terms.Terms...)
	}
	args = appendIf(args, options != nil, "DIALECT", cmp.Or(max(o.Dialect, 0), defaultDialect))
	return run(ctx, c, newFTSpellCheckCmd(args...))
}

// FTSynUpdate adds terms to a group of synonyms.
func (c cmdable) FTSynUpdate(ctx context.Context, index string, groupID any, terms []any) *StatusCmd {
	return c.FTSynUpdateWithArgs(ctx, index, groupID, nil, terms)
}

// FTSynUpdateWithArgs is FTSynUpdate with options.
func (c cmdable) FTSynUpdateWithArgs(ctx context.Context, index string, groupID any, options *FTSynUpdateOptions, terms []any) *StatusCmd {
	args := appendIf([]any{"FT.SYNUPDATE", index, groupID}, orZero(options).SkipInitialScan, "SKIPINITIALSCAN")
	return run(ctx, c, NewStatusCmd(ctx, append(args, terms...)...))
}

// FTSynDump returns the terms that have synonyms.
func (c cmdable) FTSynDump(ctx context.Context, index string) *FTSynDumpCmd {
	return run(ctx, c, NewFTSynDumpCmd(ctx, "FT.SYNDUMP", index))
}

// FTSpellCheckOptions is the options of FTSpellCheckWithArgs.
type FTSpellCheckOptions struct {
	Distance int // the most edits in a correction, from 1 to 4
	Terms    *FTSpellCheckTerms
	Dialect  int // 2 if it is 0
}

// FTSpellCheckTerms names a dictionary whose terms are suggested too, or count as spelled right.
type FTSpellCheckTerms struct {
	Inclusion  string // "INCLUDE" for the first, "EXCLUDE" for the second
	Dictionary string
	Terms      []any
}

// SpellCheckTerms is FTSpellCheckTerms with flags. As in go-redis, no command takes it.
type SpellCheckTerms struct {
	Include    bool
	Exclude    bool
	Dictionary string
}

// SpellCheckResult is a term that the index lacks.
type SpellCheckResult struct {
	Term        string
	Suggestions []SpellCheckSuggestion
}

// SpellCheckSuggestion is a correction, with the share of documents that have it.
type SpellCheckSuggestion struct {
	Score      float64
	Suggestion string
}

// FTSpellCheckCmd is the reply to FT.SPELLCHECK.
type FTSpellCheckCmd struct{ rawResult[[]SpellCheckResult] }

func newFTSpellCheckCmd(args ...any) *FTSpellCheckCmd {
	cmd := new(FTSpellCheckCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *FTSpellCheckCmd) readReply(r *proto.Reader) error { return c.read(r, readSpellCheck) }

func readSpellCheck(r *proto.Reader) (results []SpellCheckResult, err error) {
	readSuggestions := proto.SliceOf(readSuggestion)
	if peekKind(r) != proto.KindMap {
		return proto.Slice(r, func(r *proto.Reader) (s SpellCheckResult, err error) {
			err = proto.Tuple(r, 3, proto.Skip, proto.Into(&s.Term, proto.String), proto.Into(&s.Suggestions, readSuggestions))
			return s, err
		})
	}
	readTerms := proto.PairsOf(func(r *proto.Reader) (s SpellCheckResult, err error) {
		err = proto.Seq(r, proto.Into(&s.Term, proto.String), proto.Into(&s.Suggestions, readSuggestions))
		return s, err
	})
	err = proto.Record(r, proto.Fields{"results": proto.Into(&results, readTerms)})
	return results, err
}

// readSuggestion reads RESP3's map of a word to its score, or RESP2's pair, which has the score first.
func readSuggestion(r *proto.Reader) (s SpellCheckSuggestion, err error) {
	word := proto.Into(&s.Suggestion, proto.String)
	score := proto.Into(&s.Score, proto.Float)
	if peekKind(r) == proto.KindMap {
		err = proto.Tuple(r, 2, word, score)
	} else {
		err = proto.Tuple(r, 2, score, word)
	}
	return s, err
}

// FTSynUpdateOptions is the options of FTSynUpdateWithArgs.
type FTSynUpdateOptions struct {
	SkipInitialScan bool // apply the change only to documents that are written from now on
}

// FTSynDumpResult is a term with the IDs of the groups of synonyms that it is in.
type FTSynDumpResult struct {
	Term     string
	Synonyms []string
}

// FTSynDumpCmd is the reply to FT.SYNDUMP.
type FTSynDumpCmd struct{ rawResult[[]FTSynDumpResult] }

func (c *FTSynDumpCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(func(r *proto.Reader) (s FTSynDumpResult, err error) {
		err = proto.Seq(r, proto.Into(&s.Term, proto.String), proto.Into(&s.Synonyms, readStrings))
		return s, err
	}))
}
