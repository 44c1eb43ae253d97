package command_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

func keyed(key string) *query {
	q := &query{Decode: proto.Any}
	q.SetKeyed(cmdinfo.Named("get"), key)
	return q
}

var _ = Describe("a keyed command", func() {
	DescribeTable("reads like any other, and stays keyed",
		func(key string) {
			q := keyed(key)
			q.Prepare()
			Expect(q.Name()).To(Equal("get"))
			Expect(q.PeekArgs()).To(Equal([]any{"get", key}))
			Expect(q.Keys()).To(Equal([]string{key}))
			Expect(q.IsWrite()).To(BeFalse())
			Expect(q.AppendTo(nil)).To(Equal(proto.AppendCommand(nil, "get", key)))
			Expect(results(q.RoutingKey())).To(Equal([]any{key, true}))
			Expect(results(q.Keyed())).To(Equal([]any{key, true}))
		},
		Entry("with a key", "k"),
		Entry("with the empty key", ""),
	)

	It("is sent as a hook has edited it, once Args was called", func() {
		q := keyed("k")
		q.Args()[0] = "GETDEL"
		q.Args()[1] = "other"
		q.Prepare()
		Expect(results(q.Keyed())).To(Equal([]any{"", false}))
		Expect(q.Name()).To(Equal("getdel"))
		Expect(q.IsWrite()).To(BeTrue())
		Expect(q.AppendTo(nil)).To(Equal(proto.AppendCommand(nil, "GETDEL", "other")))
	})
})

func results(values ...any) []any { return values }

var _ = Describe("a command's arguments", func() {
	DescribeTable("give its keys",
		func(line, routing string, keys ...string) {
			q := prepared(line)
			Expect(results(q.RoutingKey())).To(Equal([]any{routing, routing != ""}))
			Expect(q.Keys()).To(HaveExactElements(keys))
		},
		Entry("several", "MSET a 1 b 2", "a", "a", "b"),
		Entry("a script's", "eval s 1 k arg", "k", "k"),
		Entry("an unknown command's", "my.command k v", "k", "k"),
		Entry("a shard channel", "spublish c m", "c"),
		Entry("none", "ping hello", ""),
		Entry("a missing one", "get", ""),
	)

	It("are routed by the position that the caller vouches for", func() {
		q := prepared("my.command option k")
		Expect(q.HasMoreKeys()).To(BeTrue())
		q.SetKeyPos(2)
		Expect(q.Keys()).To(Equal([]string{"k"}))
		Expect(q.HasMoreKeys()).To(BeFalse())
	})

	It("say how long it blocks, and where its cursor is", func() {
		Expect(results(prepared("blpop k 1.5").BlocksFor())).To(Equal([]any{1500 * time.Millisecond, true}))
		Expect(prepared("xread streams s 0").Blocks()).To(BeFalse())
		Expect(prepared("scan 0").CursorPos()).To(Equal(1))
		Expect(prepared("hscan k 0").CursorPos()).To(Equal(2))
	})

	It("may be missing", func() {
		var s command.State
		Expect(s.Name()).To(BeEmpty())
		Expect(s.Keys()).To(BeEmpty())
		Expect(s.AppendTo(nil)).Error().To(MatchError(command.ErrNoName))
	})
})
