package commands_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
)

// roundedPlaces rounds positions to 0.01 degrees, since the index moves them a little.
func roundedPlaces(places []redis.GeoLocation, err error) ([]redis.GeoLocation, error) {
	for i, p := range places {
		places[i].Longitude = math.Round(p.Longitude*100) / 100
		places[i].Latitude = math.Round(p.Latitude*100) / 100
	}
	return places, err
}

var _ = describe("geospatial indexes", func() {
	palermo := redis.GeoLocation{Name: "Palermo", Longitude: 13.361389, Latitude: 38.115556}
	catania := redis.GeoLocation{Name: "Catania", Longitude: 15.087269, Latitude: 37.502669}
	around := redis.GeoSearchQuery{Longitude: 15, Latitude: 37, Radius: 100}

	BeforeEach(func() { Expect(rdb.GeoAdd(ctx, "g", &palermo, &catania).Result()).To(BeEquivalentTo(2)) })

	It("tells distances, hashes and positions", func() {
		Expect(rdb.GeoDist(ctx, "g", "Palermo", "Catania", "").Result()).To(BeNumerically("~", 166.2742, 0.001))
		Expect(rdb.GeoDist(ctx, "g", "Palermo", "Catania", " mi").Result()).To(BeNumerically("~", 103.3182, 0.001))
		Expect(rdb.GeoDist(ctx, "g", "Palermo", "Rome", "").Err()).To(Equal(redis.Nil))
		Expect(rdb.GeoHash(ctx, "g", "Rome", "Palermo").Result()).To(Equal([]string{"", "sqc8b49rny0"}))
		Expect(rdb.GeoPos(ctx, "g", "Rome", "Palermo").Result()).To(HaveExactElements(BeNil(), And(
			HaveField("Longitude", BeNumerically("~", palermo.Longitude, 1e-5)),
			HaveField("Latitude", BeNumerically("~", palermo.Latitude, 1e-5)))))
	})

	It("returns each combination of details", func() {
		for i := range 8 {
			coord, dist, hash := i&1 != 0, i&2 != 0, i&4 != 0
			want := redis.GeoLocation{Name: "Catania"}
			if coord {
				want.Longitude = 15.09
				want.Latitude = 37.5
			}
			if dist {
				want.Dist = 56.4413
			}
			if hash {
				want.GeoHash = 3479447370796909
			}
			radius := &redis.GeoRadiusQuery{Radius: 100, WithCoord: coord, WithDist: dist, WithGeoHash: hash}
			search := &redis.GeoSearchLocationQuery{GeoSearchQuery: around, WithCoord: coord, WithDist: dist, WithHash: hash}
			Expect(roundedPlaces(rdb.GeoRadius(ctx, "g", 15, 37, radius).Result())).To(HaveExactElements(want))
			Expect(roundedPlaces(rdb.GeoSearchLocation(ctx, "g", search).Result())).To(HaveExactElements(want))
		}
	})

	It("sorts and limits a search around a member", func() {
		query := &redis.GeoRadiusQuery{Radius: 200_000, Unit: "m", Sort: "DESC", Count: 1}
		Expect(rdb.GeoRadiusByMember(ctx, "g", "Palermo", query).Result()).To(Equal([]redis.GeoLocation{{Name: "Catania"}}))

		box := &redis.GeoSearchQuery{Member: "Palermo", BoxWidth: 200, BoxHeight: 100, BoxUnit: "mi", Sort: "desc "}
		Expect(rdb.GeoSearch(ctx, "g", box).Result()).To(Equal([]string{"Catania", "Palermo"}))
		box.Count = 1
		box.CountAny = true
		Expect(rdb.GeoSearch(ctx, "g", box).Result()).To(HaveExactElements(BeElementOf("Catania", "Palermo")))
	})

	It("finds nothing in a missing index", func() {
		Expect(rdb.GeoRadius(ctx, "none", 15, 37, &redis.GeoRadiusQuery{Radius: 1}).Result()).To(Equal([]redis.GeoLocation{}))
		Expect(rdb.GeoSearch(ctx, "none", &around).Result()).To(Equal([]string{}))
	})

	It("stores places and distances", func() {
		Expect(rdb.GeoRadiusStore(ctx, "g", 15, 37, &redis.GeoRadiusQuery{Radius: 100, Store: "to"}).Result()).To(BeEquivalentTo(1))
		Expect(rdb.ZScore(ctx, "to", "Catania").Result()).To(Equal(3479447370796909.0))

		Expect(rdb.GeoRadiusByMemberStore(ctx, "g", "Palermo", &redis.GeoRadiusQuery{Radius: 200, StoreDist: "to"}).Result()).To(BeEquivalentTo(2))
		Expect(rdb.ZScore(ctx, "to", "Catania").Result()).To(BeNumerically("~", 166.2742, 0.001))

		Expect(rdb.GeoSearchStore(ctx, "g", "to", &redis.GeoSearchStoreQuery{GeoSearchQuery: around, StoreDist: true}).Result()).To(BeEquivalentTo(1))
		Expect(rdb.ZScore(ctx, "to", "Catania").Result()).To(BeNumerically("~", 56.4413, 0.001))
	})

	It("lets a queued query be reused, and leaves it as it is", func() {
		pipe := rdb.Pipeline()
		query := &redis.GeoSearchLocationQuery{GeoSearchQuery: around}
		plain := pipe.GeoSearchLocation(ctx, "g", query)
		query.WithDist = true
		detailed := pipe.GeoSearchLocation(ctx, "g", query)
		Expect(pipe.Exec(ctx)).To(HaveLen(2))

		Expect(plain.Val()).To(Equal([]redis.GeoLocation{{Name: "Catania"}}))
		Expect(detailed.Val()).To(Equal([]redis.GeoLocation{{Name: "Catania", Dist: 56.4413}}))
		Expect(query.GeoSearchQuery).To(Equal(around))
	})

	It("refuses a query that it cannot run as it is written", func() {
		for cmd, cause := range map[redis.Cmder]string{
			rdb.GeoAdd(ctx, "g", &palermo, nil):                  "at index 1 is nil",
			rdb.GeoRadius(ctx, "g", 0, 0, nil):                   "GeoRadiusQuery is nil",
			rdb.GeoRadiusByMemberStore(ctx, "g", "Palermo", nil): "GeoRadiusQuery is nil",
			rdb.GeoSearch(ctx, "g", nil):                         "GeoSearchQuery is nil",
			rdb.GeoSearchLocation(ctx, "g", nil):                 "GeoSearchLocationQuery is nil",
			rdb.GeoSearchStore(ctx, "g", "to", nil):              "GeoSearchStoreQuery is nil",

			rdb.GeoRadius(ctx, "g", 0, 0, &redis.GeoRadiusQuery{Store: "to"}): "only for GeoRadiusStore",
			rdb.GeoRadiusStore(ctx, "g", 0, 0, &redis.GeoRadiusQuery{}):       "requires GeoRadiusQuery.Store",

			rdb.GeoSearch(ctx, "g", &redis.GeoSearchQuery{Member: "Palermo", Latitude: 1}): "Member excludes Longitude",
			rdb.GeoSearch(ctx, "g", &redis.GeoSearchQuery{Radius: 1, BoxWidth: 1}):         "Radius excludes BoxWidth",
			rdb.GeoSearch(ctx, "g", &redis.GeoSearchQuery{Radius: -1}):                     "radius cannot be negative",
		} {
			Expect(cmd.Err()).To(MatchError(ContainSubstring(cause)))
		}
	})
})
