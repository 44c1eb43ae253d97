package redis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// GeoCmdable is the commands on geospatial indexes.
type GeoCmdable interface {
	GeoAdd(ctx context.Context, key string, geoLocation ...*GeoLocation) *IntCmd
	GeoDist(ctx context.Context, key, member1, member2, unit string) *FloatCmd
	GeoHash(ctx context.Context, key string, members ...string) *StringSliceCmd
	GeoPos(ctx context.Context, key string, members ...string) *GeoPosCmd
	GeoRadius(ctx context.Context, key string, longitude, latitude float64, query *GeoRadiusQuery) *GeoLocationCmd
	GeoRadiusByMember(ctx context.Context, key, member string, query *GeoRadiusQuery) *GeoLocationCmd
	GeoRadiusByMemberStore(ctx context.Context, key, member string, query *GeoRadiusQuery) *IntCmd
	GeoRadiusStore(ctx context.Context, key string, longitude, latitude float64, query *GeoRadiusQuery) *IntCmd
	GeoSearch(ctx context.Context, key string, q *GeoSearchQuery) *StringSliceCmd
	GeoSearchLocation(ctx context.Context, key string, q *GeoSearchLocationQuery) *GeoSearchLocationCmd
	GeoSearchStore(ctx context.Context, key, store string, q *GeoSearchStoreQuery) *IntCmd
}

// GeoAdd adds or moves places, and returns how many are new.
func (c cmdable) GeoAdd(ctx context.Context, key string, geoLocation ...*GeoLocation) *IntCmd {
	args := append(make([]any, 0, 2+3*len(geoLocation)), "geoadd", key)
	for i, l := range geoLocation {
		if l == nil {
			args = append(args, invalid("the *GeoLocation at index %d is nil", i))
			break
		}
		args = append(args, l.Longitude, l.Latitude, l.Name)
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// GeoDist returns the distance between two places, or Nil if one is missing. unit
// is "m", "km" (the default), "ft" or "mi".
func (c cmdable) GeoDist(ctx context.Context, key, member1, member2, unit string) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "geodist", key, member1, member2, geoUnit(unit)))
}

// GeoHash returns the geohashes of places, with "" for each that is missing.
func (c cmdable) GeoHash(ctx context.Context, key string, members ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(members, "geohash", key)...))
}

// GeoPos returns the positions of places, with nil for each that is missing.
func (c cmdable) GeoPos(ctx context.Context, key string, members ...string) *GeoPosCmd {
	return run(ctx, c, NewGeoPosCmd(ctx, withStrings(members, "geopos", key)...))
}

// GeoRadius returns the places around a position.
func (c cmdable) GeoRadius(ctx context.Context, key string, longitude, latitude float64, query *GeoRadiusQuery) *GeoLocationCmd {
	return run(ctx, c, NewGeoLocationCmd(ctx, query, "georadius_ro", key, longitude, latitude))
}

// GeoRadiusStore stores the places around a position, and counts them.
func (c cmdable) GeoRadiusStore(ctx context.Context, key string, longitude, latitude float64, query *GeoRadiusQuery) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, query.args(true, "georadius", key, longitude, latitude)...))
}

// GeoRadiusByMember returns the places around member, itself included.
func (c cmdable) GeoRadiusByMember(ctx context.Context, key, member string, query *GeoRadiusQuery) *GeoLocationCmd {
	return run(ctx, c, NewGeoLocationCmd(ctx, query, "georadiusbymember_ro", key, member))
}

// GeoRadiusByMemberStore stores the places around member, and counts them.
func (c cmdable) GeoRadiusByMemberStore(ctx context.Context, key, member string, query *GeoRadiusQuery) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, query.args(true, "georadiusbymember", key, member)...))
}

// GeoSearch returns the names of the places in an area.
func (c cmdable) GeoSearch(ctx context.Context, key string, q *GeoSearchQuery) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, q.args("geosearch", key)...))
}

// GeoSearchLocation returns the places in an area.
func (c cmdable) GeoSearchLocation(ctx context.Context, key string, q *GeoSearchLocationQuery) *GeoSearchLocationCmd {
	return run(ctx, c, NewGeoSearchLocationCmd(ctx, q, "geosearch", key))
}

// GeoSearchStore stores at store the places of key that are in an area, and counts
// them.
func (c cmdable) GeoSearchStore(ctx context.Context, key, store string, q *GeoSearchStoreQuery) *IntCmd {
	if q == nil {
		return run(ctx, c, NewIntCmd(ctx, nilOptions("geosearchstore", q)...))
	}
	return run(ctx, c, NewIntCmd(ctx, appendIf(q.args("geosearchstore", store, key), q.StoreDist, "storedist")...))
}

func geoUnit(unit string) string { return cmp.Or(strings.TrimSpace(unit), "km") }

// GeoRadiusQuery is a search within a circle.
type GeoRadiusQuery struct {
	Radius float64
	// Unit is that of Radius and of the distances: "m", "km" (the default), "ft" or "mi".
	Unit string
	// These choose the fields of GeoLocation to fill in, beside Name.
	WithCoord, WithDist, WithGeoHash bool
	// Count, if positive, keeps only so many, the nearest unless Sort is "DESC".
	Count int
	// Sort orders by distance: "ASC" or "DESC". The default is no order.
	Sort string
	// Store is the key for the places found, and StoreDist the key for their
	// distances. Only GeoRadiusStore and GeoRadiusByMemberStore take them.
	Store, StoreDist string
}

// args appends the query to args, which start with the command's name. stores says
// that the command stores its result.
func (q *GeoRadiusQuery) args(stores bool, args ...any) []any {
	switch {
	case q == nil:
		return append(args, invalid("the *redis.GeoRadiusQuery is nil"))
	case stores && q.Store == "" && q.StoreDist == "":
		return append(args, invalid("storing a search requires GeoRadiusQuery.Store or StoreDist"))
	case !stores && (q.Store != "" || q.StoreDist != ""):
		return append(args, invalid("GeoRadiusQuery.Store and StoreDist are only for GeoRadiusStore and GeoRadiusByMemberStore"))
	}
	args = append(args, q.Radius, geoUnit(q.Unit))
	args = q.details().appendTo(args)
	args = appendIf(args, q.Count > 0, "count", q.Count)
	args = appendIf(args, q.Sort != "", strings.TrimSpace(q.Sort))
	args = appendOption(args, "store", q.Store)
	return appendOption(args, "storedist", q.StoreDist)
}

func (q *GeoRadiusQuery) details() geoDetails {
	if q == nil {
		return geoDetails{}
	}
	return geoDetails{coord: q.WithCoord, dist: q.WithDist, hash: q.WithGeoHash}
}

// GeoSearchQuery is a search within a circle or a box.
type GeoSearchQuery struct {
	// The center is either Member, or Longitude and Latitude.
	Member              string
	Longitude, Latitude float64

	// The area is either a circle or a box. Units are as in GeoRadiusQuery.
	Radius              float64
	RadiusUnit          string
	BoxWidth, BoxHeight float64
	BoxUnit             string

	// Sort and Count are as in GeoRadiusQuery.
	Sort  string
	Count int
	// CountAny takes the first Count places found, which may not be the nearest.
	CountAny bool
}

func (q *GeoSearchQuery) args(args ...any) []any {
	switch {
	case q == nil:
		return append(args, invalid("the *redis.GeoSearchQuery is nil"))
	case q.Member == "":
		args = append(args, "fromlonlat", q.Longitude, q.Latitude)
	case q.Longitude == 0 && q.Latitude == 0:
		args = append(args, "frommember", q.Member)
	default:
		return append(args, invalid("in GeoSearchQuery, Member excludes Longitude and Latitude"))
	}
	switch {
	case q.Radius == 0:
		args = append(args, "bybox", q.BoxWidth, q.BoxHeight, geoUnit(q.BoxUnit))
	case q.BoxWidth == 0 && q.BoxHeight == 0:
		args = append(args, "byradius", q.Radius, geoUnit(q.RadiusUnit))
	default:
		return append(args, invalid("in GeoSearchQuery, Radius excludes BoxWidth and BoxHeight"))
	}
	args = appendIf(args, q.Sort != "", strings.TrimSpace(q.Sort))
	args = appendIf(args, q.Count > 0, "count", q.Count)
	return appendIf(args, q.Count > 0 && q.CountAny, "any")
}

// GeoSearchLocationQuery is a search, and the fields of GeoLocation to fill in
// beside Name.
type GeoSearchLocationQuery struct {
	GeoSearchQuery
	WithCoord, WithDist, WithHash bool
}

// GeoSearchStoreQuery is a search whose result is stored.
type GeoSearchStoreQuery struct {
	GeoSearchQuery
	// StoreDist stores the distances as the scores, in place of the positions.
	StoreDist bool
}

// GeoLocation is a named place. Only searches give Dist, the distance from their
// center, and GeoHash, the place's score.
type GeoLocation struct {
	Name                      string
	Longitude, Latitude, Dist float64
	GeoHash                   int64
}

// GeoPos is a position, in degrees.
type GeoPos struct {
	Longitude, Latitude float64
}

// GeoPosCmd is the reply to GEOPOS.
type GeoPosCmd struct{ result[[]*GeoPos] }

func (c *GeoPosCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(proto.PointerTo(readGeoPos)))
}

// NewGeoPosCmdResult returns a GeoPosCmd that has this result, for tests.
func NewGeoPosCmdResult(val []*GeoPos, err error) *GeoPosCmd {
	return &GeoPosCmd{result: resultOf(val, err)}
}

func readGeoPos(r *proto.Reader) (p GeoPos, err error) {
	err = proto.Tuple(r, 2, proto.Into(&p.Longitude, proto.Float), proto.Into(&p.Latitude, proto.Float))
	return p, err
}

// geoDetails is what a search asks for beside names, which decides the shape of
// its reply. It is a copy, so that the caller may reuse a queued query.
type geoDetails struct{ coord, dist, hash bool }

func (d geoDetails) appendTo(args []any) []any {
	args = appendIf(args, d.coord, "withcoord")
	args = appendIf(args, d.dist, "withdist")
	return appendIf(args, d.hash, "withhash")
}

func (d geoDetails) readLocation(r *proto.Reader) (l GeoLocation, err error) {
	if d == (geoDetails{}) {
		l.Name, err = proto.String(r)
		return l, err
	}
	var pos GeoPos
	fields := []proto.Field{proto.Into(&l.Name, proto.String)}
	if d.dist {
		fields = append(fields, proto.Into(&l.Dist, proto.Float))
	}
	if d.hash {
		fields = append(fields, proto.Into(&l.GeoHash, proto.Int))
	}
	if d.coord {
		fields = append(fields, proto.Into(&pos, readGeoPos))
	}
	err = proto.Tuple(r, len(fields), fields...)
	l.Longitude = pos.Longitude
	l.Latitude = pos.Latitude
	return l, err
}

// GeoLocationCmd is the reply to GEORADIUS and GEORADIUSBYMEMBER.
type GeoLocationCmd struct {
	baseCmd
	locations []GeoLocation // mocking libraries set it by this name
	details   geoDetails
}

// NewGeoLocationCmd returns a command of args followed by q, to give to Process.
func NewGeoLocationCmd(_ context.Context, q *GeoRadiusQuery, args ...any) *GeoLocationCmd {
	return &GeoLocationCmd{baseCmd: withArgs(q.args(false, slices.Clip(args)...)), details: q.details()}
}

// NewGeoLocationCmdResult returns a GeoLocationCmd that has this result, for tests.
func NewGeoLocationCmdResult(val []GeoLocation, err error) *GeoLocationCmd {
	return &GeoLocationCmd{baseCmd: withErr(err), locations: val}
}

func (c *GeoLocationCmd) readReply(r *proto.Reader) (err error) {
	c.locations, err = proto.Slice(r, c.details.readLocation)
	return err
}

func (c *GeoLocationCmd) dropValue() { c.SetVal(nil) }

// Val returns the places, or nil if there is an error.
func (c *GeoLocationCmd) Val() []GeoLocation { return c.locations }

// Result returns the places and the error.
func (c *GeoLocationCmd) Result() ([]GeoLocation, error) { return c.locations, c.s.Err }

// SetVal sets the places.
func (c *GeoLocationCmd) SetVal(locations []GeoLocation) {
	c.locations = locations
	c.s.Supply()
}

// String shows the command and its result.
func (c *GeoLocationCmd) String() string { return format(&c.s, c.locations) }

// GeoSearchLocationCmd is the reply to GEOSEARCH.
type GeoSearchLocationCmd struct {
	result[[]GeoLocation]
	details geoDetails
}

// NewGeoSearchLocationCmd returns a command of args followed by q, to give to Process.
func NewGeoSearchLocationCmd(_ context.Context, q *GeoSearchLocationQuery, args ...any) *GeoSearchLocationCmd {
	cmd := new(GeoSearchLocationCmd)
	if q == nil {
		cmd.s.SetArgs(append(slices.Clip(args), invalid("the *redis.GeoSearchLocationQuery is nil")))
		return cmd
	}
	cmd.details = geoDetails{coord: q.WithCoord, dist: q.WithDist, hash: q.WithHash}
	args = q.args(slices.Clip(args)...)
	cmd.s.SetArgs(cmd.details.appendTo(args))
	return cmd
}

func (c *GeoSearchLocationCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(c.details.readLocation))
}
