package codec_test

import (
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/codec"
)

func scan[T any](s string) (v T, err error) {
	err = codec.Scan(s, &v)
	return v, err
}

func scanField[T any](s string) (T, error) {
	var h one[T]
	err := codec.ScanMap(map[string]string{"f": s}, &h)
	return h.F, err
}

var _ = Describe("scanning", func() {
	It("reads a bool as what it says, or fails", func() {
		Expect(scan[bool]("1")).To(BeTrue())
		Expect(scan[bool]("true")).To(BeTrue())
		Expect(scan[bool]("0")).To(BeFalse())
		Expect(scan[bool]("")).To(BeFalse())
		Expect(scan[bool]("enabled")).Error().To(failWith("bool", "enabled"))
		Expect(scanField[bool]("true")).To(BeTrue())
		Expect(scan[flag]("T")).To(Equal(flag(true)))
		Expect(scanField[bool]("yes")).Error().To(failWith(".F", "bool", "yes"))
	})

	It("reads what other clients store", func() {
		text := "0A" + strings.Repeat("00", 15)
		Expect(scan[uuid](text)).To(Equal(uuid{10}))
		Expect(scanField[uuid](text)).To(Equal(uuid{10}))
		Expect(scanField[lax]("txt:a")).To(Equal(lax{"a"}))
		Expect(scan[net.IP]("1.2.3.4")).To(Equal(net.ParseIP("1.2.3.4")))
		Expect(scanField[net.IP]("2001:db8::1:2:33")).To(Equal(net.ParseIP("2001:db8::1:2:33")))
		Expect(scanField[netip.Addr]("2001:0DB8::1:2:3:4")).To(Equal(netip.MustParseAddr("2001:db8::1:2:3:4")))
		Expect(scan[float64]("inf")).To(Equal(math.Inf(1)))
		Expect(scanField[level]("debug")).To(Equal(level(4)))
		Expect(scanField[any]("x")).To(Equal("x"))
	})

	It("reads four bytes as an address even if they spell another", func() {
		Expect(scanField[net.IP]("::11")).To(Equal(net.IP{58, 58, 49, 49}))
	})

	It("honours ScanRedis, which in a field outranks the unmarshalers", func() {
		type both struct {
			shout
			lax
		}
		Expect(scan[shout]("a")).To(Equal(shout("A")))
		Expect(scanField[both]("a")).To(Equal(both{shout: "A"}))
		Expect(scan[both]("a")).To(Equal(both{lax: lax{"a"}}))
	})

	It("reads an empty field into a nil marshaler", func() {
		Expect(scanField[*uuid]("")).To(BeNil())
		Expect(scanField[*int]("")).Error().To(failWith(".F", "*int"))
	})

	DescribeTable("refuses",
		func(s string, dst any, parts ...string) { Expect(codec.Scan(s, dst)).To(failWith(parts...)) },
		Entry("nil", "1", nil, "not a pointer"),
		Entry("a value", "1", 1, "int", "not a pointer"),
		Entry("a nil pointer", "1", (*int)(nil), "*int", "nil pointer"),
		Entry("a nil unmarshaler", "1", (*uuid)(nil), "uuid", "nil pointer"),
		Entry("a nil embedded unmarshaler", "[1,2]", &struct{ *point }{}, "nil pointer"),
		Entry("an unsupported type", "1", new([]int), "[]int", "BinaryUnmarshaler"),
		Entry("a type that only marshals", "", new(*nullable), "BinaryUnmarshaler"),
		Entry("a cyclic type", "1", new(loop), "cyclic"),
		Entry("an overflow", "128", new(int8), "int8", "out of range"),
		Entry("a negative unsigned", "-1", new(uint), "uint"),
		Entry("a fraction", "1.5", new(userID), "userID", "1.5"),
		Entry("a huge float32", "1e40", new(float32), "float32", "out of range"),
		Entry("an array of another length", "abc", new([2]byte), "[2]uint8", "3 bytes"),
		Entry("a time", "today", new(time.Time), "time.Time", "today"),
		Entry("a year beyond time", "9000000000000000000-01-01T00:00:00Z", new(time.Time), "RFC 3339"),
		Entry("an unknown word", "loud", new(level), "level", "boom"),
	)

	It("keeps the target and the cause of a failure, in a short error", func() {
		n := 7
		err := codec.Scan(strings.Repeat("9", 1<<20), &n)
		Expect(err).To(MatchError(strconv.ErrRange))
		Expect(len(err.Error())).To(BeNumerically("<", 200))
		Expect(n).To(Equal(7))
	})

	Describe("ScanSlice", func() {
		It("appends all or nothing", func() {
			ids := []userID{9}
			Expect(codec.ScanSlice([]string{"1", "2"}, &ids)).To(Succeed())
			Expect(codec.ScanSlice([]string{"3", "x"}, &ids)).To(failWith("element 1", "userID"))
			Expect(ids).To(Equal([]userID{9, 1, 2}))
		})

		It("needs a pointer to a slice", func() {
			for _, dst := range []any{nil, []int{}, (*[]int)(nil), new(int)} {
				Expect(codec.ScanSlice(nil, dst)).To(failWith("pointer"))
			}
		})
	})

	Describe("ScanMap", func() {
		It("fills embedded structs, and allocates them only when needed", func() {
			u := user{Base: Base{Name: "kept"}}
			Expect(codec.ScanMap(map[string]string{"id": "1", "name": "outer", "unknown": "x"}, &u)).To(Succeed())
			Expect(u).To(Equal(user{Base{1, "kept"}, nil, "outer"}))
			Expect(codec.ScanMap(map[string]string{"note": "n"}, &u)).To(Succeed())
			Expect(u).To(Equal(user{Base{1, "kept"}, &Extra{"n"}, "outer"}))
		})

		It("writes through a pointer that is set", func() {
			n := 0
			Expect(codec.ScanMap(map[string]string{"f": "1"}, &one[*int]{&n})).To(Succeed())
			Expect(n).To(Equal(1))
		})

		It("gives a repeated name to the last field", func() {
			var twice struct {
				A int `redis:"n"`
				B int `redis:"n"`
			}
			Expect(codec.ScanMap(map[string]string{"n": "1"}, &twice)).To(Succeed())
			Expect([]int{twice.A, twice.B}).To(Equal([]int{0, 1}))
		})

		DescribeTable("refuses",
			func(dst any, parts ...string) {
				Expect(codec.ScanMap(map[string]string{"f": "300", "id": "1"}, dst)).To(failWith(parts...))
			},
			Entry("a nil struct", (*user)(nil), "user", "nil pointer"),
			Entry("a map", new(map[string]string), "pointer to a struct"),
			Entry("an overflow", new(one[uint8]), ".F", "uint8", "out of range"),
			Entry("an ambiguous name", new(clash), "Base.ID", "Other.ID"),
			Entry("an unexported field", new(struct {
				f int `redis:"f"`
			}), "field f", "not exported"),
			Entry("an embedded pointer that it cannot set", new(struct{ *one[int] }), "one.F", "not exported"),
		)
	})

	Describe("ScanFields", func() {
		It("leaves a field alone for nil", func() {
			u := user{Name: "kept"}
			Expect(codec.ScanFields([]string{"id", "name", "note", "x"}, []any{"1", nil, nil, "y"}, &u)).To(Succeed())
			Expect(u).To(Equal(user{Base: Base{ID: 1}, Name: "kept"}))
		})

		It("reports an error value and a count that differs", func() {
			Expect(codec.ScanFields([]string{"id"}, []any{errBoom}, new(user))).To(MatchError(errBoom))
			Expect(codec.ScanFields([]string{"id"}, nil, new(user))).To(failWith("1 names for 0 values"))
		})
	})
})
