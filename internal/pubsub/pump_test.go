package pubsub

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("Pump", func() {
	const timeout = time.Minute
	// pump returns a channel with room for one payload, to which two have been sent.
	pump := func(r *rig) chan string {
		r.start(Channel, "a1", r.a)
		out := Pump(r.Subscriber, PumpConfig{Size: 1, SendTimeout: timeout}, func(e Event) (string, bool) {
			return e.Message.Payload, e.Message.Payload != "unwanted"
		})
		r.a.write("+PONG\r\n")
		for _, payload := range []string{"unwanted", "first", "second"} {
			r.a.push("message a1 " + payload)
		}
		return out
	}

	rigIt("waits for a slow consumer", func(r *rig) {
		out := pump(r)
		bubble.Pass(timeout - 1)
		Expect([]string{<-out, <-out}).To(Equal([]string{"first", "second"}))
		Expect(r.Gaps()).NotTo(Receive())
	})

	rigIt("drops what has found no room in time, and signals a gap", func(r *rig) {
		out := pump(r)
		r.a.push("message a1 third")
		bubble.Pass(timeout)
		Expect(r.Gaps()).To(Receive())
		Expect([]string{<-out, <-out}).To(Equal([]string{"first", "third"}))
	})

	rigIt("closes its channel with the subscriber, also while it is full", func(r *rig) {
		out := pump(r)
		r.Close()
		bubble.Pass(0)
		Expect(out).To(Receive(Equal("first")))
		Expect(out).To(BeClosed())
	})
})
