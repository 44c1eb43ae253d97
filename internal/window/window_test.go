package window_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit"
	"github.com/redwing-go/redis/internal/window"
)

func TestWindow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "window")
}

const (
	shared    = 10
	near      = 100 * time.Microsecond
	crowd     = 5000
	maxStaked = 30
)

var (
	script = window.Kind{ID: 1, ReadOnly: true}
	other  = window.Kind{ID: 2, ReadOnly: true}
	del    = window.Kind{ID: 5}
	trim   = window.Kind{ID: 6}
	set    = window.Kind{ID: 3, Quick: true}
	get    = window.Kind{ID: 4, Quick: true, ReadOnly: true}
)

// A model is a Window on a server that runs one call at a time.
type model struct {
	window.Window
	clock       time.Duration
	distance    time.Duration
	readTimeout time.Duration
}

func newModel() *model { return &model{Window: window.New(shared, maxStaked), distance: near} }

func (m *model) now() time.Duration { return m.clock }

// admit puts up to n calls into a Flight, and returns how many had a place.
func (m *model) admit(kind window.Kind, n int) (f *window.Flight, admitted int) {
	f = new(window.Flight)
	for ; admitted < n; admitted++ {
		place, ok := m.Admit(kind, m.now)
		if !ok {
			break
		}
		f.Add(place)
	}
	return f, admitted
}

// round sends as many of n calls as have a place, each of which costs the server so much, and
// returns how many they were.
func (m *model) round(kind window.Kind, n int, cost time.Duration) int {
	f, admitted := m.admit(kind, n)
	m.Depart(f, m.clock)
	m.clock += m.distance + time.Duration(admitted)*cost
	m.Learn(f, window.Arrival{At: m.clock, Answered: true, ReadTimeout: m.readTimeout, SetUp: m.distance})
	m.Release(f)
	return admitted
}

// settle returns the size of a round after many like it.
func (m *model) settle(kind window.Kind, n int, cost time.Duration) (admitted int) {
	for range 50 {
		admitted = m.round(kind, n, cost)
	}
	return admitted
}

var _ = Describe("the places of a kind", func() {
	var m *model
	BeforeEach(func() { m = newModel() })

	It("start as a pool's, and stay so if its calls are slow", func() {
		for range 20 {
			Expect(m.round(script, crowd, 20*time.Millisecond)).To(Equal(shared))
		}
	})

	It("grow by steps while its calls are quick", func() {
		var sizes []int
		for range 4 {
			sizes = append(sizes, m.round(script, crowd, time.Microsecond))
		}
		Expect(sizes).To(Equal([]int{10, 30, 70, 150}))
		Expect(m.settle(script, crowd, time.Microsecond)).To(Equal(crowd))
	})

	It("come at once for a read that cannot be slow", func() {
		m.round(get, 1, time.Microsecond)
		Expect(m.round(get, 1000, time.Microsecond)).To(Equal(1000))
	})

	DescribeTable("settle at the work that the server may have in hand",
		func(kind window.Kind, readTimeout, want time.Duration) {
			const cost = 100 * time.Microsecond
			m.readTimeout = readTimeout
			work := time.Duration(m.settle(kind, crowd, cost)) * cost
			Expect(work).To(BeNumerically("~", want, want/10))
		},
		Entry("for a script", script, 3*time.Second, 20*time.Millisecond),
		Entry("for a quick command", set, 3*time.Second, 200*time.Millisecond),
		Entry("with no timeout", set, time.Duration(0), 200*time.Millisecond),
		Entry("with a short timeout", set, 100*time.Millisecond, 25*time.Millisecond),
	)

	It("are capped for writes that can turn slow, over all such kinds", func() {
		Expect(m.settle(del, crowd, time.Microsecond)).To(Equal(maxStaked + shared))
		m.settle(trim, crowd, time.Microsecond)
		m.admit(del, maxStaked-1)
		Expect(m.round(trim, crowd, time.Microsecond)).To(Equal(1 + shared))
	})

	It("do not take distance for work", func() {
		m.distance = 150 * time.Millisecond
		Expect(m.settle(script, crowd, time.Microsecond)).To(Equal(crowd))
	})

	It("go after one late round", func() {
		m.settle(script, 100, time.Microsecond)
		Expect(m.round(script, 100, 20*time.Millisecond)).To(Equal(100))
		Expect(m.round(script, 100, 20*time.Millisecond)).To(Equal(shared))
	})

	It("are no more than twice what it has lately used", func() {
		m.settle(set, crowd, time.Microsecond)
		for m.clock < 20*time.Second {
			m.round(set, 20, time.Millisecond)
		}
		Expect(m.round(set, crowd, time.Microsecond)).To(Equal(2*20 + shared))
	})

	It("lapse while it is idle, except for a read that cannot be slow", func() {
		for _, kind := range []window.Kind{script, set, get} {
			m.settle(kind, 100, time.Microsecond)
		}
		m.clock += 2 * time.Second
		Expect(m.round(script, 100, time.Microsecond)).To(Equal(shared))
		Expect(m.round(set, 100, time.Microsecond)).To(Equal(shared))
		Expect(m.round(get, 100, time.Microsecond)).To(Equal(100))
	})

	It("are of no use to another kind, and never go to the zero Kind", func() {
		m.settle(script, 100, time.Microsecond)
		Expect(m.round(other, 100, time.Microsecond)).To(Equal(shared))
		Expect(m.settle(window.Kind{}, 100, time.Microsecond)).To(Equal(shared))
	})

	It("stay open to it while slow calls have all the shared ones", func() {
		m.round(get, 1, time.Microsecond)
		m.admit(script, crowd)
		Expect(m.round(get, 100, time.Microsecond)).To(Equal(100))
	})

	It("take no more memory for ever new kinds", func() {
		before := testkit.LiveHeap()
		for id := range uint64(100_000) {
			m.round(window.Kind{ID: id}, 1, time.Microsecond)
		}
		Expect(testkit.LiveHeap()).To(BeNumerically("<", before+1<<20))
		Expect(m.InFlight()).To(BeZero())
	})
})

var _ = Describe("the line", func() {
	var m *model
	BeforeEach(func() { m = newModel() })

	It("gets the shared places in order of arrival, whatever its kinds", func() {
		first, _ := m.admit(script, 1)
		m.admit(script, shared)
		early := m.Enqueue(other, m.clock)
		late := m.Enqueue(script, m.clock)
		m.Release(first)
		Expect(early.Ready).To(BeClosed())
		Expect(late.Ready).NotTo(BeClosed())
	})

	It("shares the room under the cap among kinds, past a waiter that cannot use it", func() {
		m.settle(del, crowd, time.Microsecond)
		m.settle(trim, crowd, time.Microsecond)
		m.admit(window.Kind{}, shared)
		two, _ := m.admit(del, 2)
		m.admit(del, crowd)
		stuck := m.Enqueue(window.Kind{}, m.clock)
		first := m.Enqueue(del, m.clock)
		second := m.Enqueue(del, m.clock)
		ofOtherKind := m.Enqueue(trim, m.clock)
		m.Release(two)
		Expect([]chan struct{}{first.Ready, ofOtherKind.Ready}).To(HaveEach(BeClosed()))
		Expect([]chan struct{}{stuck.Ready, second.Ready}).To(HaveEach(Not(BeClosed())))
	})

	It("fails only for those who were in it by a given time", func() {
		down := errors.New("down")
		m.admit(script, shared)
		early := m.Enqueue(script, 1)
		late := m.Enqueue(script, 3)
		m.FailAll(2, down)
		Expect(early.Ready).To(BeClosed())
		Expect(early.Err).To(Equal(down))
		Expect(late.Ready).NotTo(BeClosed())
	})

	It("loses no place and no waiter, whatever happens", func() {
		random := rand.New(rand.NewPCG(14, 1))
		kinds := []window.Kind{{}, script, del, trim, set, get}
		var flights []*window.Flight
		var waiters []*window.Waiter
		fly := func(place window.Place) {
			f := new(window.Flight)
			f.Add(place)
			m.Depart(f, m.clock)
			flights = append(flights, f)
		}
		land := func() {
			i := random.IntN(len(flights))
			m.Learn(flights[i], window.Arrival{At: m.clock, Answered: random.IntN(10) > 0, SetUp: near})
			m.Release(flights[i])
			flights = append(flights[:i], flights[i+1:]...)
		}
		collect := func() {
			var still []*window.Waiter
			for _, w := range waiters {
				select {
				case <-w.Ready:
					if w.Err == nil {
						fly(w.Place)
					}
				default:
					still = append(still, w)
				}
			}
			waiters = still
		}

		waited := 0
		for range 10_000 {
			m.clock += time.Duration(random.ExpFloat64() * float64(2*time.Millisecond))
			kind := kinds[random.IntN(len(kinds))]
			switch n := random.IntN(20); {
			case n < 10:
				if place, ok := m.Admit(kind, m.now); ok {
					fly(place)
				} else {
					waiters = append(waiters, m.Enqueue(kind, m.clock))
					waited++
				}
			case n < 19 && len(flights) > 0:
				land()
			case len(waiters) > 0:
				m.Fail(waiters[random.IntN(len(waiters))], errors.New("left"))
			}
			collect()
			Expect(m.InFlight()).To(Equal(len(flights)))
		}
		for len(flights) > 0 {
			land()
			collect()
		}
		Expect(waited).To(BeNumerically(">", 100))
		Expect(waiters).To(BeEmpty())
		Expect(m.round(window.Kind{}, crowd, 0)).To(Equal(shared))
	})
})
