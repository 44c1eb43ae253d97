package pubsub

import (
	"math/rand/v2"
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the overlap of a handover", func() {
	// deliver returns what a consumer gets of stream, if the three pongs come at random places.
	deliver := func(random *rand.Rand, stream []string) (got []string, how fit) {
		at := make([]int, 5) // the hold, the new connection's first message, and the pongs
		for i := range at {
			at[i] = random.IntN(len(stream) + 1)
		}
		slices.Sort(at)
		var o overlap
		for i := at[0]; i < at[4]; i++ {
			o.heardOnOld(&Message{Payload: stream[i]})
		}
		o.start = at[2] - at[0]
		for _, payload := range stream[at[1]:at[3]] {
			o.heardOnNew(&Message{Payload: payload})
		}
		got = slices.Clone(stream[:at[4]])
		repeats, how := o.align()
		l := link{repeats: repeats}
		for _, payload := range stream[at[3]:] {
			if !l.isRepeat(&Message{Payload: payload}) {
				got = append(got, payload)
			}
		}
		return got, how
	}

	It("delivers messages that differ exactly once", func() {
		random := rand.New(rand.NewPCG(1, 2))
		var stream []string
		for i := range 12 {
			stream = append(stream, strconv.Itoa(i))
		}
		for range 2000 {
			got, how := deliver(random, stream)
			Expect(got).To(Equal(stream))
			Expect(how).To(Equal(fitsOnce))
		}
	})

	It("loses none of messages that are alike, and repeats none unless it says that it is in doubt", func() {
		random := rand.New(rand.NewPCG(3, 4))
		for range 2000 {
			var stream []string
			for range 12 {
				stream = append(stream, strconv.Itoa(random.IntN(2)))
			}
			got, how := deliver(random, stream)
			if how != fitsManyWays {
				Expect(got).To(Equal(stream))
			}
			missing := stream
			for _, payload := range got {
				if len(missing) > 0 && missing[0] == payload {
					missing = missing[1:]
				}
			}
			Expect(missing).To(BeEmpty(), "%v became %v", stream, got)
		}
	})

	It("shows when the new connection has dropped a message that the old one never had", func() {
		var o overlap
		o.heardOnOld(&Message{Channel: "a", Payload: "1"})
		o.heardOnNew(&Message{Channel: "b", Payload: "1"})
		_, how := o.align()
		Expect(how).To(Equal(fitsNowhere))
	})
})
