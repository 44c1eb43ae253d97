package redis

import "context"

// A CreateIndexBuilder puts together a call of FTCreate.
type CreateIndexBuilder struct {
	pendingCall
	options FTCreateOptions
	schema  []*FieldSchema
}

// NewCreateIndexBuilder starts the description of an index.
func (c *Client) NewCreateIndexBuilder(ctx context.Context, index string) *CreateIndexBuilder {
	return &CreateIndexBuilder{pendingCall: pendingCall{ctx, c, index}}
}

// Run makes the call.
func (b *CreateIndexBuilder) Run() (string, error) {
	return b.client.FTCreate(b.ctx, b.name, &b.options, b.schema...).Result()
}

// Schema adds a field.
func (b *CreateIndexBuilder) Schema(field *FieldSchema) *CreateIndexBuilder {
	b.schema = append(b.schema, field)
	return b
}

// OnHash sets the option of that name.
func (b *CreateIndexBuilder) OnHash() *CreateIndexBuilder {
	b.options.OnHash = true
	return b
}

// OnJSON sets the option of that name.
func (b *CreateIndexBuilder) OnJSON() *CreateIndexBuilder {
	b.options.OnJSON = true
	return b
}

// NoOffsets sets the option of that name.
func (b *CreateIndexBuilder) NoOffsets() *CreateIndexBuilder {
	b.options.NoOffsets = true
	return b
}

// NoHL sets the option of that name.
func (b *CreateIndexBuilder) NoHL() *CreateIndexBuilder {
	b.options.NoHL = true
	return b
}

// NoFields sets the option of that name.
func (b *CreateIndexBuilder) NoFields() *CreateIndexBuilder {
	b.options.NoFields = true
	return b
}

// NoFreqs sets the option of that name.
func (b *CreateIndexBuilder) NoFreqs() *CreateIndexBuilder {
	b.options.NoFreqs = true
	return b
}

// SkipInitialScan sets the option of that name.
func (b *CreateIndexBuilder) SkipInitialScan() *CreateIndexBuilder {
	b.options.SkipInitialScan = true
	return b
}

// Prefix sets the option of that name.
func (b *CreateIndexBuilder) Prefix(prefixes ...any) *CreateIndexBuilder {
	b.options.Prefix = prefixes
	return b
}

// StopWords sets the option of that name.
func (b *CreateIndexBuilder) StopWords(words ...any) *CreateIndexBuilder {
	b.options.StopWords = words
	return b
}

// Filter sets the option of that name.
func (b *CreateIndexBuilder) Filter(expression string) *CreateIndexBuilder {
	b.options.Filter = expression
	return b
}

// DefaultLanguage sets the option of that name.
func (b *CreateIndexBuilder) DefaultLanguage(language string) *CreateIndexBuilder {
	b.options.DefaultLanguage = language
	return b
}

// LanguageField sets the option of that name.
func (b *CreateIndexBuilder) LanguageField(field string) *CreateIndexBuilder {
	b.options.LanguageField = field
	return b
}

// Score sets the option of that name.
func (b *CreateIndexBuilder) Score(score float64) *CreateIndexBuilder {
	b.options.Score = score
	return b
}

// ScoreField sets the option of that name.
func (b *CreateIndexBuilder) ScoreField(field string) *CreateIndexBuilder {
	b.options.ScoreField = field
	return b
}

// PayloadField sets the option of that name.
func (b *CreateIndexBuilder) PayloadField(field string) *CreateIndexBuilder {
	b.options.PayloadField = field
	return b
}

// Temporary sets the option of that name.
func (b *CreateIndexBuilder) Temporary(seconds int) *CreateIndexBuilder {
	b.options.Temporary = seconds
	return b
}
