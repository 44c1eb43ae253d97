package topology_test

import (
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("a server's zone", func() {
	bubble.It("is looked up again after a minute, or after the server was out of reach", func() {
		given := "here"
		zone := topology.NewZone("Here", func(string) string { return given }, nil)
		var place topology.Place
		locate := func(reported string, err error) (inZone bool) {
			zone.Locate(context.Background(), &place, "a:1", func(context.Context) (string, error) { return reported, err })
			Expect(place.IsKnown()).To(Equal(err == nil))
			return place.InZone()
		}
		Expect(locate("", nil)).To(BeTrue())
		given = "there"
		Expect(locate("", nil)).To(BeTrue())
		bubble.Pass(time.Minute)
		Expect(locate("", nil)).To(BeFalse())

		given = "here"
		locate("", io.EOF)
		Expect(locate("", nil)).To(BeTrue())
		Expect(locate("there", nil)).To(BeFalse(), "the server's own word wins")
	})
})
