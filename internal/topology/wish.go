package topology

import (
	"context"
	"sync/atomic"
)

// A Wish is where one call wants its reads to go.
type Wish uint8

// The wishes.
const (
	NoWish Wish = iota // the client's options decide
	WishMaster
	WishReplica
)

type wishKey struct{}

// anyWish spares a program that makes no wish a search of each call's context.
var anyWish atomic.Bool

// WithWish returns a context that carries wish, in place of any that ctx has.
func WithWish(ctx context.Context, wish Wish) context.Context {
	if !anyWish.Load() { // a write to the flag would cost every call a cache line
		anyWish.Store(true)
	}
	return context.WithValue(ctx, wishKey{}, wish)
}

// WishOf returns the wish that ctx carries.
func WishOf(ctx context.Context) Wish {
	if !anyWish.Load() {
		return NoWish
	}
	wish, _ := ctx.Value(wishKey{}).(Wish)
	return wish
}
