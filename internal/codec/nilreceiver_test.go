package codec_test

import (
	"encoding"
	"math/big"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/codec"
)

// faulty follows a nil pointer of its own. What it embeds has none of its methods.
type faulty struct {
	*Extra
	inner *point
}

func (f faulty) MarshalBinary() ([]byte, error)  { return f.inner.MarshalBinary() }
func (f *faulty) UnmarshalBinary(b []byte) error { return f.inner.UnmarshalBinary(b) }

// overreaching reads past the end of a slice.
type overreaching []byte

func (o overreaching) MarshalBinary() ([]byte, error) { return []byte{o[0]}, nil }

// strict panics with a value of its own, even on a nil receiver.
type strict struct{}

func (*strict) MarshalBinary() ([]byte, error) { panic("nil pointer") }

// prepared has both unmarshalers, which work only once its pointer is set.
type prepared struct{ text *string }

func (p *prepared) UnmarshalBinary(b []byte) error { return p.UnmarshalText(b) }

func (p *prepared) UnmarshalText(b []byte) error {
	*p.text = string(b)
	return nil
}

var _ = Describe("a method that panics", func() {
	type (
		byPointer   struct{ *point }
		byInterface struct{ encoding.BinaryMarshaler }
	)
	runtimeError := Satisfy(func(r any) bool {
		_, ok := r.(runtime.Error)
		return ok
	})

	DescribeTable("gives an error if it marshals",
		func(v any) {
			Expect(codec.Text(v)).Error().To(failWith("nil pointer"))
			Expect(codec.AppendArg(nil, v)).Error().To(failWith("nil pointer"))
		},
		Entry("a nil field", faulty{}),
		Entry("a nil function", marshalFunc(nil)),
		Entry("a nil embedded interface", byInterface{}),
		Entry("a nil pointer in an embedded interface", byInterface{(*point)(nil)}),
		Entry("a nil pointer in an embedded struct", struct{ byPointer }{}),
		Entry("a nil pointer behind an embedded pointer", struct{ *byPointer }{&byPointer{}}),
		Entry("a nil embedded text marshaler", struct{ *colour }{}),
	)

	DescribeTable("gives an error if it scans into",
		func(dst any) { Expect(codec.Scan("1", dst)).To(failWith("nil pointer")) },
		Entry("a nil field", &faulty{}),
		Entry("a nil embedded Scanner", &struct{ *shout }{}),
		Entry("a nil embedded interface", &struct{ encoding.BinaryUnmarshaler }{}),
		Entry("a nil embedded text unmarshaler", &struct{ *big.Int }{}),
		Entry("a nil embedded type with both unmarshalers", &struct{ *lax }{}),
	)

	It("goes on panicking if the fault is its own", func() {
		Expect(func() { codec.Text(overreaching{}) }).To(PanicWith(runtimeError))
		Expect(func() { codec.Text((*strict)(nil)) }).To(PanicWith("nil pointer"))
	})

	It("does no harm if it was only tried on a zero value", func() {
		target := prepared{text: new(string)}
		Expect(codec.Scan("a", &target)).To(Succeed())
		Expect(*target.text).To(Equal("a"))
	})
})
