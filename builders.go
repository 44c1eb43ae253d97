package redis

import (
	"context"
	"fmt"
	"strings"
)

// A builder is another way to write a call of a search command, a method at a time. The larger
// ones have files of their own.

// A pendingCall is what every builder is started with.
type pendingCall struct {
	ctx    context.Context
	client *Client
	name   string // of the index, alias or dictionary
}

// A pendingQuery is a pendingCall about a query.
type pendingQuery struct {
	pendingCall
	query string
}

func unknownAction(action, known string) error {
	return fmt.Errorf("redis: the builder's action is %q, and must be %s", action, known)
}

// A DropIndexBuilder puts together a call of FTDropIndexWithArgs.
type DropIndexBuilder struct {
	pendingCall
	options FTDropIndexOptions
}

// NewDropIndexBuilder starts the deletion of an index.
func (c *Client) NewDropIndexBuilder(ctx context.Context, index string) *DropIndexBuilder {
	return &DropIndexBuilder{pendingCall: pendingCall{ctx, c, index}}
}

// Run makes the call.
func (b *DropIndexBuilder) Run() (string, error) {
	return b.client.FTDropIndexWithArgs(b.ctx, b.name, &b.options).Result()
}

// DeleteDocs sets the option of that name.
func (b *DropIndexBuilder) DeleteDocs() *DropIndexBuilder {
	b.options.DeleteDocs = true
	return b
}

// An FTInfoBuilder holds a call of FTInfo.
type FTInfoBuilder struct {
	pendingCall
}

// NewSearchInfoBuilder returns the call for an index.
func (c *Client) NewSearchInfoBuilder(ctx context.Context, index string) *FTInfoBuilder {
	return &FTInfoBuilder{pendingCall: pendingCall{ctx, c, index}}
}

// Run makes the call.
func (b *FTInfoBuilder) Run() (FTInfoResult, error) {
	return b.client.FTInfo(b.ctx, b.name).Result()
}

// A TagValsBuilder holds a call of FTTagVals.
type TagValsBuilder struct {
	pendingCall
	field string
}

// NewTagValsBuilder returns the call for a field.
func (c *Client) NewTagValsBuilder(ctx context.Context, index, field string) *TagValsBuilder {
	return &TagValsBuilder{pendingCall: pendingCall{ctx, c, index}, field: field}
}

// Run makes the call.
func (b *TagValsBuilder) Run() ([]string, error) {
	return b.client.FTTagVals(b.ctx, b.name, b.field).Result()
}

// An ExplainBuilder puts together a call of FTExplainWithArgs.
type ExplainBuilder struct {
	pendingQuery
	options FTExplainOptions
}

// NewExplainBuilder starts the call for a query.
func (c *Client) NewExplainBuilder(ctx context.Context, index, query string) *ExplainBuilder {
	return &ExplainBuilder{pendingQuery: pendingQuery{pendingCall{ctx, c, index}, query}}
}

// Run makes the call.
func (b *ExplainBuilder) Run() (string, error) {
	return b.client.FTExplainWithArgs(b.ctx, b.name, b.query, &b.options).Result()
}

// Dialect sets the option of that name.
func (b *ExplainBuilder) Dialect(version string) *ExplainBuilder {
	b.options.Dialect = version
	return b
}

// A SpellCheckBuilder puts together a call of FTSpellCheckWithArgs.
type SpellCheckBuilder struct {
	pendingQuery
	options FTSpellCheckOptions
}

// NewSpellCheckBuilder starts the call for a query.
func (c *Client) NewSpellCheckBuilder(ctx context.Context, index, query string) *SpellCheckBuilder {
	return &SpellCheckBuilder{pendingQuery: pendingQuery{pendingCall{ctx, c, index}, query}}
}

// Run makes the call.
func (b *SpellCheckBuilder) Run() ([]SpellCheckResult, error) {
	return b.client.FTSpellCheckWithArgs(b.ctx, b.name, b.query, &b.options).Result()
}

// Distance sets the option of that name.
func (b *SpellCheckBuilder) Distance(edits int) *SpellCheckBuilder {
	b.options.Distance = edits
	return b
}

// Dialect sets the option of that name.
func (b *SpellCheckBuilder) Dialect(version int) *SpellCheckBuilder {
	b.options.Dialect = version
	return b
}

// Terms sets the option of that name.
func (b *SpellCheckBuilder) Terms(include bool, dictionary string, terms ...any) *SpellCheckBuilder {
	inclusion := "EXCLUDE"
	if include {
		inclusion = "INCLUDE"
	}
	b.options.Terms = &FTSpellCheckTerms{Inclusion: inclusion, Dictionary: dictionary, Terms: terms}
	return b
}

// A SynUpdateBuilder puts together a call of FTSynUpdateWithArgs.
type SynUpdateBuilder struct {
	pendingCall
	groupID any
	options FTSynUpdateOptions
	terms   []any
}

// NewSynUpdateBuilder starts the call for a group of synonyms.
func (c *Client) NewSynUpdateBuilder(ctx context.Context, index string, groupID any) *SynUpdateBuilder {
	return &SynUpdateBuilder{pendingCall: pendingCall{ctx, c, index}, groupID: groupID}
}

// Run makes the call.
func (b *SynUpdateBuilder) Run() (string, error) {
	return b.client.FTSynUpdateWithArgs(b.ctx, b.name, b.groupID, &b.options, b.terms).Result()
}

// SkipInitialScan sets the option of that name.
func (b *SynUpdateBuilder) SkipInitialScan() *SynUpdateBuilder {
	b.options.SkipInitialScan = true
	return b
}

// Terms sets the terms to add.
func (b *SynUpdateBuilder) Terms(terms ...any) *SynUpdateBuilder {
	b.terms = terms
	return b
}

// An AliasBuilder chooses one of FTAliasAdd, FTAliasUpdate and FTAliasDel.
type AliasBuilder struct {
	pendingCall
	action string
	index  string
}

// NewAliasBuilder starts a call about an alias.
func (c *Client) NewAliasBuilder(ctx context.Context, alias string) *AliasBuilder {
	return &AliasBuilder{pendingCall: pendingCall{ctx, c, alias}}
}

// Run makes the call.
func (b *AliasBuilder) Run() (string, error) {
	switch b.action {
	case "add":
		return b.client.FTAliasAdd(b.ctx, b.index, b.name).Result()
	case "update":
		return b.client.FTAliasUpdate(b.ctx, b.index, b.name).Result()
	case "del":
		return b.client.FTAliasDel(b.ctx, b.name).Result()
	}
	return "", unknownAction(b.action, "add, update or del")
}

// Action chooses by name: "add", "update" or "del".
func (b *AliasBuilder) Action(action string) *AliasBuilder {
	b.action = strings.ToLower(strings.TrimSpace(action))
	return b
}

// Add chooses FTAliasAdd.
func (b *AliasBuilder) Add(index string) *AliasBuilder {
	b.index = index
	return b.Action("add")
}

// Update chooses FTAliasUpdate.
func (b *AliasBuilder) Update(index string) *AliasBuilder {
	b.index = index
	return b.Action("update")
}

// Del chooses FTAliasDel.
func (b *AliasBuilder) Del() *AliasBuilder { return b.Action("del") }

// A DictBuilder chooses one of FTDictAdd, FTDictDel and FTDictDump.
type DictBuilder struct {
	pendingCall
	action string
	terms  []any
}

// NewDictBuilder starts a call about a dictionary.
func (c *Client) NewDictBuilder(ctx context.Context, dict string) *DictBuilder {
	return &DictBuilder{pendingCall: pendingCall{ctx, c, dict}}
}

// Run makes the call.
func (b *DictBuilder) Run() (any, error) {
	switch b.action {
	case "add":
		return b.client.FTDictAdd(b.ctx, b.name, b.terms...).Result()
	case "del":
		return b.client.FTDictDel(b.ctx, b.name, b.terms...).Result()
	case "dump":
		return b.client.FTDictDump(b.ctx, b.name).Result()
	}
	return nil, unknownAction(b.action, "add, del or dump")
}

// Action chooses by name: "add", "del" or "dump".
func (b *DictBuilder) Action(action string) *DictBuilder {
	b.action = strings.ToLower(strings.TrimSpace(action))
	return b
}

// Add chooses FTDictAdd.
func (b *DictBuilder) Add(terms ...any) *DictBuilder {
	b.terms = terms
	return b.Action("add")
}

// Del chooses FTDictDel.
func (b *DictBuilder) Del(terms ...any) *DictBuilder {
	b.terms = terms
	return b.Action("del")
}

// Dump chooses FTDictDump.
func (b *DictBuilder) Dump() *DictBuilder { return b.Action("dump") }

// A CursorBuilder chooses one of FTCursorRead and FTCursorDel.
type CursorBuilder struct {
	pendingCall
	action   string
	cursorID int
	count    int
}

// NewCursorBuilder starts a call about a cursor.
func (c *Client) NewCursorBuilder(ctx context.Context, index string, cursorID int64) *CursorBuilder {
	return &CursorBuilder{pendingCall: pendingCall{ctx, c, index}, cursorID: int(cursorID)}
}

// Run makes the call.
func (b *CursorBuilder) Run() (any, error) {
	switch b.action {
	case "read":
		return b.client.FTCursorRead(b.ctx, b.name, b.cursorID, b.count).Result()
	case "del":
		return b.client.FTCursorDel(b.ctx, b.name, b.cursorID).Result()
	}
	return nil, unknownAction(b.action, "read or del")
}

// Action chooses by name: "read" or "del".
func (b *CursorBuilder) Action(action string) *CursorBuilder {
	b.action = strings.ToLower(strings.TrimSpace(action))
	return b
}

// Read chooses FTCursorRead.
func (b *CursorBuilder) Read() *CursorBuilder { return b.Action("read") }

// Del chooses FTCursorDel.
func (b *CursorBuilder) Del() *CursorBuilder { return b.Action("del") }

// Count says how many rows to read.
func (b *CursorBuilder) Count(rows int) *CursorBuilder {
	b.count = rows
	return b
}
