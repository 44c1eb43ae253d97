package command_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

var _ = Describe("FallBack", func() {
	const writes, publishes = "redis.call('set', KEYS[1], 1)", "redis.call('publish', 'c', 1)"
	byHash := func(name, source string, err error) *query {
		q := answered(name+" "+command.HashOf(source)+" 1 k", err)
		q.SetSource(source)
		return q
	}

	fallBack := func(q *query) bool {
		j := command.One(q.Item())
		return j.FallBack()
	}

	It("knows a script by its SHA-1", func() {
		Expect(command.HashOf("return 1")).To(Equal("e0e1f9fabfc9d4800c877a703b823ac0578ff8db"))
	})

	DescribeTable("turns to the source, once",
		func(q *query, name string) {
			Expect(fallBack(q)).To(BeTrue())
			Expect(q.Args()).To(Equal([]any{name, writes, "1", "k"}))
			Expect(q.Is(cmdinfo.Inline)).To(BeTrue())
			Expect(q.Err).To(Succeed())
			answerWith(fault.NoScript)(q)
			Expect(fallBack(q)).To(BeFalse())
		},
		Entry("for a missing script", byHash("evalsha", writes, fault.NoScript), "eval"),
		Entry("for a read-only one", byHash("evalsha_ro", writes, fault.NoScript), "eval_ro"),
		Entry("for one stopped at its first write", byHash("evalsha", writes, readOnly), "eval"),
	)

	DescribeTable("leaves a command as it is",
		func(change func(*query)) {
			q := byHash("evalsha", publishes, fault.NoScript)
			change(q)
			before := append([]any{q.Err}, q.Args()...)
			Expect(fallBack(q)).To(BeFalse())
			Expect(append([]any{q.Err}, q.Args()...)).To(Equal(before))
		},
		Entry("if a hook has changed its hash", func(q *query) { q.Args()[1] = command.HashOf(writes) }),
		Entry("without a source", func(q *query) { q.SetSource("") }),
		Entry("if the error is not its own reply", func(q *query) { q.Fail(fault.NoScript) }),
		Entry("if it may have published", answerWith(readOnly)),
		Entry("after the script's own error", answerWith(reply("NOSCRIPT for this play"))),
	)
})
