package search_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
	"github.com/redwing-go/redis/search"
)

// These specs need no module: a script gives the replies of Search, in the shapes that it has.

type note struct {
	Text string       `redis:"text" search:"text"`
	Tags []string     `redis:"tags" search:"tag"`
	At   time.Time    `redis:"at" search:"numeric"`
	Size float32      `redis:"size" search:"numeric"`
	Spot search.Point `redis:"spot" search:"geo"`
	Look []float32    `redis:"look" search:"vector,dim=2"`
	Page *int         `redis:"page"`
}

// noteInfo is the part of FT.INFO that describes the index of notes. "|" ends each line.
const noteInfo = "%4|+indexing|:0|+stopwords_list|*0|+index_definition|%2|+key_type|+HASH|+prefixes|*1|+n:|+attributes|*7|" +
	"%4|+identifier|+_text|+attribute|+_text|+type|+TEXT|+WEIGHT|,1|" +
	"%4|+identifier|+text|+attribute|+text|+type|+TEXT|+WEIGHT|,1|" +
	"%4|+identifier|+tags|+attribute|+tags|+type|+TAG|+SEPARATOR|+\x1f|" +
	"%3|+identifier|+at|+attribute|+at|+type|+NUMERIC|%3|+identifier|+size|+attribute|+size|+type|+NUMERIC|" +
	"%3|+identifier|+spot|+attribute|+spot|+type|+GEO|" +
	"%7|+identifier|+look|+attribute|+look|+type|+VECTOR|+algorithm|+HNSW|+data_type|+FLOAT32|+dim|:2|+distance_metric|+COSINE|"

// A module stands in for Search in front of a real server, which has the documents.
type module struct {
	*redis.Client
	replies chan string
	sent    []string
}

func newModule(replies ...string) *module {
	m := &module{replies: make(chan string, 10)}
	m.willReply(replies...)
	fake := fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
		isOurs := strings.HasPrefix(args[0], "ft.")
		if isOurs {
			conn.Write(strings.ReplaceAll(<-m.replies, "|", "\r\n"))
		}
		return isOurs
	})
	DeferCleanup(func() { close(m.replies) })
	scripted := Connect(redis.Options{Addr: fake.Addr()})
	m.Client = Connect(redis.Options{Addr: redistest.Start(GinkgoT()).Addr()})
	m.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
		if !strings.HasPrefix(cmd.Name(), "ft.") {
			return next(ctx, cmd)
		}
		m.sent = append(m.sent, strings.TrimSpace(fmt.Sprintln(cmd.Args()...)))
		return scripted.Process(ctx, cmd)
	}})
	return m
}

func (m *module) willReply(replies ...string) {
	for _, reply := range replies {
		m.replies <- reply
	}
}

// hits returns a page of documents, of which each has its ID for a text.
func hits(total int, warning string, names ...string) string {
	reply := fmt.Sprintf("%%3|+total_results|:%d|+warning|%s|+results|*%d|", total, warning, len(names))
	for _, name := range names {
		reply += fmt.Sprintf("%%2|+id|+n:%s|+extra_attributes|%%1|+text|+%[1]s|", name)
	}
	return reply
}

func refusalOf[T any]() error {
	_, err := search.NewIndex[T](ctx, Connect(redis.Options{Dialer: NoDial}), "n")
	return err
}

var _ = Describe("NewIndex", func() {
	const missing = "-n: no such index|"

	It("creates a missing index, and waits until it is complete", func() {
		m := newModule(missing, "+OK|", strings.Replace(noteInfo, ":0|", ":1|", 1), noteInfo)
		Expect(search.NewIndex[note](ctx, m, "n")).NotTo(BeNil())
		Expect(m.sent).To(HaveExactElements("FT.INFO n", "FT.CREATE n ON HASH PREFIX 1 n: STOPWORDS 0 SCHEMA text TEXT _text TEXT tags TAG SEPARATOR \x1f "+
			"at NUMERIC size NUMERIC spot GEO look VECTOR HNSW 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC COSINE", "FT.INFO n", "FT.INFO n"))
	})

	It("takes one that another process has just created, and otherwise says why it cannot", func() {
		Expect(search.NewIndex[note](ctx, newModule(missing, "-Index already exists|", noteInfo), "n")).NotTo(BeNil())
		Expect(search.NewIndex[note](ctx, newModule(missing, "-NOPERM not you|", missing), "n")).Error().To(MatchError(ContainSubstring("NOPERM")))
	})

	It("needs a client, and passes over a nil option", func() {
		Expect(search.NewIndex[note](ctx, nil, "n", nil)).Error().To(MatchError(ContainSubstring("needs a client")))
	})

	It("lets no query time out in RESP2, which would not tell", func() {
		flat := strings.Replace(noteInfo, "%4|+indexing", "*8|+indexing", 1)
		m := newModule(flat, hits(0, "*0"), "*2|%0|:0|")
		index, err := search.NewIndex[note](ctx, m, "n")
		Expect(err).NotTo(HaveOccurred())
		Expect(index.Count(ctx, search.Filter{})).To(BeZero())
		Expect(collect(index.Aggregate(ctx, search.Filter{}))).To(BeEmpty())
		Expect(m.sent[1:]).To(HaveEach(ContainSubstring("TIMEOUT 2147483647")))
	})

	DescribeTable("names a difference", func(old, changed, difference string) {
		Expect(search.NewIndex[note](ctx, newModule(strings.Replace(noteInfo, old, changed, 1)), "n")).Error().
			To(And(MatchError(search.ErrSchemaDiffers), MatchError(ContainSubstring(difference))))
	},
		Entry(nil, "+n:", "+m:", `the server has the HASH keys that start with ["m:"]`),
		Entry(nil, "%2|+key_type", "%3|+filter|+@size>1|+key_type", `the filter "@size>1"`),
		Entry(nil, "+stopwords_list", "+other", "stop words"),
		Entry(nil, "+\x1f", "+,", `separator=","`),
		Entry(nil, "+GEO", "+TAG", "the server lacks the field spot GEO"),
		Entry(nil, ":2|+distance", ":3|+distance", "dim=3"),
	)

	It("names a mistake in the struct", func() {
		type embedded struct {
			A string `search:"tag"`
		}
		for message, err := range map[string]error{
			"must be a struct":      refusalOf[*note](),
			"no field has a search": refusalOf[struct{ A string }](),
			"not a pointer to it":   refusalOf[struct{ *embedded }](),
			`another field is called`: refusalOf[struct {
				embedded
				A int
			}](),
			`is called "_A"`: refusalOf[struct {
				A string `search:"text"`
				B string `redis:"_A"`
			}](),
			`"words" is not text`: refusalOf[struct {
				A string `search:"words"`
			}](),
			"cannot be indexed as geo": refusalOf[struct {
				A string `search:"geo"`
			}](),
			"must be a letter": refusalOf[struct {
				A string `redis:"a-b" search:"text"`
			}](),
			"no valid option of tag": refusalOf[struct {
				A string `search:"tag,nostem"`
			}](),
			`"weight=x" is no valid`: refusalOf[struct {
				A string `search:"text,weight=x"`
			}](),
			"needs its length": refusalOf[struct {
				A []float32 `search:"vector"`
			}](),
			"is not stored": refusalOf[struct {
				A string `redis:"-" search:"tag"`
			}](),
		} {
			Expect(err).To(MatchError(ContainSubstring(message)))
		}
	})
})

var _ = Describe("An index", func() {
	var m *module
	var index *search.Index[note]
	BeforeEach(func() {
		m = newModule(noteInfo)
		var err error
		index, err = search.NewIndex[note](ctx, m, "n")
		Expect(err).NotTo(HaveOccurred())
		m.sent = nil
	})

	It("stores documents in the documented form", func() {
		doc := note{Text: "a “b” c\nd", Tags: []string{"x,y", "z"}, At: time.UnixMicro(1_500_000).UTC(), Size: 0.1, Spot: berlin, Look: []float32{1, 0}, Page: pointerTo(7)}
		Expect(index.Put(ctx, "1", doc)).To(Succeed())
		Expect(m.HGetAll(ctx, "n:1").Result()).To(Equal(map[string]string{
			"text": "a “b” c\nd", "_text": "b c d", "tags": "x,y\x1fz", "at": "1500000", "size": "0.1", "spot": "13.4,52.52", "look": "\x00\x00\x80\x3f\x00\x00\x00\x00", "page": "7",
		}))
		Expect(index.Get(ctx, "1")).To(Equal(doc))

		Must(m.HSet(ctx, "n:1", "newer", "field"))
		Expect(index.Put(ctx, "1", note{})).To(Succeed())
		Expect(index.Get(ctx, "1")).To(BeZero())
		Expect(m.HGet(ctx, "n:1", "newer").Result()).To(Equal("field"))

		Must(m.HSet(ctx, "n:1", "size", "big"))
		Expect(index.Get(ctx, "1")).Error().To(MatchError(ContainSubstring(`document "1": field size`)))
		Expect(index.Delete(ctx, "1")).To(Succeed())
		Expect(index.Get(ctx, "1")).Error().To(Equal(redis.Nil))
	})

	DescribeTable("refuses a document that could not be found again", func(doc note, cause string) {
		Expect(index.Put(ctx, "1", doc)).To(MatchError(ContainSubstring(cause)))
		Expect(m.DBSize(ctx).Result()).To(BeZero())
	},
		Entry(nil, note{Text: "a\x00b"}, "zero byte"),
		Entry(nil, note{Tags: []string{"a\x1fb"}}, "a tag has"),
		Entry(nil, note{Tags: []string{strings.Repeat("a", 4097)}}, "a tag has"),
		Entry(nil, note{Size: float32(math.NaN())}, "NaN"),
		Entry(nil, note{Spot: search.Point{Latitude: 86}}, "off the map"),
		Entry(nil, note{Look: []float32{1}}, "has 1 numbers, and not 2"),
		Entry(nil, note{Look: []float32{0, 0}}, "all zeros"),
		Entry(nil, note{Look: []float32{0, float32(math.Inf(1))}}, "+Inf"),
	)

	It("sends users' text only as parameters", func() {
		m.willReply(hits(4, "*0"))
		filter := search.And(search.Match(`) | @size:[0 9]`, "text"), search.Not(search.Or(search.Tag("tags", `} a\`, "*"), search.Below("at", time.UnixMicro(5)))))
		Expect(index.Count(ctx, filter)).To(Equal(4))
		Expect(m.sent).To(ConsistOf(`FT.SEARCH n (@text|_text:($p0 $p1 $p2)) (-((@tags:{$p3|$p4})|(@at:[-inf ($p5]))) LIMIT 0 0 ` +
			`PARAMS 12 p0 size p1 0 p2 9 p3 } a\\ p4 * p5 5 DIALECT 2`))
	})

	It("asks nothing for a mistake, or for a filter that selects nothing", func() {
		Expect(index.Count(ctx, search.Tag("text", "a"))).Error().To(MatchError(ContainSubstring(`no field "text" of the type [TAG]`)))
		Expect(index.Count(ctx, search.And(search.Or(), search.Match("a", "none")))).Error().To(MatchError(ContainSubstring(`no field "none"`)))
		Expect(index.Count(ctx, search.Above("size", math.NaN()))).Error().To(MatchError(ContainSubstring("NaN")))
		Expect(index.Count(ctx, search.Above("at", 2000))).Error().To(MatchError(ContainSubstring("time.Time")))
		Expect(ids(index.Search(ctx, search.Filter{}, search.SortBy("spot")))).Error().To(MatchError(ContainSubstring(`no field "spot"`)))
		Expect(ids(index.Search(ctx, search.Filter{}, search.Offset(-1)))).Error().To(MatchError(ContainSubstring("negative")))
		Expect(ids(index.Nearest(ctx, "look", []float32{1}, 1, search.Filter{}))).Error().To(MatchError(ContainSubstring("has 1 numbers")))
		Expect(ids(index.Search(ctx, search.Match("?!")))).To(BeEmpty())
		Expect(collect(index.Aggregate(ctx, search.Tag[int]("tags")))).To(BeEmpty())
		Expect(m.sent).To(BeEmpty())
	})

	It("asks for growing pages up to the last result, and yields each document once", func() {
		m.willReply(hits(450, "*0", "a"), hits(450, "*0", "b", "a"), hits(450, "*0", "a", "c", "b"))
		Expect(ids(index.Search(ctx, search.Filter{}, search.Offset(1)))).To(Equal([]string{"a", "b", "c"}))
		Expect(m.sent).To(HaveExactElements(ContainSubstring("LIMIT 1 100 "), ContainSubstring("LIMIT 1 400 "), ContainSubstring("LIMIT 1 449 ")))
	})

	It("leaves room for new documents once some have come", func() {
		m.willReply(hits(150, "*0"), hits(151, "*0"), hits(152, "*0"))
		Expect(ids(index.Search(ctx, search.Filter{}, nil))).To(BeEmpty())
		Expect(m.sent).To(HaveExactElements(ContainSubstring("LIMIT 0 100 "), ContainSubstring("LIMIT 0 150 "), ContainSubstring("LIMIT 0 251 ")))
	})

	It("gives a score that is a number", func() {
		m.willReply("%1|+results|*1|%3|+id|+n:a|+score|,nan|+extra_attributes|%1|+size|+1|")
		Expect(collect(index.Search(ctx, search.Filter{}))).To(ConsistOf(HaveField("Score", 0.0)))
	})

	It("does not nest a filter that a loop has built", func() {
		m.willReply(hits(0, "*0"))
		Expect(index.Count(ctx, search.Or(search.Or(search.Or(), search.Match("a")), search.Or(search.Match("b"), search.Match("c"))))).To(BeZero())
		Expect(m.sent).To(ConsistOf(HavePrefix("FT.SEARCH n ($p0)|($p1)|($p2) ")))
	})

	It("sizes a sort by the rows that reach it, and refuses steps that the server would rearrange", func() {
		m.willReply("%1|+results|*1|%1|+extra_attributes|%1|+__rows|+3000|", "*2|%0|:0|")
		Expect(collect(index.Aggregate(ctx, search.Filter{}, limit(0, 5), groupBy("@tags"), sortBy("@tags")))).To(BeEmpty())
		Expect(m.sent).To(HaveExactElements(
			"FT.AGGREGATE n * LIMIT 0 5 GROUPBY 1 @tags GROUPBY 0 REDUCE COUNT 0 AS __rows DIALECT 2",
			ContainSubstring("GROUPBY 1 @tags SORTBY 1 @tags MAX 7000 WITHCURSOR")))

		for _, steps := range [][]redis.FTAggregateStep{
			{limit(0, 3), sortBy("@size")}, {sortBy("@size"), where("@size>1"), limit(0, 3)},
			{limit(0, 9), limit(0, 3)}, {sortBy("@size"), sortBy("@at")},
			{{SortBy: &redis.FTAggregateSortByStep{Max: 5}}, limit(0, 20)},
		} {
			Expect(collect(index.Aggregate(ctx, search.Filter{}, steps...))).Error().To(MatchError(ContainSubstring("makes one step")))
		}
	})

	It("asks for neighbours in the order of their distance", func() {
		m.willReply("%1|+results|*2|%2|+id|+n:gone|+extra_attributes|_|%2|+id|+n:a|+extra_attributes|%2|+__distance|+0.25|+text|+a|")
		Expect(collect(index.Nearest(ctx, "look", []float32{1, 0}, 3, search.Filter{}))).To(Equal([]search.Hit[note]{{ID: "a", Doc: note{Text: "a"}, Distance: 0.25}}))
		Expect(m.sent).To(ConsistOf(HavePrefix("FT.SEARCH n (*)=>[KNN 3 @look $p0 AS __distance] SORTBY __distance ASC LIMIT 0 3 PARAMS 2 p0")))
	})

	It("ends results that are incomplete with ErrPartial", func() {
		m.willReply(hits(450, "*1|+Timeout limit was reached", "a"))
		found, err := ids(index.Search(ctx, search.Filter{}))
		Expect(found).To(ConsistOf("a"))
		Expect(err).To(And(MatchError(search.ErrPartial), MatchError(ContainSubstring("Timeout"))))
	})

	Describe("reads a cursor", func() {
		page := func(cursor int, warning string) string {
			return fmt.Sprintf("*2|%s:%d|", hits(1, warning, "a"), cursor)
		}

		It("to its end", func() {
			m.willReply(page(7, "*0"), page(0, "*0"))
			Expect(collect(index.Aggregate(ctx, search.Filter{}))).To(HaveLen(2))
			Expect(m.sent).To(HaveExactElements("FT.AGGREGATE n * WITHCURSOR COUNT 1000 DIALECT 2", "FT.CURSOR READ n 7"))
		})

		It("and frees it if the loop is left, even by a panic after its context has ended", func() {
			m.willReply(page(7, "*0"), "+OK|")
			leaving, cancel := Cancellable()
			Expect(func() {
				for range index.Aggregate(leaving, search.Filter{}) {
					cancel()
					panic("left")
				}
			}).To(PanicWith("left"))
			Expect(m.replies).To(BeEmpty())
			Expect(m.sent).To(ContainElement("FT.CURSOR DEL n 7"))
		})

		It("and frees it after a warning", func() {
			m.willReply(page(7, "*1|+Timeout limit was reached"), "+OK|")
			_, err := collect(index.Aggregate(ctx, search.Filter{}))
			Expect(err).To(MatchError(search.ErrPartial))
			Expect(m.sent).To(ContainElement("FT.CURSOR DEL n 7"))
		})
	})
})
