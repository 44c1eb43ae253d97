package proto_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
)

func TestProto(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "proto")
}

// wire lets a reply be written with spaces for its line ends.
func wire(s string) string { return strings.ReplaceAll(s, " ", "\r\n") + "\r\n" }

func readerOf(stream string) *proto.Reader { return proto.NewReader(strings.NewReader(stream), 4096) }

// readersOf returns readers that get the stream whole, byte by byte, through the
// smallest buffer, and split in two at each of its first bytes.
func readersOf(stream string) []*proto.Reader {
	readers := []*proto.Reader{
		readerOf(stream),
		proto.NewReader(iotest.OneByteReader(strings.NewReader(stream)), 4096),
		proto.NewReader(strings.NewReader(stream), 1),
	}
	for i := range min(len(stream), 100) {
		halves := io.MultiReader(strings.NewReader(stream[:i]), strings.NewReader(stream[i:]))
		readers = append(readers, proto.NewReader(halves, 64))
	}
	return readers
}

// expectRead checks dec's result however the reply is split, and that the next
// reply is still in its place. want is the value, or the text of the error.
func expectRead[T any](reply string, dec proto.Decoder[T], want any) {
	GinkgoHelper()
	for _, r := range readersOf(reply + wire("+next")) {
		got, err := proto.Read(r, dec)
		Expect(r.Reply()).To(Equal("next"))
		if text, ok := want.(failure); ok {
			Expect(err).To(MatchError(ContainSubstring(string(text))))
		} else {
			Expect(got, err).To(Equal(want))
		}
	}
}

// failure is a part of an error's text.
type failure string
