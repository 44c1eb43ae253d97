package node

import (
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a CursorBook", func() {
	var book *CursorBook
	var none command.Origin
	process := func(id int) command.Origin { return command.Origin{Addr: "a:1", RunID: strconv.Itoa(id)} }
	cursor := issuedCursor{key: "k", cursor: 7}
	BeforeEach(func() { book = new(CursorBook) })

	bubble.It("holds a cursor against other processes for ten minutes", func() {
		book.record(cursor, process(1))
		bubble.Pass(cursorLife - 1)
		Expect(book.isForeign(cursor, none, process(1))).To(BeFalse())
		Expect(book.isForeign(cursor, none, process(2))).To(BeTrue())
		bubble.Pass(1)
		Expect(book.isForeign(cursor, none, process(2))).To(BeFalse())
	})

	It("lets pass a cursor of another number, key or shard", func() {
		book.record(cursor, process(1))
		for _, other := range []issuedCursor{{key: "k", cursor: 8}, {key: "j", cursor: 7}, {key: "k", shard: "b:1", cursor: 7}} {
			Expect(book.isForeign(other, none, process(2))).To(BeFalse())
		}
	})

	It("goes by the origin that an iterator has kept, but for the start of a scan", func() {
		book.record(cursor, process(2))
		Expect(book.isForeign(cursor, process(1), process(2))).To(BeTrue())
		Expect(book.isForeign(cursor, process(1), process(1))).To(BeFalse())
		Expect(book.isForeign(issuedCursor{key: "k"}, process(1), process(2))).To(BeFalse())
	})

	It("remembers the latest processes that gave the same cursor, each once", func() {
		for id := range rememberedOrigins + 1 {
			book.record(cursor, process(id))
			book.record(cursor, process(id))
		}
		Expect(book.isForeign(cursor, none, process(0))).To(BeTrue())
		Expect(book.isForeign(cursor, none, process(1))).To(BeFalse())
	})
})
