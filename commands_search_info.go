package redis

import (
	"context"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// FTInfo describes an index. RawVal has the fields that FTInfoResult lacks.
func (c cmdable) FTInfo(ctx context.Context, index string) *FTInfoCmd {
	return run(ctx, c, newFTInfoCmd("FT.INFO", index))
}

// FTInfoResult describes an index. The averages are text, which is "nan" while there is nothing to average.
type FTInfoResult struct {
	IndexErrors              IndexErrors
	Attributes               []FTAttribute
	BytesPerRecordAvg        string
	Cleaning                 int
	CursorStats              CursorStats
	DialectStats             map[string]int
	DocTableSizeMB           float64
	FieldStatistics          []FieldStatistic
	GCStats                  GCStats
	GeoshapesSzMB            float64
	HashIndexingFailures     int
	IndexDefinition          IndexDefinition
	IndexName                string
	IndexOptions             []string
	Indexing                 int // above 0 while existing documents are being indexed
	InvertedSzMB             float64
	KeyTableSizeMB           float64
	MaxDocID                 int
	NumDocs                  int
	NumRecords               int
	NumTerms                 int
	NumberOfUses             int
	OffsetBitsPerRecordAvg   string
	OffsetVectorsSzMB        float64
	OffsetsPerTermAvg        string
	PercentIndexed           float64 // from 0 to 1
	RecordsPerDocAvg         string
	SortableValuesSizeMB     float64
	TagOverheadSzMB          float64
	TextOverheadSzMB         float64
	TotalIndexMemorySzMB     float64
	TotalIndexingTime        int // in milliseconds
	TotalInvertedIndexBlocks int
	VectorIndexSzMB          float64
}

// IndexDefinition says which keys an index covers.
type IndexDefinition struct {
	KeyType      string // "HASH" or "JSON"
	Prefixes     []string
	DefaultScore float64
}

// FTAttribute is a field of an index. From Algorithm on it describes a vector.
type FTAttribute struct {
	Identifier        string // its name in the document
	Attribute         string // its name in queries
	Type              string
	Weight            float64
	Sortable          bool
	NoStem            bool
	NoIndex           bool
	UNF               bool
	PhoneticMatcher   string
	CaseSensitive     bool
	WithSuffixtrie    bool
	Algorithm         string
	DataType          string
	Dim               int
	DistanceMetric    string
	M                 int
	EFConstruction    int
	Compression       string
	TrainingThreshold int
}

// IndexErrors tells of the documents that could not be indexed.
type IndexErrors struct {
	IndexingFailures     int
	LastIndexingError    string
	LastIndexingErrorKey string
}

// FieldStatistic is the IndexErrors of one field.
type FieldStatistic struct {
	Identifier  string
	Attribute   string
	IndexErrors IndexErrors
}

// CursorStats counts the open cursors of the server, and of the index.
type CursorStats struct {
	GlobalIdle    int
	GlobalTotal   int
	IndexCapacity int
	IndexTotal    int
}

// GCStats describes an index's garbage collection.
type GCStats struct {
	BytesCollected       int
	TotalMsRun           int
	TotalCycles          int
	AverageCycleTimeMs   string
	LastRunTimeMs        int
	GCNumericTreesMissed int
	GCBlocksDenied       int
}

// FTInfoCmd is the reply to FT.INFO.
type FTInfoCmd struct{ rawResult[FTInfoResult] }

func newFTInfoCmd(args ...any) *FTInfoCmd {
	cmd := new(FTInfoCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *FTInfoCmd) readReply(r *proto.Reader) error { return c.read(r, readIndexInfo) }

// readAverage drops the sign that some platforms give NaN.
var readAverage = proto.Convert(proto.String, func(text string) string { return strings.Replace(text, "-nan", "nan", 1) })

func readIndexInfo(r *proto.Reader) (i FTInfoResult, err error) {
	attributes := proto.Into(&i.Attributes, proto.SliceOf(readAttribute))
	err = proto.Record(r, proto.Fields{
		"index_name":                  proto.Into(&i.IndexName, proto.String),
		"index_options":               proto.Into(&i.IndexOptions, readStrings),
		"index_definition":            proto.Into(&i.IndexDefinition, readIndexDefinition),
		"attributes":                  attributes,
		"fields":                      attributes, // Kvrocks's name
		"num_docs":                    proto.Into(&i.NumDocs, readCount),
		"max_doc_id":                  proto.Into(&i.MaxDocID, readCount),
		"num_terms":                   proto.Into(&i.NumTerms, readCount),
		"num_records":                 proto.Into(&i.NumRecords, readCount),
		"inverted_sz_mb":              proto.Into(&i.InvertedSzMB, proto.Float),
		"vector_index_sz_mb":          proto.Into(&i.VectorIndexSzMB, proto.Float),
		"total_inverted_index_blocks": proto.Into(&i.TotalInvertedIndexBlocks, readCount),
		"offset_vectors_sz_mb":        proto.Into(&i.OffsetVectorsSzMB, proto.Float),
		"doc_table_size_mb":           proto.Into(&i.DocTableSizeMB, proto.Float),
		"sortable_values_size_mb":     proto.Into(&i.SortableValuesSizeMB, proto.Float),
		"key_table_size_mb":           proto.Into(&i.KeyTableSizeMB, proto.Float),
		"tag_overhead_sz_mb":          proto.Into(&i.TagOverheadSzMB, proto.Float),
		"text_overhead_sz_mb":         proto.Into(&i.TextOverheadSzMB, proto.Float),
		"total_index_memory_sz_mb":    proto.Into(&i.TotalIndexMemorySzMB, proto.Float),
		"geoshapes_sz_mb":             proto.Into(&i.GeoshapesSzMB, proto.Float),
		"records_per_doc_avg":         proto.Into(&i.RecordsPerDocAvg, readAverage),
		"bytes_per_record_avg":        proto.Into(&i.BytesPerRecordAvg, readAverage),
		"offsets_per_term_avg":        proto.Into(&i.OffsetsPerTermAvg, readAverage),
		"offset_bits_per_record_avg":  proto.Into(&i.OffsetBitsPerRecordAvg, readAverage),
		"hash_indexing_failures":      proto.Into(&i.HashIndexingFailures, readCount),
		"total_indexing_time":         proto.Into(&i.TotalIndexingTime, readCount),
		"indexing":                    proto.Into(&i.Indexing, readCount),
		"percent_indexed":             proto.Into(&i.PercentIndexed, proto.Float),
		"number_of_uses":              proto.Into(&i.NumberOfUses, readCount),
		"cleaning":                    proto.Into(&i.Cleaning, readCount),
		"gc_stats":                    proto.Into(&i.GCStats, readGCStats),
		"cursor_stats":                proto.Into(&i.CursorStats, readCursorStats),
		"dialect_stats":               proto.Into(&i.DialectStats, proto.MapOf(readCount)),
		"Index Errors":                proto.Into(&i.IndexErrors, readIndexErrors),
		"field statistics":            proto.Into(&i.FieldStatistics, proto.SliceOf(readFieldStatistic)),
	})
	return i, err
}

func readIndexDefinition(r *proto.Reader) (d IndexDefinition, err error) {
	err = proto.Record(r, proto.Fields{
		"key_type":      proto.Into(&d.KeyType, proto.String),
		"prefixes":      proto.Into(&d.Prefixes, readStrings),
		"default_score": proto.Into(&d.DefaultScore, proto.Float),
	})
	return d, err
}

// readAttribute reads names with values, and flags. RESP3 has the flags in a list, and RESP2 among
// the names, where an unknown word can only be passed over by itself.
func readAttribute(r *proto.Reader) (a FTAttribute, err error) {
	flags := map[string]*bool{
		"sortable": &a.Sortable, "nostem": &a.NoStem, "noindex": &a.NoIndex, "unf": &a.UNF,
		"casesensitive": &a.CaseSensitive, "withsuffixtrie": &a.WithSuffixtrie,
	}
	raise := func(word string) {
		if flag := flags[strings.ToLower(word)]; flag != nil {
			*flag = true
		}
	}
	fields := attributeFields(&a)
	fields["flags"] = func(r *proto.Reader) error {
		words, err := readStrings(r)
		for _, word := range words {
			raise(word)
		}
		return err
	}

	hasOnlyPairs := peekKind(r) == proto.KindMap
	_, err = proto.Len(r)
	for err == nil && r.HasMore() {
		var value any
		value, err = proto.Element(r)
		word, _ := value.(string)
		switch field := fields[strings.ToLower(word)]; {
		case err != nil:
		case field != nil:
			err = r.One(field)
		case hasOnlyPairs:
			err = r.One(proto.Skip)
		default:
			raise(word)
		}
	}
	return a, err
}

// attributeFields has the names in lower case.
func attributeFields(a *FTAttribute) proto.Fields {
	return proto.Fields{
		"identifier":         proto.Into(&a.Identifier, proto.String),
		"attribute":          proto.Into(&a.Attribute, proto.String),
		"type":               proto.Into(&a.Type, proto.String),
		"weight":             proto.Into(&a.Weight, proto.Float),
		"phonetic":           proto.Into(&a.PhoneticMatcher, proto.String),
		"algorithm":          proto.Into(&a.Algorithm, proto.String),
		"data_type":          proto.Into(&a.DataType, proto.String),
		"dim":                proto.Into(&a.Dim, readCount),
		"distance_metric":    proto.Into(&a.DistanceMetric, proto.String),
		"m":                  proto.Into(&a.M, readCount),
		"ef_construction":    proto.Into(&a.EFConstruction, readCount),
		"compression":        proto.Into(&a.Compression, proto.String),
		"training_threshold": proto.Into(&a.TrainingThreshold, readCount),
		"separator":          proto.Skip, // which may be the letter M
	}
}

func readIndexErrors(r *proto.Reader) (e IndexErrors, err error) {
	err = proto.Record(r, proto.Fields{
		"indexing failures":       proto.Into(&e.IndexingFailures, readCount),
		"last indexing error":     proto.Into(&e.LastIndexingError, proto.String),
		"last indexing error key": proto.Into(&e.LastIndexingErrorKey, proto.String),
	})
	return e, err
}

func readFieldStatistic(r *proto.Reader) (s FieldStatistic, err error) {
	err = proto.Record(r, proto.Fields{
		"identifier":   proto.Into(&s.Identifier, proto.String),
		"attribute":    proto.Into(&s.Attribute, proto.String),
		"Index Errors": proto.Into(&s.IndexErrors, readIndexErrors),
	})
	return s, err
}

func readCursorStats(r *proto.Reader) (s CursorStats, err error) {
	err = proto.Record(r, proto.Fields{
		"global_idle":    proto.Into(&s.GlobalIdle, readCount),
		"global_total":   proto.Into(&s.GlobalTotal, readCount),
		"index_capacity": proto.Into(&s.IndexCapacity, readCount),
		"index_total":    proto.Into(&s.IndexTotal, readCount),
	})
	return s, err
}

func readGCStats(r *proto.Reader) (s GCStats, err error) {
	err = proto.Record(r, proto.Fields{
		"bytes_collected":         proto.Into(&s.BytesCollected, readCount),
		"total_ms_run":            proto.Into(&s.TotalMsRun, readCount),
		"total_cycles":            proto.Into(&s.TotalCycles, readCount),
		"average_cycle_time_ms":   proto.Into(&s.AverageCycleTimeMs, readAverage),
		"last_run_time_ms":        proto.Into(&s.LastRunTimeMs, readCount),
		"gc_numeric_trees_missed": proto.Into(&s.GCNumericTreesMissed, readCount),
		"gc_blocks_denied":        proto.Into(&s.GCBlocksDenied, readCount),
	})
	return s, err
}
