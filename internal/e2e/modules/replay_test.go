package modules_test

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// A tape is a client whose server gives each command the reply that it is loaded with.
type tape struct {
	caller
	reply atomic.Pointer[string]
	sent  atomic.Pointer[[]string]
}

func newTape(protocol int) *tape {
	t := new(tape)
	server := fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
		if !strings.Contains(args[0], ".") { // the handshake
			return false
		}
		t.sent.Store(&args)
		conn.Write(*t.reply.Load())
		return true
	})
	t.client = Connect(redis.Options{Addr: server.Addr(), Protocol: protocol})
	return t
}

// play makes a recorded call, and checks what it sends.
func (t *tape) play(e exchange) (value any, err error) {
	t.reply.Store(&e.Reply)
	t.sent.Store(nil)
	cmd := t.call(e.Call)
	sent := t.sent.Load()
	switch {
	case e.Send == nil:
		Expect(sent).To(BeNil(), e.Call)
	case strings.Contains(e.Call, "time.UnixMilli"):
		Expect((*sent)[2]).To(MatchRegexp(`^\d+$`), "go-redis sends a time as text, which the server refuses")
	default:
		Expect(sent).NotTo(BeNil(), "%s: %v", e.Call, cmd.Err())
		Expect(inFixedOrder(*sent)).To(Equal(inFixedOrder(e.Send)), e.Call)
	}
	return asRecorded(reflect.ValueOf(cmd).MethodByName("Val").Call(nil)[0]), cmd.Err()
}

// inFixedOrder sorts the words that go-redis takes from a map.
func inFixedOrder(words []string) []string {
	words = slices.Clone(words)
	words[0] = strings.ToLower(words[0])
	if words[0] == "cms.merge" {
		slices.Sort(words[2:])
	}
	if i := max(slices.Index(words, "LABELS"), slices.Index(words, "PARAMS")); i > 1 {
		slices.Sort(words[i:])
	}
	return words
}

// playRaw checks that Do can read the reply to a command that has no method.
func (t *tape) playRaw(e exchange) {
	if !strings.Contains(e.Send[0], ".") {
		return
	}
	t.reply.Store(&e.Reply)
	err := t.client.Do(ctx, command.Strings(e.Send)...).Err()
	if refusal, isError := strings.CutPrefix(e.Reply, "-"); isError {
		Expect(err).To(MatchError(strings.TrimSuffix(refusal, "\r\n")))
	} else {
		Expect(err).NotTo(HaveOccurred())
	}
}

var _ = Describe("Recordings of real modules", func() {
	scenarios := loadScenarios()
	for _, s := range scenarios {
		It("replays "+s.name, func() {
			tape2, tape3 := newTape(2), newTape(3)
			Expect(s.resp2).To(HaveLen(len(s.resp3)))
			for i, in3 := range s.resp3 {
				in2 := s.resp2[i]
				if in3.Call == "" {
					tape2.playRaw(in2)
					tape3.playRaw(in3)
					continue
				}
				value3, err3 := tape3.play(in3)
				value2, err2 := tape2.play(in2)
				expectRight(in3, value3, err3)
				outcome2 := []any{commonPart(in2, value2), err2}
				outcome3 := []any{commonPart(in3, value3), err3}
				Expect(outcome2).To(Equal(outcome3), "RESP2 and RESP3 differ for %s", in2.Call)
			}
		})
	}

	It("has a call of every method of the modules, and each command is in the table", func() {
		recorded := map[string]bool{}
		for _, s := range scenarios {
			for _, e := range s.resp3 {
				recorded[e.method()] = true
				if e.Call != "" && e.Send != nil {
					Expect(cmdinfo.Lookup(command.Strings(e.Send)).Is(cmdinfo.Unknown)).To(BeFalse(), e.Call)
				}
			}
		}
		recorded["FTHybridWithArgs"] = true // which FTHybrid calls
		families := []reflect.Type{
			reflect.TypeFor[redis.SearchCmdable](), reflect.TypeFor[redis.TimeseriesCmdable](), reflect.TypeFor[redis.ProbabilisticCmdable](),
		}
		for _, family := range families {
			for i := range family.NumMethod() {
				Expect(recorded).To(HaveKey(family.Method(i).Name))
			}
		}
	})
})

// expectRight compares an outcome with go-redis's, unless that is known to be wrong.
func expectRight(e exchange, value any, err error) {
	GinkgoHelper()
	want := e.Value
	switch {
	case e.Send == nil:
		Expect(err).To(MatchError(HavePrefix("redis: ")), e.Call)
		return
	case strings.HasPrefix(e.Reply, "-"):
		Expect(err).To(MatchError(strings.TrimSuffix(e.Reply[1:], "\r\n")), e.Call)
		return
	case strings.HasPrefix(e.method(), "FTSpellCheck"), e.method() == "FTSynDump":
		// go-redis gives the terms in no fixed order.
		Expect(err).NotTo(HaveOccurred(), e.Call)
		Expect(value).To(ConsistOf(want), e.Call)
		return
	case e.method() == "FTCursorRead" || strings.Contains(e.Call, "WithCursor: true"):
		// go-redis cannot read a cursor. The reply ends with its ID.
		Expect(err).NotTo(HaveOccurred(), e.Call)
		expectPage(e, value.(map[string]any))
		return
	case strings.HasPrefix(e.method(), "TSInfo"):
		want = withNilSource(want.(map[string]any))
	}
	if e.Error == "" {
		Expect(err).NotTo(HaveOccurred(), e.Call)
	} else {
		Expect(err).To(MatchError(e.Error), e.Call)
	}
	Expect(value).To(Equal(want), e.Call)
}

var endsWithCursor = regexp.MustCompile(`:(\d+)\r\n$`)

func expectPage(e exchange, page map[string]any) {
	GinkgoHelper()
	rows, cursor := page["results"], page["cursor"]
	if e.method() != "FTCursorRead" {
		rows = page["Rows"]
		cursor = cmp.Or(page["CursorID"], 0)
	}
	Expect(rows).To(HaveLen(strings.Count(e.Reply, "extra_attributes")), e.Call)
	Expect(json.Marshal(cursor)).To(MatchJSON(endsWithCursor.FindStringSubmatch(e.Reply)[1]), e.Call)
}

// withNilSource undoes go-redis's putting the error Nil in the place of a null.
func withNilSource(info map[string]any) map[string]any {
	if _, isError := info["sourceKey"].(map[string]any); isError {
		info["sourceKey"] = nil
	}
	return info
}

// commonPart drops the parts of a value that RESP2 does not carry, and those that differ between
// the two runs that were recorded.
func commonPart(e exchange, value any) any {
	object, _ := value.(map[string]any)
	switch method := e.method(); {
	case strings.HasPrefix(method, "FTSearch"):
		delete(object, "Warnings")
	case strings.HasPrefix(method, "FTAggregate"):
		delete(object, "Warnings")
		if readsLazily := !regexp.MustCompile(`GroupBy|SortBy`).MatchString(e.Call); readsLazily && regexp.MustCompile(`Filter|Apply`).MatchString(e.Call) {
			delete(object, "Total")
		}
	case method == "FTInfo":
		delete(object, "TotalIndexingTime")
	case strings.Contains(e.Call, "GroupByLabel") && !strings.Contains(e.Call, "WithLabels"):
		for _, group := range object {
			group.([]any)[2] = "the sources"
		}
	case strings.Contains(e.Call, `"now"`), strings.Contains(e.Call, `"*"`) && strings.HasPrefix(method, "TSAdd"):
		return "the time"
	}
	return value
}
