package proto_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit"
)

func bulk(s string) string { return string(proto.AppendString(nil, s)) }

func skip(*proto.Reader) (bool, error) { return true, nil }

var _ = Describe("Reader", func() {
	DescribeTable("reads, skips and frames every type",
		func(reply string, want any) {
			expectRead(reply, proto.Any, want)
			expectRead(reply, skip, true)
			for _, r := range readersOf(reply + wire("+next")) {
				size, ok := r.Frame(0)
				Expect(ok).To(BeTrue())
				Expect(size).To(Equal(len(reply)))
				Expect(r.Offset()).To(BeZero())
				Expect(r.Buffered()).To(BeNumerically(">=", size))
			}
		},
		Entry("status", wire("+OK"), "OK"),
		Entry("error", "-ERR no good\r\n", failure("ERR no good")),
		Entry("integer", wire(":-9223372036854775808"), int64(math.MinInt64)),
		Entry("bulk string", bulk("a\r\nb\x00"), "a\r\nb\x00"),
		Entry("empty string", bulk(""), ""),
		Entry("string beyond the buffer", bulk(strings.Repeat("ab", 2500)), strings.Repeat("ab", 2500)),
		Entry("null string", wire("$-1"), failure("redis: nil")),
		Entry("null array", wire("*-1"), failure("redis: nil")),
		Entry("null", wire("_"), failure("redis: nil")),
		Entry("booleans", wire("*2 #t #f"), []any{true, false}),
		Entry("doubles", wire("*3 ,1.5e3 ,inf ,-inf"), []any{1500.0, math.Inf(1), math.Inf(-1)}),
		Entry("big number", wire("(18446744073709551616"), new(big.Int).Lsh(big.NewInt(1), 64)),
		Entry("bulk error", wire("!4 OOPS"), failure("OOPS")),
		Entry("verbatim string", wire("=6 txt:hi"), "hi"),
		Entry("empty array", wire("*0"), []any{}),
		Entry("array with a null and an error", wire("*3 _ -NO *1 :1"), []any{nil, proto.RedisError("NO"), []any{int64(1)}}),
		Entry("set", wire("~1 +a"), []any{"a"}),
		Entry("map", wire("%2 +a :1 :2 _"), map[any]any{"a": int64(1), int64(2): nil}),
		Entry("attribute", wire("|1 +ttl *1 :3 +v"), "v"),
		Entry("attribute of an element", wire("*2 +a |1 +k +v +b"), []any{"a", "b"}),
		Entry("pushes before a reply", wire(">2 +invalidate *1 +k >1 +x :7"), int64(7)),
		Entry("streamed string", wire("$? ;2 he ;3 llo ;0"), "hello"),
		Entry("streamed arrays", wire("*? +a ~? +b . *? . ."), []any{"a", []any{"b"}, []any{}}),
		Entry("streamed map in an array", wire("*2 %? +k +v . +z"), []any{map[any]any{"k": "v"}, "z"}),
		Entry("integer out of range", wire(":9223372036854775808"), failure("out of range")),
		Entry("bad boolean", wire("#x"), failure("not a boolean")),
		Entry("bad big number", wire("(1x"), failure("not an integer")),
		Entry("array as a map's key", wire("%1 *1 +a +b"), failure("map key")),
	)

	DescribeTable("gives up on a stream that is not RESP",
		func(stream, why string) {
			for _, r := range readersOf(stream + wire("+next")) {
				_, err := r.Reply()
				Expect(err).To(BeAssignableToTypeOf(proto.ProtocolError("")))
				Expect(err).To(MatchError(ContainSubstring(why)))
				Expect(r.Reply()).Error().To(Equal(err))
			}
		},
		Entry(nil, "HTTP/1.1 400\r\n", "is this a Redis server"),
		Entry(nil, "\r\n", "empty"),
		Entry(nil, "+OK\n", "CRLF"),
		Entry(nil, wire("$2 abc"), "CRLF"),
		Entry(nil, wire("$"), "missing"),
		Entry(nil, wire("$-2"), "negative"),
		Entry(nil, wire("%-1"), "negative"),
		Entry(nil, wire("*1x"), "not a number"),
		Entry(nil, wire("$2147483649"), "2 GiB"),
		Entry(nil, wire("$99999999999999999999999"), "2 GiB"),
		Entry(nil, wire("*2147483648"), "overflows"),
		Entry(nil, wire("=2 hi"), "no format"),
		Entry(nil, wire("."), "outside"),
		Entry(nil, wire("$? ;1 a +b"), "not finished"),
		Entry(nil, wire("%? +k ."), "without a value"),
	)

	It("fails on a reply that is cut anywhere", func() {
		reply := wire("|1 +a +b *4 $3 abc %1 +k ,1.5 $? ;1 x ;0 *? :1 .")
		for n := range len(reply) {
			r := readerOf(reply[:n])
			Expect(r.Reply()).Error().To(Or(MatchError(io.EOF), MatchError(io.ErrUnexpectedEOF)), "at %d", n)
			Expect(r.Err()).To(HaveOccurred())
		}
	})

	It("takes a line of 1 MiB, and no longer", func() {
		line := strings.Repeat("x", proto.MaxLine)
		Expect(readerOf("+" + line + "\r\n").Reply()).To(HaveLen(proto.MaxLine))
		Expect(readerOf("+x" + line + "\r\n").Reply()).Error().To(MatchError(ContainSubstring("1 MiB")))
	})

	It("takes 1,024 levels, and no more", func() {
		nested := func(levels int) string { return strings.Repeat(wire("*1"), levels) + wire(":1") }
		Expect(readerOf(nested(proto.MaxDepth)).Reply()).To(HaveLen(1))
		Expect(proto.Read(readerOf(nested(proto.MaxDepth)), skip)).To(BeTrue())
		tooDeep := MatchError(ContainSubstring("1,024"))
		Expect(readerOf(nested(proto.MaxDepth + 1)).Reply()).Error().To(tooDeep)
		Expect(proto.Read(readerOf(nested(proto.MaxDepth+1)), skip)).Error().To(tooDeep)
		for _, opener := range []string{"|1", ">1", "*?"} {
			Expect(readerOf(strings.Repeat(wire(opener), 5000)).Reply()).Error().To(tooDeep)
		}
	})

	DescribeTable("allocates for what arrives, not for what is claimed",
		func(header string) {
			Expect(testkit.Allocated(func() {
				Expect(readerOf(wire(header)).Reply()).Error().To(HaveOccurred())
				Expect(proto.Read(readerOf(wire(header)), proto.SliceOf(proto.String))).Error().To(HaveOccurred())
				Expect(proto.Read(readerOf(wire(header)), proto.MapOf(proto.String))).Error().To(HaveOccurred())
				Expect(proto.Read(readerOf(wire(header)), proto.Raw)).Error().To(HaveOccurred())
			})).To(BeNumerically("<", 8<<20))
		},
		Entry(nil, "$2147483645"), Entry(nil, "*2147483647"), Entry(nil, "%2147483647"), Entry(nil, "$? ;2147483645"),
	)

	It("grows a large string as it arrives", func() {
		value := strings.Repeat("0123456789", 1<<20)
		got, err := proto.Read(readerOf(bulk(value)), proto.String)
		Expect(got == value, err).To(BeTrue())
	})

	It("leaves earlier strings alone as it reads on", func() {
		var stream string
		var want, got []any
		for i := range 200 {
			word := strings.Repeat(strconv.Itoa(i), i)
			stream += wire("*2") + bulk(word) + bulk("x")
			want = append(want, []any{word, "x"})
		}
		r := readerOf(stream)
		for range want {
			reply, err := r.Reply()
			Expect(err).NotTo(HaveOccurred())
			got = append(got, reply)
			r.Shrink()
		}
		Expect(got).To(Equal(want))
	})

	It("gives pushes as replies when asked to", func() {
		r := readerOf(wire(">1 +message"))
		r.KeepPushes = true
		Expect(r.Reply()).To(Equal([]any{"message"}))
	})

	It("tells a push from a stray reply", func() {
		r := readerOf(wire(">1 +x -ERR"))
		Expect(r.SkipPush()).To(BeTrue())
		Expect(r.SkipPush()).To(BeFalse())
	})

	It("stops framing a reply over the limit without waiting for it", func() {
		r := readerOf(wire("*2 +a $5000"))
		_, ok := r.Frame(100)
		Expect(ok).To(BeFalse())
		Expect(r.Err()).NotTo(HaveOccurred())
		Expect(r.Offset()).To(BeZero())
	})

	It("consumes a value whose copy cannot be written", func() {
		from, to := io.Pipe()
		from.CloseWithError(errors.New("disk full"))
		copyTo := func(r *proto.Reader) (int64, error) { return r.CopyTo(to) }
		expectRead(bulk(strings.Repeat("x", 200)), copyTo, failure("disk full"))
	})

	It("decodes a reply in memory without changing it", func() {
		reply := []byte(wire("*? $1 a $? ;1 b ;1 c ;0 ."))
		before := bytes.Clone(reply)
		Expect(proto.Decode(reply, proto.SliceOf(proto.String))).To(Equal([]string{"a", "bc"}))
		Expect(reply).To(Equal(before))
		Expect(proto.Decode(reply[:9], proto.Any)).Error().To(MatchError(io.ErrUnexpectedEOF))
	})
})

var _ = It("encodes a command as an array of bulk strings", func() {
	Expect(string(proto.AppendCommand(nil, "set", "", "0123456789"))).To(Equal(wire("*3 $3 set $0  $10 0123456789")))
})

var _ = Describe("OnPush", func() {
	first, second := wire(">2 +a :1"), wire(">1 $1 b")

	DescribeTable("sees each push once, however the stream is split, and leaves the reply as it is", func(prepare func(*proto.Reader)) {
		for _, r := range readersOf(first + second + wire("*1 :7")) {
			var seen []string
			r.OnPush = func(push []byte) { seen = append(seen, string(push)) }
			prepare(r)
			Expect(r.Reply()).To(Equal([]any{int64(7)}))
			Expect(seen).To(Equal([]string{first, second}))
		}
	},
		Entry("ahead of a reply", func(*proto.Reader) {}),
		Entry("that is framed first", func(r *proto.Reader) { r.Frame(0) }),
		Entry("that is too large to frame", func(r *proto.Reader) { r.Frame(len(first) + 5) }),
		Entry("on an idle connection", func(r *proto.Reader) { r.SkipPush() }),
		Entry("where pushes are read", func(r *proto.Reader) {
			r.KeepPushes = true
			Expect(r.Reply()).To(Equal([]any{"a", int64(1)}))
			Expect(r.Reply()).To(Equal([]any{"b"}))
		}),
	)
})
