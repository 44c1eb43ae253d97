package codec_test

import (
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/codec"
)

var _ = Describe("IsPlain", func() {
	DescribeTable("holds for a value that is spelled without fail",
		func(v any) {
			Expect(codec.IsPlain(v)).To(BeTrue())
			Expect(codec.Text(v)).Error().NotTo(HaveOccurred())
		},
		EntryDescription("%T"),
		Entry(nil, nil),
		Entry(nil, "text"),
		Entry(nil, []byte(nil)),
		Entry(nil, int8(-1)),
		Entry(nil, uint32(1)),
		Entry(nil, 1.5),
		Entry(nil, true),
		Entry(nil, time.Second),
		Entry(nil, time.Time{}),
		Entry(nil, net.IP{127, 0, 0, 1}),
		Entry(nil, [2]byte{}),
		Entry(nil, userID(1)),
		Entry(nil, label("a")),
		Entry(nil, ratio(1)),
		Entry(nil, blob("a")),
		Entry(nil, level(1)), // it has only an unmarshaler
	)

	DescribeTable("does not hold for one that runs the user's code, or may not be encodable",
		func(v any) { Expect(codec.IsPlain(v)).To(BeFalse()) },
		EntryDescription("%T"),
		Entry(nil, uuid{}),
		Entry(nil, colour(1)),
		Entry(nil, point{}), // its pointer has the marshaler
		Entry(nil, &point{}),
		Entry(nil, (*nullable)(nil)),
		Entry(nil, marshalFunc(func() ([]byte, error) { panic("IsPlain ran a marshaler") })),
		Entry(nil, ptr("text")),
		Entry(nil, []string{"a"}),
		Entry(nil, map[string]int{}),
		Entry(nil, struct{}{}),
		Entry(nil, complex(1, 1)),
	)
})
