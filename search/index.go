// Package search keeps structs in a Redis search index, and finds them by text, tags, numbers,
// places and vectors. It needs Redis 8, or the RediSearch module.
//
//	type Product struct {
//		Title string    `redis:"title" search:"text,weight=2"`
//		Brand string    `redis:"brand" search:"tag"`
//		Price float64   `redis:"price" search:"numeric,sortable"`
//		Look  []float32 `redis:"look" search:"vector,dim=384"`
//		Stock int       `redis:"stock"`
//	}
//
// A document is a hash. It has each exported field under the name in its redis tag, or else its
// own, unless that tag is "-". A nil pointer or an empty slice is left out. The search tag says
// how a field is indexed:
//
//	Tag      Go type                             Options
//	text     string                              weight=N, nostem, sortable
//	tag      string, []string, integer, bool     casesensitive, sortable
//	numeric  integer, float, time.Time           sortable
//	geo      Point
//	vector   []float32                           dim=N (required), metric=cosine|l2|ip, flat
//
// A field without one may have any type that the client can send and scan, such as a redis.JSON.
package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

// indexingPoll is how often NewIndex asks whether the existing documents have been indexed.
const indexingPoll = 50 * time.Millisecond

// An Index is the documents of type T under one prefix. It is safe for concurrent use.
type Index[T any] struct {
	rdb    redis.UniversalClient
	name   string
	prefix string
	schema schema
	// timeout is that of each query in milliseconds, or 0 for the server's.
	timeout int
}

// An Option changes an index.
type Option func(*settings)

type settings struct{ prefix string }

// WithPrefix sets what the keys of the documents have before their IDs. The default is the name of
// the index and a colon. The index covers every hash whose key starts with it.
func WithPrefix(prefix string) Option { return func(s *settings) { s.prefix = prefix } }

// NewIndex returns the index of that name, and creates it if it is missing. It waits until the
// documents that exist are indexed. If the server's index is not the one that T describes, the error
// matches ErrSchemaDiffers. On a Ring, the name needs a {hash tag}.
func NewIndex[T any](ctx context.Context, rdb redis.UniversalClient, name string, opts ...Option) (*Index[T], error) {
	s := settings{prefix: name + ":"}
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	if rdb == nil || name == "" || s.prefix == "" {
		return nil, errors.New("search: an index needs a client, and a name and a prefix that are not empty")
	}
	fields, err := schemaOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	x := &Index[T]{rdb: rdb, name: name, prefix: s.prefix, schema: fields}
	if err := x.open(redis.FromMaster(ctx)); err != nil {
		return nil, fmt.Errorf("search: index %q: %w", name, err)
	}
	return x, nil
}

func (x *Index[T]) open(ctx context.Context) error {
	info := x.rdb.FTInfo(ctx, x.name)
	if isRefusal(info.Err()) { // each version has its own words for a missing index
		err := x.create(ctx)
		info = x.rdb.FTInfo(ctx, x.name)
		if err != nil && info.Err() != nil { // or else another process was quicker
			return err
		}
	}
	if err := info.Err(); err != nil {
		return err
	}
	if err := x.schema.compare(info, x.prefix); err != nil {
		return err
	}
	if _, isRESP2 := info.RawVal().([]any); isRESP2 {
		x.timeout = math.MaxInt32 // the server would not say that one has cut the results short
	}
	for info.Val().Indexing > 0 {
		select {
		case <-time.After(indexingPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
		info = x.rdb.FTInfo(ctx, x.name)
	}
	return info.Err()
}

func isRefusal(err error) bool {
	var reply redis.Error
	return errors.As(err, &reply)
}

// create leaves no word out of the index, so that users can search for any.
func (x *Index[T]) create(ctx context.Context) error {
	options := &redis.FTCreateOptions{OnHash: true, Prefix: []any{x.prefix}}
	if x.schema.hasText() {
		options.StopWords = []any{}
	}
	return x.rdb.FTCreate(redis.Idempotent(ctx), x.name, options, x.schema.indexed()...).Err()
}

// Put stores a document in place of any with that ID. It refuses a value that the server
// could not index, since no search would then find the document.
func (x *Index[T]) Put(ctx context.Context, id string, doc T) error {
	pairs, absent, err := x.schema.encode(reflect.ValueOf(doc))
	if err != nil {
		return err
	}
	key := x.prefix + id
	if len(absent) == 0 {
		return x.rdb.HSet(ctx, key, pairs...).Err()
	}
	_, err = x.rdb.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.HSet(ctx, key, pairs...)
		tx.HDel(ctx, key, absent...)
		return nil
	})
	return err
}

// Get returns the document with that ID, or redis.Nil.
func (x *Index[T]) Get(ctx context.Context, id string) (doc T, err error) {
	fields, err := x.rdb.HGetAll(ctx, x.prefix+id).Result()
	if err != nil {
		return doc, err
	}
	if len(fields) == 0 {
		return doc, redis.Nil
	}
	return x.decode(id, fields)
}

// Delete deletes the documents with these IDs.
func (x *Index[T]) Delete(ctx context.Context, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = x.prefix + id
	}
	return x.rdb.Del(ctx, keys...).Err()
}

func (x *Index[T]) decode(id string, fields map[string]string) (T, error) {
	var doc, zero T
	if err := x.schema.decode(fields, reflect.ValueOf(&doc).Elem()); err != nil {
		return zero, fmt.Errorf("search: document %q: %w", id, err)
	}
	return doc, nil
}

func (x *Index[T]) idOf(key string) string { return strings.TrimPrefix(key, x.prefix) }
