package redis

import (
	"context"
	"strconv"
	"strings"
)

// FTCreate creates an index of the hashes or JSON documents that options select. The server
// indexes those that exist in the background.
func (c cmdable) FTCreate(ctx context.Context, index string, options *FTCreateOptions, schema ...*FieldSchema) *StatusCmd {
	args := append(appendIndexOptions([]any{"FT.CREATE", index}, orZero(options)), "SCHEMA")
	if len(schema) == 0 {
		args = append(args, invalid("FT.CREATE needs a schema of at least one field"))
	}
	for _, field := range schema {
		args = appendField(args, orZero(field))
	}
	return run(ctx, c, NewStatusCmd(ctx, args...))
}

// FTAlter adds fields to an index. definition has them in the words of FT.CREATE, such as "size", "NUMERIC".
func (c cmdable) FTAlter(ctx context.Context, index string, skipInitialScan bool, definition []any) *StatusCmd {
	args := appendIf([]any{"FT.ALTER", index}, skipInitialScan, "SKIPINITIALSCAN")
	args = append(args, "SCHEMA", "ADD")
	return run(ctx, c, NewStatusCmd(ctx, append(args, definition...)...))
}

// FTDropIndex deletes an index, and keeps its documents.
func (c cmdable) FTDropIndex(ctx context.Context, index string) *StatusCmd {
	return c.FTDropIndexWithArgs(ctx, index, nil)
}

// FTDropIndexWithArgs is FTDropIndex with options.
func (c cmdable) FTDropIndexWithArgs(ctx context.Context, index string, options *FTDropIndexOptions) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendIf([]any{"FT.DROPINDEX", index}, orZero(options).DeleteDocs, "DD")...))
}

func appendIndexOptions(args []any, o FTCreateOptions) []any {
	if o.OnHash && o.OnJSON {
		return append(args, invalid("FT.CREATE takes only one of OnHash and OnJSON"))
	}
	args = appendIf(args, o.OnHash, "ON", "HASH")
	args = appendIf(args, o.OnJSON, "ON", "JSON")
	if o.Prefix != nil {
		args = appendCounted(args, "PREFIX", o.Prefix)
	}
	args = appendOption(args, "FILTER", o.Filter)
	args = appendOption(args, "LANGUAGE", o.DefaultLanguage)
	args = appendOption(args, "LANGUAGE_FIELD", o.LanguageField)
	args = appendIfPositive(args, "SCORE", o.Score)
	args = appendOption(args, "SCORE_FIELD", o.ScoreField)
	args = appendOption(args, "PAYLOAD_FIELD", o.PayloadField)
	args = appendIf(args, o.MaxTextFields > 0, "MAXTEXTFIELDS")
	args = appendIf(args, o.NoOffsets, "NOOFFSETS")
	args = appendIfPositive(args, "TEMPORARY", o.Temporary)
	args = appendIf(args, o.NoHL, "NOHL")
	args = appendIf(args, o.NoFields, "NOFIELDS")
	args = appendIf(args, o.NoFreqs, "NOFREQS")
	if o.StopWords != nil {
		args = appendCounted(args, "STOPWORDS", o.StopWords)
	}
	return appendIf(args, o.SkipInitialScan, "SKIPINITIALSCAN")
}

func appendField(args []any, f FieldSchema) []any {
	switch {
	case f.FieldName == "" || f.FieldType.String() == "":
		return append(args, invalid("each field of a schema needs a FieldName and a FieldType, and one has %q and %d", f.FieldName, f.FieldType))
	case f.VectorArgs != nil && f.FieldType != SearchFieldTypeVector:
		return append(args, invalid("the field %q has VectorArgs, and is no vector", f.FieldName))
	case f.GeoShapeFieldType != "" && f.FieldType != SearchFieldTypeGeoShape:
		return append(args, invalid("the field %q has a GeoShapeFieldType, and is no shape", f.FieldName))
	}
	args = append(appendAliased(args, f.FieldName, f.As), f.FieldType.String())
	if f.VectorArgs != nil {
		args = appendVectorIndex(args, f.FieldName, *f.VectorArgs)
	}
	args = appendIf(args, f.GeoShapeFieldType != "", f.GeoShapeFieldType)
	args = appendIf(args, f.NoStem, "NOSTEM")
	args = appendOption(args, "PHONETIC", f.PhoneticMatcher)
	args = appendIfPositive(args, "WEIGHT", f.Weight)
	args = appendOption(args, "SEPARATOR", f.Separator)
	args = appendIf(args, f.CaseSensitive, "CASESENSITIVE")
	args = appendIf(args, f.WithSuffixtrie, "WITHSUFFIXTRIE")
	args = appendIf(args, f.IndexEmpty, "INDEXEMPTY")
	args = appendIf(args, f.IndexMissing, "INDEXMISSING")
	// The server takes these for all types of field, and only after a type's own options.
	args = appendIf(args, f.Sortable, "SORTABLE")
	args = appendIf(args, f.UNF, "UNF")
	return appendIf(args, f.NoIndex, "NOINDEX")
}

func appendVectorIndex(args []any, field string, v FTVectorArgs) []any {
	switch {
	case countTrue(v.FlatOptions != nil, v.HNSWOptions != nil, v.VamanaOptions != nil) != 1:
		return append(args, invalid("the vector %q needs exactly one of FlatOptions, HNSWOptions and VamanaOptions", field))
	case v.FlatOptions != nil:
		return appendCounted(args, "FLAT", flatAttributes(*v.FlatOptions))
	case v.HNSWOptions != nil:
		return appendCounted(args, "HNSW", hnswAttributes(*v.HNSWOptions))
	}
	return appendCounted(args, "SVS-VAMANA", vamanaAttributes(*v.VamanaOptions))
}

// vectorAttributes returns those that every algorithm needs.
func vectorAttributes(elementType string, dim int, metric string) []any {
	if elementType == "" || dim == 0 || metric == "" {
		return []any{invalid("a vector field needs a Type, a Dim and a DistanceMetric")}
	}
	return []any{"TYPE", elementType, "DIM", dim, "DISTANCE_METRIC", metric}
}

func flatAttributes(o FTFlatOptions) []any {
	args := vectorAttributes(o.Type, o.Dim, o.DistanceMetric)
	args = appendIfPositive(args, "INITIAL_CAP", o.InitialCapacity)
	return appendIfPositive(args, "BLOCK_SIZE", o.BlockSize)
}

func hnswAttributes(o FTHNSWOptions) []any {
	args := vectorAttributes(o.Type, o.Dim, o.DistanceMetric)
	args = appendIfPositive(args, "INITIAL_CAP", o.InitialCapacity)
	args = appendIfPositive(args, "M", o.MaxEdgesPerNode)
	args = appendIfPositive(args, "EF_CONSTRUCTION", o.MaxAllowedEdgesPerNode)
	args = appendIfPositive(args, "EF_RUNTIME", o.EFRunTime)
	args = appendIfPositive(args, "EPSILON", o.Epsilon)
	args = appendIf(args, o.Rerank || o.HasRerank, "RERANK", boolWord(o.Rerank))
	args = appendOption(args, "COMPRESSION", o.Compression)
	return appendIf(args, o.TrainingThreshold > 0 || o.HasTrainingThreshold, "TRAINING_THRESHOLD", o.TrainingThreshold)
}

func vamanaAttributes(o FTVamanaOptions) []any {
	args := vectorAttributes(o.Type, o.Dim, o.DistanceMetric)
	args = appendOption(args, "COMPRESSION", o.Compression)
	args = appendIfPositive(args, "CONSTRUCTION_WINDOW_SIZE", o.ConstructionWindowSize)
	args = appendIfPositive(args, "GRAPH_MAX_DEGREE", o.GraphMaxDegree)
	args = appendIfPositive(args, "SEARCH_WINDOW_SIZE", o.SearchWindowSize)
	args = appendIfPositive(args, "EPSILON", o.Epsilon)
	args = appendIfPositive(args, "TRAINING_THRESHOLD", o.TrainingThreshold)
	return appendIfPositive(args, "REDUCE", o.ReduceDim)
}

func boolWord(b bool) string { return strings.ToUpper(strconv.FormatBool(b)) }

// FTCreateOptions says which keys an index covers, and what it keeps of them. A zero field is left to the server.
type FTCreateOptions struct {
	OnHash          bool
	OnJSON          bool
	Prefix          []any  // of the keys; all keys if there is none
	Filter          string // an expression that a document must pass
	DefaultLanguage string // for stemming
	LanguageField   string
	Score           float64 // of a document without a ScoreField, from 0 to 1
	ScoreField      string
	PayloadField    string
	MaxTextFields   int // above 0, leave room for more than 32 text fields
	NoOffsets       bool
	Temporary       int // delete the index and its documents after this many idle seconds
	NoHL            bool
	NoFields        bool
	NoFreqs         bool
	StopWords       []any // empty for none, nil for the English ones
	SkipInitialScan bool  // index only what is written from now on
}

// FTDropIndexOptions is the options of FTDropIndexWithArgs.
type FTDropIndexOptions struct {
	DeleteDocs bool // delete the documents too
}

// A SearchFieldType is how a field is indexed.
type SearchFieldType int

// The types of field.
const (
	SearchFieldTypeInvalid SearchFieldType = iota
	SearchFieldTypeNumeric
	SearchFieldTypeTag
	SearchFieldTypeText
	SearchFieldTypeGeo
	SearchFieldTypeVector
	SearchFieldTypeGeoShape
)

var fieldTypeNames = map[SearchFieldType]string{
	SearchFieldTypeNumeric: "NUMERIC", SearchFieldTypeTag: "TAG", SearchFieldTypeText: "TEXT",
	SearchFieldTypeGeo: "GEO", SearchFieldTypeVector: "VECTOR", SearchFieldTypeGeoShape: "GEOSHAPE",
}

// String returns the server's name for t, or "" if it has none.
func (t SearchFieldType) String() string { return fieldTypeNames[t] }

// FieldSchema is one field of an index.
type FieldSchema struct {
	FieldName         string // of a hash, or a JSON path
	As                string // its name in queries, if that is another
	FieldType         SearchFieldType
	Sortable          bool
	UNF               bool // sort by the value as it is, and not in lower case
	NoStem            bool
	NoIndex           bool   // only sort by it
	PhoneticMatcher   string // such as "dm:en"
	Weight            float64
	Separator         string // between tags; a comma if it is empty
	CaseSensitive     bool
	WithSuffixtrie    bool // speed up searches for *parts*
	VectorArgs        *FTVectorArgs
	GeoShapeFieldType string // "FLAT" or "SPHERICAL"
	IndexEmpty        bool   // let queries find empty values
	IndexMissing      bool   // let queries find documents without the field
}

// FTVectorArgs chooses the algorithm of a vector field. Set exactly one.
type FTVectorArgs struct {
	FlatOptions   *FTFlatOptions
	HNSWOptions   *FTHNSWOptions
	VamanaOptions *FTVamanaOptions
}

// FTFlatOptions describes an exact index of vectors. The first three fields are required.
type FTFlatOptions struct {
	Type            string // such as "FLOAT32"
	Dim             int
	DistanceMetric  string // "L2", "IP" or "COSINE"
	InitialCapacity int
	BlockSize       int
}

// FTHNSWOptions describes an approximate index of vectors. It begins as FTFlatOptions does.
type FTHNSWOptions struct {
	Type                   string
	Dim                    int
	DistanceMetric         string
	InitialCapacity        int
	MaxEdgesPerNode        int // the server's M
	MaxAllowedEdgesPerNode int // the server's EF_CONSTRUCTION
	EFRunTime              int
	Epsilon                float64
	Rerank                 bool
	HasRerank              bool // send Rerank even if it is false
	Compression            string
	TrainingThreshold      int
	HasTrainingThreshold   bool // send TrainingThreshold even if it is 0
}

// FTVamanaOptions describes an approximate index that can compress its vectors. It begins as
// FTFlatOptions does, and needs Redis 8.2.
type FTVamanaOptions struct {
	Type                   string
	Dim                    int
	DistanceMetric         string
	Compression            string // such as "LVQ8"
	ConstructionWindowSize int
	GraphMaxDegree         int
	SearchWindowSize       int
	Epsilon                float64
	TrainingThreshold      int
	ReduceDim              int
}
