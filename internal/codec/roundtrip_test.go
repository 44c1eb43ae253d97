package codec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/codec"
)

func randomBytes(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
		if r.IntN(3) == 0 {
			b[i] = "\r\n\x00$"[r.IntN(4)]
		}
	}
	return b
}

func randomText(r *rand.Rand) string { return string(randomBytes(r, r.IntN(24))) }

func randomFloat(r *rand.Rand) float64 {
	if r.IntN(8) == 0 {
		return []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.MaxFloat64, 5e-324}[r.IntN(6)]
	}
	return math.Float64frombits(r.Uint64())
}

func randomTime(r *rand.Rand) time.Time {
	const span = 30000 * 365 * 86400
	return time.Unix(r.Int64N(span)-span/3, r.Int64N(1e9)).In(time.FixedZone("", (r.IntN(105)-48)*900))
}

// same is equality in which NaN equals itself and a time is an instant with an offset.
func same(a, b any) bool {
	switch v := reflect.Indirect(reflect.ValueOf(a)); {
	case v.CanFloat():
		w := reflect.Indirect(reflect.ValueOf(b))
		bothNaN := math.IsNaN(v.Float()) && math.IsNaN(w.Float())
		return v.Float() == w.Float() || bothNaN
	case v.CanConvert(reflect.TypeFor[time.Time]()):
		s := v.Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time)
		t := reflect.Indirect(reflect.ValueOf(b)).Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time)
		return s.Equal(t) && s.Format("-07:00") == t.Format("-07:00")
	}
	return reflect.DeepEqual(a, b)
}

// roundTrips writes a T as an argument and as fields, and reads it in every way.
func roundTrips[T any](random func(r *rand.Rand) T) {
	type Inner struct {
		E T `redis:"e"`
	}
	type record struct {
		*Inner
		V T  `redis:"v"`
		P *T `redis:"p"`
	}
	It(reflect.TypeFor[T]().String(), func() {
		r := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		for range 200 {
			want := random(r)
			s, err := codec.Text(want)
			Expect(err).NotTo(HaveOccurred())
			Expect(codec.AppendArg(nil, want)).To(BeEquivalentTo(fmt.Sprintf("$%d\r\n%s\r\n", len(s), s)))

			var (
				lone, converted T
				list            []T
				records         [3]record
				names           []string
				values, flat    []any
			)
			hash := map[string]string{}
			args := codec.FlattenOne(nil, record{&Inner{want}, want, &want})
			for i := 0; i < len(args); i += 2 {
				text, err := codec.Text(args[i+1])
				Expect(err).NotTo(HaveOccurred())
				name := args[i].(string)
				hash[name] = text
				names = append(names, name)
				values = append(values, text)
				flat = append(flat, name, text)
			}
			Expect(codec.Scan(s, &lone)).To(Succeed())
			Expect(codec.Convert(s, &converted)).To(Succeed())
			Expect(codec.ScanSlice([]string{s}, &list)).To(Succeed())
			Expect(codec.ScanMap(hash, &records[0])).To(Succeed())
			Expect(codec.ScanFields(names, values, &records[1])).To(Succeed())
			Expect(codec.Convert(flat, &records[2])).To(Succeed())

			all := []T{lone, converted, list[0]}
			for _, rec := range records {
				all = append(all, rec.E, rec.V, *rec.P)
			}
			for i, got := range all {
				Expect(same(got, want)).To(BeTrue(), "reading %d of %q gave %v, not %v", i, s, got, want)
			}
		}
	})
}

var _ = Describe("a value that was written scans back equal:", func() {
	roundTrips(randomText)
	roundTrips(randomFloat)
	roundTrips(randomTime)
	roundTrips((*rand.Rand).Uint64)
	roundTrips(func(r *rand.Rand) int8 { return int8(r.Uint32()) })
	roundTrips(func(r *rand.Rand) int { return int(r.Uint64()) })
	roundTrips(func(r *rand.Rand) uint16 { return uint16(r.Uint32()) })
	roundTrips(func(r *rand.Rand) bool { return r.IntN(2) == 0 })
	roundTrips(func(r *rand.Rand) float32 { return math.Float32frombits(r.Uint32()) })
	roundTrips(func(r *rand.Rand) []byte { return []byte(randomText(r)) })
	roundTrips(func(r *rand.Rand) [3]byte { return [3]byte(randomBytes(r, 3)) })
	roundTrips(func(r *rand.Rand) json.RawMessage { return json.RawMessage(randomText(r)) })
	roundTrips(func(r *rand.Rand) time.Duration { return time.Duration(r.Uint64()) })
	roundTrips(func(r *rand.Rand) *time.Time { return ptr(randomTime(r)) })
	roundTrips(func(r *rand.Rand) stamp { return stamp(randomTime(r)) })
	roundTrips(func(r *rand.Rand) userID { return userID(r.Uint64()) })
	roundTrips(func(r *rand.Rand) *label { return ptr(label(randomText(r))) })
	roundTrips(func(r *rand.Rand) flag { return r.IntN(2) == 0 })
	roundTrips(func(r *rand.Rand) ratio { return ratio(r.NormFloat64()) })
	roundTrips(func(r *rand.Rand) net.IP { return randomBytes(r, 4+12*r.IntN(2)) })
	roundTrips(func(r *rand.Rand) netip.Addr { return netip.AddrFrom16([16]byte(randomBytes(r, 16))) })
	roundTrips(func(r *rand.Rand) *big.Int { return new(big.Int).Lsh(big.NewInt(r.Int64()|1), 70) })
	roundTrips(func(r *rand.Rand) uuid { return uuid(randomBytes(r, 16)) })
	roundTrips(func(r *rand.Rand) lax { return lax{randomText(r)} })
	roundTrips(func(r *rand.Rand) point { return point{r.Int(), -r.Int()} })
	roundTrips(func(r *rand.Rand) colour { return colour(r.Int()) })
	roundTrips(func(r *rand.Rand) level { return level(r.Int()) })
})
