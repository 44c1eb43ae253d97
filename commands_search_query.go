package redis

import (
	"cmp"
	"context"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

const (
	// defaultPageSize is how many documents a search returns unless it says otherwise.
	defaultPageSize = 10
	// firstLazyDialect is the one from which a search stops counting when its page is full.
	firstLazyDialect = 4
)

// FTSearch returns the number of documents that match a query, and the best ten. The query is
// code: pass users' text in the Params of FTSearchWithArgs.
func (c cmdable) FTSearch(ctx context.Context, index, query string) *FTSearchCmd {
	return c.FTSearchWithArgs(ctx, index, query, nil)
}

// FTSearchWithArgs is FTSearch with options.
func (c cmdable) FTSearchWithArgs(ctx context.Context, index, query string, options *FTSearchOptions) *FTSearchCmd {
	args := appendSearchOptions([]any{"FT.SEARCH", index, query}, options)
	return run(ctx, c, newFTSearchCmd(orZero(options), args))
}

// SearchQuery is the arguments of FT.SEARCH from the query on.
type SearchQuery []any

// FTSearchQuery returns what FTSearchWithArgs would send after the index, for FT.PROFILE.
func FTSearchQuery(query string, options *FTSearchOptions) (SearchQuery, error) {
	return validArgs(appendSearchOptions([]any{query}, options))
}

func appendSearchOptions(args []any, o *FTSearchOptions) []any {
	if o == nil {
		return args
	}
	args = appendIf(args, o.NoContent, "NOCONTENT")
	args = appendIf(args, o.Verbatim, "VERBATIM")
	args = appendIf(args, o.NoStopWords, "NOSTOPWORDS")
	args = appendIf(args, o.WithScores, "WITHSCORES")
	args = appendIf(args, o.WithPayloads, "WITHPAYLOADS")
	args = appendIf(args, o.WithSortKeys, "WITHSORTKEYS")
	args = appendSearchScope(args, o)
	args = appendIfPositive(args, "SLOP", o.Slop)
	args = appendIfPositive(args, "TIMEOUT", o.Timeout)
	args = appendIf(args, o.InOrder, "INORDER")
	args = appendOption(args, "LANGUAGE", o.Language)
	args = appendOption(args, "EXPANDER", o.Expander)
	args = appendOption(args, "SCORER", o.Scorer)
	args = appendIf(args, o.ExplainScore, "EXPLAINSCORE")
	args = appendOption(args, "PAYLOAD", o.Payload)
	if o.SortBy != nil {
		args = append(args, "SORTBY")
		for _, by := range o.SortBy {
			args = appendSortField(args, by)
		}
		args = appendIf(args, o.SortByWithCount, "WITHCOUNT")
	}
	if o.CountOnly {
		args = append(args, "LIMIT", 0, 0)
	} else {
		args = appendPage(args, o.LimitOffset, o.Limit)
	}
	return appendParams(args, o.Params, o.DialectVersion)
}

// appendSearchScope appends the options that narrow down the documents and their fields.
func appendSearchScope(args []any, o *FTSearchOptions) []any {
	for _, f := range o.Filters {
		args = append(args, "FILTER", f.FieldName, f.Min, f.Max)
	}
	for _, f := range o.GeoFilter {
		args = append(args, "GEOFILTER", f.FieldName, f.Longitude, f.Latitude, f.Radius, f.Unit)
	}
	if o.InKeys != nil {
		args = appendCounted(args, "INKEYS", o.InKeys)
	}
	if o.InFields != nil {
		args = appendCounted(args, "INFIELDS", o.InFields)
	}
	if o.Return == nil {
		return args
	}
	var fields []any
	for _, f := range o.Return {
		fields = appendAliased(fields, f.FieldName, f.As)
	}
	return appendCounted(args, "RETURN", fields)
}

// appendPage appends which results to return, unless that is left to the server: by zeros, or by a negative number.
func appendPage(args []any, offset, limit int) []any {
	isChosen := min(offset, limit) >= 0 && max(offset, limit) > 0
	return appendIf(args, isChosen, "LIMIT", offset, cmp.Or(limit, defaultPageSize))
}

// FTSearchOptions is the options of FTSearchWithArgs. A zero field is left to the server.
type FTSearchOptions struct {
	NoContent       bool // return no fields
	Verbatim        bool // do not stem
	NoStopWords     bool
	WithScores      bool
	WithPayloads    bool
	WithSortKeys    bool
	Filters         []FTSearchFilter
	GeoFilter       []FTSearchGeoFilter
	InKeys          []any
	InFields        []any
	Return          []FTSearchReturn // nil for all fields
	Slop            int              // the most words between the query's
	Timeout         int              // in milliseconds
	InOrder         bool
	Language        string
	Expander        string
	Scorer          string
	ExplainScore    bool // RawVal has the explanations
	Payload         string
	SortBy          []FTSearchSortBy // servers take only one
	SortByWithCount bool             // count all matches, where sorting could stop early
	LimitOffset     int
	Limit           int            // 10 if it is 0
	CountOnly       bool           // return only Total
	Params          map[string]any // the values for the query's $names
	DialectVersion  int            // 2 if it is 0
}

// FTSearchFilter is a range of a numeric field.
type FTSearchFilter struct {
	FieldName any
	Min       any
	Max       any
}

// FTSearchGeoFilter is a circle that a geo field must be in.
type FTSearchGeoFilter struct {
	FieldName string
	Longitude float64
	Latitude  float64
	Radius    float64
	Unit      string // "m", "km", "mi" or "ft"
}

// FTSearchReturn is a field to return, under another name if As is set.
type FTSearchReturn struct {
	FieldName string
	As        string
}

// FTSearchSortBy is a field to sort by, upwards unless Desc is set.
type FTSearchSortBy struct {
	FieldName string
	Asc       bool
	Desc      bool
}

// FTSearchResult is a page of the documents that match a query.
type FTSearchResult struct {
	Total int // on all pages
	Docs  []Document
	// Warnings say why the result may be incomplete, such as a timeout. RESP2 hides most of them.
	Warnings []string
}

// Document is a match. Its pointers are nil unless they were asked for, and it has them.
type Document struct {
	ID      string // its key
	Score   *float64
	Payload *string
	SortKey *string
	Fields  map[string]string // empty if it has expired during the search
	Error   error             // why the server could not load the fields
}

// FTSearchCmd is the reply to FT.SEARCH.
type FTSearchCmd struct {
	rawResult[FTSearchResult]
	// parts are what RESP2 has after each document's ID, and RESP3 has by these names.
	parts []string

	offset, limit int
	countsAll     bool // the total is of all matches, and not of those that are returned
}

func newFTSearchCmd(o FTSearchOptions, args []any) *FTSearchCmd {
	cmd := &FTSearchCmd{
		offset: o.LimitOffset, limit: cmp.Or(o.Limit, defaultPageSize),
		countsAll: o.DialectVersion < firstLazyDialect || (o.SortBy != nil && o.SortByWithCount),
	}
	cmd.s.SetArgs(args)
	if o.WithScores {
		cmd.parts = append(cmd.parts, "score")
	}
	if o.WithPayloads {
		cmd.parts = append(cmd.parts, "payload")
	}
	if o.WithSortKeys {
		cmd.parts = append(cmd.parts, "sortkey")
	}
	return cmd
}

func (c *FTSearchCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (FTSearchResult, error) {
		page := emptyPage[Document]()
		var err error
		if peekKind(r) == proto.KindMap {
			err = proto.EachField(r, func(name string) error { return page.readField(r, name, readDocument) })
			page.results = c.fromOffset(page.results, page.total)
		} else {
			err = c.readFlat(r, &page)
		}
		for i := range page.results {
			if page.results[i].Fields == nil {
				page.results[i].Fields = map[string]string{}
			}
		}
		return FTSearchResult{Total: page.total, Docs: page.results, Warnings: page.warnings}, err
	})
}

// fromOffset drops the documents before the offset, which a cluster's coordinator sends too in RESP3.
// A page that heeds the offset is always shorter than such a one.
func (c *FTSearchCmd) fromOffset(docs []Document, total int) []Document {
	isTooLong := len(docs) > c.limit || (c.countsAll && len(docs) == total)
	if hasOffset := c.offset > 0 && c.limit > 0; !hasOffset || !isTooLong {
		return docs
	}
	return docs[min(c.offset, len(docs)):]
}

// readFlat reads the reply in RESP2: the total, and then the parts of all documents in one row.
func (c *FTSearchCmd) readFlat(r *proto.Reader, page *searchPage[Document]) (err error) {
	if _, err := proto.Len(r); err != nil {
		return err
	}
	page.total, err = readCount(r)
	for err == nil && r.HasMore() {
		if peekKind(r).IsError() {
			err = page.readWarnings(r)
			continue
		}
		page.results = append(page.results, Document{})
		err = c.readFlatDocument(r, &page.results[len(page.results)-1])
	}
	return err
}

func (c *FTSearchCmd) readFlatDocument(r *proto.Reader, doc *Document) error {
	if err := readDocumentPart(r, doc, "id"); err != nil {
		return err
	}
	for _, part := range c.parts {
		if err := readDocumentPart(r, doc, part); err != nil {
			return err
		}
	}
	if hasFields := peekKind(r).IsAggregate() || r.PeekNull(); hasFields {
		return readDocumentPart(r, doc, "extra_attributes")
	}
	return nil
}

func readDocument(r *proto.Reader) (doc Document, err error) {
	err = proto.EachField(r, func(name string) error { return readDocumentPart(r, &doc, name) })
	return doc, err
}

var (
	readOptionalString = proto.PointerTo(proto.String)
	readOptionalScore  = proto.PointerTo(readScore)
)

// readDocumentPart reads the part that has this name in RESP3, unless that is unknown.
func readDocumentPart(r *proto.Reader, doc *Document, name string) (err error) {
	switch name {
	case "id":
		doc.ID, err = proto.Optional(r, proto.String)
	case "score":
		doc.Score, err = proto.Optional(r, readOptionalScore)
	case "payload":
		doc.Payload, err = proto.Optional(r, readOptionalString)
	case "sortkey":
		doc.SortKey, err = proto.Optional(r, readOptionalString)
	case "extra_attributes":
		doc.Fields, err = proto.Optional(r, readStringMap)
		if fault.IsReply(err) {
			doc.Error = err
			return nil
		}
	}
	return err
}

// readScore reads a score, which may come in an array with its explanation.
func readScore(r *proto.Reader) (float64, error) {
	if peekKind(r).IsAggregate() {
		return proto.Within(proto.Float)(r)
	}
	return proto.Float(r)
}
