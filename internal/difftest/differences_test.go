package difftest_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
)

// A difference is a way in which this client may depart from go-redis.
type difference struct {
	reason  string
	methods *regexp.Regexp
	applies func(got, want outcome) bool
}

var differences = []difference{
	{
		"go-redis panics", exactly(".*"),
		func(_, want outcome) bool { return want.panicked != nil },
	},
	{
		"a sole slice, map or struct is flattened, as for other commands, where go-redis fails", exactly("[BC]FInsert.*|BFMAdd|[BC]FMExists|CMSQuery|FTDict...|BitFieldRO|FCall.*"),
		func(got, want outcome) bool { return got.err == nil && (want.err != nil || !want.sendable()) },
	},
	{
		"go-redis drops one of two options that exclude each other",
		exactly("CommandList|GeoSearch.*|HP?Expire(At)?WithArgs|LCS|VAddWithArgs|XAdd|XRead|ZAddArgs(Incr)?|ZRangeArgs(WithScores)?|ZRangeStore"),
		refused("excludes|only one of|takes one condition|both Len and Idx"),
	},
	{
		"go-redis drops an option that lacks its partner", exactly("DelExArgs|SetArgs|IncrEX.*|LCS|XAdd|FT(Aggregate|Hybrid)WithArgs"),
		refused("needs Mode|needs a Match|is not set|need Idx|goes with"),
	},
	{
		"go-redis drops an expiration that the command cannot take", exactly("H[GS]etEXWithArgs|IncrEX.*|MSetEX|SetArgs"),
		refused("expiration mode|cannot be KeepTTL"),
	},
	{
		"go-redis drops a negative number, or an empty destination", exactly("ACLGenPass|ACLLog|SortStore"),
		refused("is negative|needs a key"),
	},
	{
		"go-redis takes a negative radius for an empty box", exactly("GeoSearch.*"),
		func(got, _ outcome) bool { return strings.Contains(got.request(), `"byradius", float64(-`) },
	},
	{
		"go-redis sends what no server accepts: half a pair, or slots that do not exist", exactly("HSetEX.*|MSetEX|Cluster(Add|Del)SlotsRange"),
		refused("a value for each name|invalid slot range"),
	},
	{
		"go-redis makes an empty error when a hook answers in place of the server", exactly("Shutdown.*"),
		func(got, want outcome) bool { return got.request() == want.request() && want.result() == `error("")` },
	},
	{
		"a time.Time is a timestamp in milliseconds, where go-redis sends text that no series takes", exactly("TS.*"),
		func(got, want outcome) bool {
			const moment = "1970-01-01T00:00:01Z"
			return strings.ReplaceAll(got.request(), moment, "int64(1000)") == strings.ReplaceAll(want.request(), moment, "int64(1000)")
		},
	},
	{
		"go-redis takes an unknown type of field for text", exactly("FTCreate"),
		refused("needs a FieldName and a FieldType"),
	},
	{
		"go-redis cannot read the bare figure that Kvrocks gives", exactly("BFInfo.+"),
		func(got, want outcome) bool { return got.err == nil && refused("can't parse map reply")(want, got) },
	},
}

// refused matches a call that this client fails with such an error.
func refused(message string) func(got, want outcome) bool {
	re := regexp.MustCompile(message)
	return func(got, _ outcome) bool { return got.err != nil && re.MatchString(got.err.Error()) }
}

// expectAllowed fails the spec unless the list explains a call's different outcomes.
func expectAllowed(c call, got, want outcome) {
	for _, d := range differences {
		if d.methods.MatchString(c.method) && d.applies(got, want) {
			needed[d.reason] = true
			return
		}
	}
	Fail(fmt.Sprintf("%v\nhere:     %s\n       -> %s\ngo-redis: %s\n       -> %s", c, got.request(), got.result(), want.request(), want.result()), 1)
}

var needed = map[string]bool{} // by reason

var _ = ReportAfterSuite("every allowed difference occurs", func(report Report) {
	// Kvrocks may be missing, and a focused run sees only a part.
	if report.SuiteSucceeded && report.SuiteConfig.ParallelTotal == 1 && len(report.SpecReports.WithState(types.SpecStateSkipped)) == 0 {
		for _, d := range differences {
			Expect(needed).To(HaveKey(d.reason))
		}
	}
})
