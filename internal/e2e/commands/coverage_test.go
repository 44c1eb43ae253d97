package commands_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var (
	onRealServer, onScriptedServer methodLog

	// whyScripted says, by method, why no packaged server can run it.
	whyScripted = map[string]string{}
)

// scriptedOnly lets these methods count as exercised by scripted replies. Use
// it at the top level of their family's file.
func scriptedOnly(reason string, methods ...string) bool {
	for _, method := range methods {
		whyScripted[method] = reason
	}
	return true
}

// A methodLog notes the methods whose commands were understood.
type methodLog struct{ methods sync.Map }

var notUnderstood = regexp.MustCompile(`(?i)^ERR (unknown (sub)?command|syntax error|wrong number of arguments)`)

// watch has the methods that are called on client, outside pipelines, count as exercised.
func (l *methodLog) watch(client *redis.Client) *redis.Client {
	client.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
		err := next(ctx, cmd)
		if err == nil || !notUnderstood.MatchString(err.Error()) {
			l.methods.Store(calledMethod(), true)
		}
		return err
	}})
	return client
}

func (l *methodLog) has(method string) bool {
	_, ok := l.methods.Load(method)
	return ok
}

// calledMethod returns the outermost command method on the stack, so that one
// which is built on another does not vouch for it.
func calledMethod() (method string) {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name, ok := strings.CutPrefix(frame.Function, "github.com/redwing-go/redis.cmdable."); ok {
			method = strings.TrimSuffix(name, "-fm")
		}
	}
	return method
}

// isRecorded matches the methods for which package modules_test makes this check, on recordings.
var isRecorded = regexp.MustCompile(`^(FT|TS|CF|CMS|TopK|TDigest)`)

var _ = ReportAfterSuite("every method of Cmdable is exercised", func(report Report) {
	whole := report.PreRunStats.SpecsThatWillRun == report.PreRunStats.TotalSpecs && report.SuiteConfig.ParallelTotal == 1
	if !whole || !report.SuiteSucceeded || server == nil || !server.AtLeast("8.8") {
		return
	}
	_, noKvrocks := exec.LookPath(cmp.Or(os.Getenv("KVROCKS_SERVER"), "kvrocks"))

	var missed []string
	cmdable := reflect.TypeFor[redis.Cmdable]()
	for i := range cmdable.NumMethod() {
		name := cmdable.Method(i).Name
		_, excused := whyScripted[name]
		switch {
		case strings.Contains(name, "Pipeline"): // not commands
		case onRealServer.has(name), excused && onScriptedServer.has(name):
		case isRecorded.MatchString(name):
		case noKvrocks != nil && (strings.HasPrefix(name, "JSON") || strings.HasPrefix(name, "BF")):
		default:
			missed = append(missed, name)
		}
	}
	Expect(strings.Join(missed, " ")).To(BeEmpty(), "no spec runs these methods")
})
