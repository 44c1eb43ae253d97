package redis

import (
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/proto"
)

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
	return appendIf(appendIf(appendIf(args, d.coord, "withcoord"), d.dist, "withdist"), d.hash, "withhash")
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
	l.Longitude, l.Latitude = pos.Longitude, pos.Latitude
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
	return &GeoLocationCmd{baseCmd: baseCmd{args: q.args(false, slices.Clip(args)...)}, details: q.details()}
}

// NewGeoLocationCmdResult returns a GeoLocationCmd that has this result, for tests.
func NewGeoLocationCmdResult(val []GeoLocation, err error) *GeoLocationCmd {
	return &GeoLocationCmd{baseCmd: baseCmd{err: err}, locations: val}
}

func (c *GeoLocationCmd) readReply(r *proto.Reader) (err error) {
	c.locations, err = proto.Slice(r, c.details.readLocation)
	return err
}

func (c *GeoLocationCmd) dropValue() { c.SetVal(nil) }

// Val returns the places, or nil if there is an error.
func (c *GeoLocationCmd) Val() []GeoLocation { return c.locations }

// Result returns the places and the error.
func (c *GeoLocationCmd) Result() ([]GeoLocation, error) { return c.locations, c.err }

// SetVal sets the places.
func (c *GeoLocationCmd) SetVal(locations []GeoLocation) { c.locations = locations }

// String shows the command and its result.
func (c *GeoLocationCmd) String() string { return c.format(c.locations) }

// GeoSearchLocationCmd is the reply to GEOSEARCH.
type GeoSearchLocationCmd struct {
	result[[]GeoLocation]
	details geoDetails
}

// NewGeoSearchLocationCmd returns a command of args followed by q, to give to Process.
func NewGeoSearchLocationCmd(_ context.Context, q *GeoSearchLocationQuery, args ...any) *GeoSearchLocationCmd {
	cmd := new(GeoSearchLocationCmd)
	if q == nil {
		cmd.args = append(slices.Clip(args), invalid("the *redis.GeoSearchLocationQuery is nil"))
		return cmd
	}
	cmd.details = geoDetails{coord: q.WithCoord, dist: q.WithDist, hash: q.WithHash}
	cmd.args = cmd.details.appendTo(q.args(slices.Clip(args)...))
	return cmd
}

func (c *GeoSearchLocationCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(c.details.readLocation))
}
