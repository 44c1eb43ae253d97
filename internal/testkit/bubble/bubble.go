// Package bubble runs Ginkgo specs on the fake clock of testing/synctest.
//
// That clock moves only while every goroutine of the spec is blocked, and a real
// socket does not count as blocked: use net.Pipe. Clean up with defer, because what
// is given to DeferCleanup runs outside the bubble.
package bubble

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/ginkgo/v2"
)

// suite is the test that runs the specs. synctest needs it, and GinkgoT is no *testing.T.
var suite *testing.T

// RunSpecs is ginkgo.RunSpecs, for a suite that calls Run.
func RunSpecs(t *testing.T, description string) {
	suite = t
	ginkgo.RunSpecs(t, description)
}

// Run calls body in a bubble. The spec fails if an assertion in body does, or if
// a goroutine that body started stays blocked after it.
func Run(body func()) {
	if suite == nil {
		ginkgo.Fail("start this suite with bubble.RunSpecs", 1)
	}
	synctest.Test(suite, func(*testing.T) {
		defer ginkgo.GinkgoRecover() // the bubble has a goroutine of its own
		body()
	})
}

// It declares a spec that runs in a bubble.
func It(text string, body func()) bool {
	return ginkgo.It(text, ginkgo.Offset(1), func() { Run(body) })
}

// Sleep blocks for d of the fake clock. Any goroutine of a bubble may call it.
func Sleep(d time.Duration) { time.Sleep(d) }

// Pass lets d go by, and returns once all that was due has happened. Only one
// goroutine may call it at a time.
func Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
