package receipt_test

import (
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/receipt"
)

// What the script does on real servers is tested in internal/e2e/writes.
func TestReceipt(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Receipt")
}

// underOnce returns a command whose context has asked for a receipt.
func underOnce(line string) *command.Query[any] {
	q := command.NewQuery(proto.Any, command.Strings(strings.Fields(line))...)
	q.Prepare()
	q.SetTerms(&command.Terms{Remedy: command.AskServer})
	return q
}

func jobOf(kind command.Kind, lines ...string) *command.Job {
	j := &command.Job{Kind: kind}
	for _, line := range lines {
		j.Many = append(j.Many, underOnce(line).Item())
	}
	if kind == command.Single {
		*j = command.One(j.Many[0])
	}
	Expect(receipt.Office{}.Admit(j)).To(BeTrue())
	receipt.Office{}.Issue(j, time.Second)
	return j
}

// exchange makes an attempt at j, in which each script gets the same reply.
func exchange(j *command.Job, spent *receipt.Spent, reply string) (sent []command.Item) {
	e := receipt.Wrap(j, receipt.Target{Spent: spent})
	for _, c := range e.Job.Items() {
		c.AnswerWith([]byte(reply))
	}
	e.Open()
	return e.Job.Items()
}

func bulk(text string) string { return string(proto.AppendString(nil, text)) }

var _ = Describe("an attempt", func() {
	It("loads the script ahead of a pipeline, and otherwise sends just its hash", func() {
		names := func(items []command.Item) (names []string) {
			for _, c := range items {
				names = append(names, c.Name())
			}
			return names
		}
		sent := exchange(jobOf(command.Pipeline, "incr a", "get b", "lpush b x", "get b"), new(receipt.Spent), ":1\r\n")
		Expect(names(sent)).To(Equal([]string{"eval", "evalsha", "evalsha", "evalsha", "get"}))
		Expect(names(exchange(jobOf(command.Single, "incr a"), new(receipt.Spent), ":1\r\n"))).To(Equal([]string{"evalsha"}))
	})

	It("sends only the part of the script that it needs", func() {
		length := func(j *command.Job) int {
			j.First().Receipt().SendsSource = true
			return len(receipt.Wrap(j, receipt.Target{Spent: new(receipt.Spent)}).Job.First().Arg(1))
		}
		inquiry := jobOf(command.Single, "incr a")
		Expect(length(inquiry)).To(BeNumerically("<", 6000))
		inquiry.First().Receipt().Strayed = true
		inquiry.First().Receipt().Inquires = true
		Expect(length(inquiry)).To(BeNumerically("<", 2500))
	})

	It("deletes the receipt of one that was answered, and never of one that was lost", func() {
		spent := new(receipt.Spent)
		lost := receipt.Wrap(jobOf(command.Single, "incr {a}1"), receipt.Target{Spent: spent})
		lost.Job.First().Lose(io.EOF)
		lost.Open()
		answered := exchange(jobOf(command.Single, "incr {a}2"), spent, ":1\r\n")[0].Keys()
		Expect(answered[2]).To(Equal(answered[1]), "it has none to delete")
		elsewhere := exchange(jobOf(command.Single, "incr b"), spent, ":1\r\n")[0].Keys()
		Expect(elsewhere[2]).To(Equal(elsewhere[1]))
		Expect(exchange(jobOf(command.Single, "incr {a}3"), spent, ":1\r\n")[0].Keys()[2]).To(Equal(answered[1]))
	})

	DescribeTable("does not pass for a clean failure after",
		func(kind command.Kind, lines, reply string) {
			j := jobOf(kind, strings.Split(lines, "; ")...)
			exchange(j, new(receipt.Spent), reply)
			Expect(j.Last().MayHaveRun() || fault.IsInDoubt(j.Err())).To(BeTrue(), "%v", j.Err())
			Expect(j.Err()).To(HaveOccurred())
		},
		Entry("a crash of the script", command.Single, "incr a", "-ERR oops script: 0123, on @user_script:7.\r\n"),
		Entry("a claim without a reply", command.Single, "incr a", bulk("?")),
		Entry("a reply of another kind", command.Single, "incr a", "%0\r\n"),
		Entry("a list that is no refusal", command.Single, "incr a", "*1\r\n:1\r\n"),
		Entry("an empty list", command.Single, "incr a", "*0\r\n"),
		Entry("half a reply", command.Single, "incr a", bulk("-0")),
		Entry("digits that go on as text", command.Single, "incr a", bulk("1e+17")),
		Entry("a null", command.Single, "incr a", "_\r\n"),
		Entry("too few fields", command.Single, "bitfield a set i64 0 1", bulk("*1\r\n:0\r\n")),
		Entry("too few replies to a transaction", command.Transaction, "multi; incr a; incr a; exec", bulk("*1\r\n:1\r\n")),
		Entry("half a reply to a transaction", command.Transaction, "multi; incr a; exec", bulk("*1\r\n$5\r\na")),
	)
})
