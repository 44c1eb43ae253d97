package bubble_test

import (
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
)

// failing is set for the child process that runs the specs which must fail.
const failing = "BUBBLE_RUN_FAILING_SPECS"

func TestBubble(t *testing.T) {
	RegisterFailHandler(Fail)
	if os.Getenv(failing) != "" {
		declareFailingSpecs()
	}
	bubble.RunSpecs(t, "bubble")
}

func declareFailingSpecs() {
	hang := func() { <-make(chan struct{}) }
	Describe("doomed", func() {
		bubble.It("by an assertion", func() { Expect("left").To(Equal("right")) })
		bubble.It("by a goroutine", func() { go hang() })
		bubble.It("by both", func() {
			go hang()
			Fail("the first cause")
		})
	})
}

var _ = bubble.It("passes time at once, with all that is due", func() {
	began := time.Now()
	var rang atomic.Bool
	time.AfterFunc(24*time.Hour, func() { rang.Store(true) })
	bubble.Pass(24 * time.Hour)
	Expect(rang.Load()).To(BeTrue())
	Expect(time.Since(began)).To(Equal(24 * time.Hour))
})

var _ = It("reports each failure as that of its spec, and goes on", func() {
	child := exec.Command(os.Args[0], "-ginkgo.focus=doomed", "-ginkgo.no-color")
	child.Env = append(os.Environ(), failing+"=1")
	output, err := child.CombinedOutput()
	Expect(err).To(HaveOccurred())
	Expect(string(output)).To(And(
		ContainSubstring("<string>: right"),
		ContainSubstring("deadlock"),
		ContainSubstring("[FAILED] the first cause"),
		ContainSubstring("0 Passed | 3 Failed"),
	))
})
