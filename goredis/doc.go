// Package redis stands in for go-redis v9, so that one line in a service's
// go.mod moves the service and all its dependencies to Redwing:
//
//	replace github.com/redis/go-redis/v9 => github.com/redwing-go/redis/goredis v0.1.0
//
// Each name here is the one of the same name in github.com/redwing-go/redis,
// where the manual is. Types are identical through both import paths, so a
// service can change its imports file by file.
//
// Do not import this package by its own path: the go command refuses a module
// that is used under two paths. Its variables, such as ErrClosed, are copies:
// they compare equal to the originals, but assigning to one changes nothing in
// the client. The subpackages auth, logging and maintnotifications are mirrored
// likewise; go-redis's others, such as push, have no counterpart.
package redis
