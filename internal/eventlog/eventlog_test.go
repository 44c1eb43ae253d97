package eventlog_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var ctx = context.Background()

func TestEventlog(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "eventlog")
}

// A page collects lines, as a Printer or a writer.
type page struct{ lines []string }

func (p *page) Printf(_ context.Context, format string, v ...any) {
	p.lines = append(p.lines, fmt.Sprintf(format, v...))
}

func (p *page) Write(line []byte) (int, error) {
	p.lines = append(p.lines, strings.TrimSpace(string(line)))
	return len(line), nil
}

var _ = Describe("a Logger with a destination", func() {
	var out *page
	var logger *eventlog.Logger
	BeforeEach(func() {
		out = new(page)
		logger = eventlog.New(slog.New(slog.NewTextHandler(out, nil)))
	})
	down := func(attrs ...slog.Attr) { logger.Event(ctx, slog.LevelInfo, "down", attrs...) }
	addr := slog.String("addr", "a")

	bubble.It("repeats an event after five seconds, with the number that it left out", func() {
		down(addr)
		down(addr)
		bubble.Pass(5*time.Second - 1)
		down(addr)
		bubble.Pass(1)
		down(addr)
		bubble.Pass(5 * time.Second)
		down(addr)
		Expect(out.lines).To(HaveExactElements(
			HaveSuffix(`level=INFO msg="redis: down" addr=a`),
			HaveSuffix("addr=a suppressed=2"),
			HaveSuffix("addr=a"),
		))
	})

	bubble.It("tells subjects apart by strings and integers, not by errors and durations", func() {
		down(addr, slog.Any("error", errors.New("one")), slog.Duration("after", 1))
		down(addr, slog.Any("error", errors.New("two")), slog.Duration("after", 2))
		Expect(out.lines).To(HaveLen(1))
		down(slog.String("addr", "b"))
		down(addr, slog.Int("slot", 1))
		Expect(out.lines).To(HaveLen(3))
	})

	bubble.It("logs eight subjects at most for each message, however many goroutines report", func() {
		var reporters sync.WaitGroup
		for slot := range 50 {
			reporters.Go(func() { down(slog.Int("slot", slot)) })
		}
		reporters.Wait()
		Expect(out.lines).To(HaveLen(8))
		logger.Event(ctx, slog.LevelInfo, "up")
		Expect(out.lines).To(HaveLen(9))
	})

	It("sets Always no limit", func() {
		for range 20 {
			logger.Always(ctx, slog.LevelInfo, "moved")
		}
		Expect(out.lines).To(HaveLen(20))
	})
})

var _ = Describe("a Logger without a destination", func() {
	var out *page
	BeforeEach(func() {
		out = new(page)
		eventlog.SetFallback(out)
		DeferCleanup(func() { eventlog.SetFallback(nil) })
	})

	It("gives the fallback its warnings only, each on one line", func() {
		logger := eventlog.New(nil)
		logger.Event(ctx, slog.LevelInfo, "reconnected")
		logger.Event(ctx, slog.LevelWarn, "dropped", slog.String("channel", "100%d\nnews"))
		Expect(out.lines).To(Equal([]string{`redis: dropped channel="100%d\nnews"`}))
	})

	It("uses the standard log once the fallback is taken away", func() {
		standard := new(page)
		DeferCleanup(log.SetOutput, log.Writer())
		log.SetOutput(standard)
		eventlog.SetFallback(nil)
		eventlog.New(nil).Event(ctx, slog.LevelError, "lost")
		Expect(standard.lines).To(HaveExactElements(HaveSuffix("redis: lost")))
		Expect(out.lines).To(BeEmpty())
	})
})
