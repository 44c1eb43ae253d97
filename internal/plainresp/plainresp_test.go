package plainresp_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func TestPlainRESP(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "plainresp")
}

func reader(stream string) *bufio.Reader { return bufio.NewReader(strings.NewReader(stream)) }

var _ = DescribeTable("Read takes exactly one value",
	func(reply string, want plainresp.Value) {
		r := reader(reply + "+next\r\n")
		Expect(plainresp.Read(r)).To(Equal(want))
		Expect(plainresp.Read(r)).To(HaveField("Text", "next"))
	},
	Entry("a status", "+OK\r\n", plainresp.Value{Text: "OK"}),
	Entry("a number", ":-7\r\n", plainresp.Value{Text: "-7"}),
	Entry("a string with a line break", "$4\r\na\r\nb\r\n", plainresp.Value{Text: "a\r\nb"}),
	Entry("an empty string", "$0\r\n\r\n", plainresp.Value{}),
	Entry("a null string", "$-1\r\n", plainresp.Value{}),
	Entry("a null array", "*-1\r\n", plainresp.Value{}),
	Entry("nested arrays", "*2\r\n:1\r\n*1\r\n+a\r\n", plainresp.Value{Items: []plainresp.Value{{Text: "1"}, {Items: []plainresp.Value{{Text: "a"}}}}}),
)

var _ = DescribeTable("Read fails",
	func(reply string, want OmegaMatcher) { Expect(plainresp.Read(reader(reply))).Error().To(want) },
	Entry("with an error reply", "-ERR no\r\n", Equal(plainresp.Error("ERR no"))),
	Entry("on RESP3", "%1\r\n", MatchError(HavePrefix("not RESP2"))),
	Entry("on a length that is no number", "$x\r\n", MatchError(HavePrefix("not RESP2"))),
	Entry("on a bare line feed", "\n", MatchError(HavePrefix("not RESP2"))),
	Entry("on a cut string", "$5\r\nab", MatchError(io.EOF)),
	Entry("on a cut array", "*2\r\n:1\r\n", MatchError(io.EOF)),
)

var _ = It("finds a field by its name, and not by a value", func() {
	v, err := plainresp.Read(reader(string(plainresp.Encode("a", "b", "b", "c", "odd"))))
	Expect(err).NotTo(HaveOccurred())
	Expect(v.Strings()).To(Equal([]string{"a", "b", "b", "c", "odd"}))
	Expect(v.Field("b")).To(Equal("c"))
	Expect(v.Field("odd")).To(BeEmpty())
})

var _ = bubble.It("Do sends a command, and does not wait for ever", func() {
	near, far := net.Pipe()
	defer near.Close()
	var sent strings.Builder
	go io.Copy(&sent, far)
	Expect(plainresp.Do(near, "GET", "é")).Error().To(MatchError(os.ErrDeadlineExceeded))
	synctest.Wait()
	Expect(sent.String()).To(Equal("*2\r\n$3\r\nGET\r\n$2\r\né\r\n"))
})
