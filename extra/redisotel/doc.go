// Package redisotel reports a Redis client's calls as OpenTelemetry spans and
// metrics, by the semantic conventions for databases and for Redis. It knows a call
// only as a hook sees it, and nothing of where spans and metrics are exported to.
//
//	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
//	err := errors.Join(redisotel.InstrumentTracing(rdb), redisotel.InstrumentMetrics(rdb))
//
// # Attributes
//
// A command, a pipeline or a transaction is one span and one measurement of
// db.client.operation.duration, whatever retries it took and whichever round trip
// it shared. Both have:
//
//   - db.operation.name: "GET", "PIPELINE", "MULTI", or "PIPELINE GET" when all
//     commands are the same. A command that the client does not know is "_OTHER",
//     because its name is arbitrary text.
//   - db.namespace: the DB of the client's options. A ClusterClient has none.
//   - server.address and server.port: the server that was tried last. A call that
//     several servers shared has neither.
//   - network.peer.address and network.peer.port: the IP address, or the socket's path,
//     of the connection that answered. A server that is known by name has none otherwise.
//   - error.type: what [redis.ErrorKindOf] gives, such as "timeout", "unavailable" or a
//     reply's code, which is also db.response.status_code. It is "_OTHER" only for an error
//     of the program's own hook, Dialer, provider or script. redis.Nil is not an error.
//   - redis.cached: true if the client-side cache answered.
//
// A span also has db.operation.batch.size for two or more commands, and redis.attempts
// after a retry or a redirect.
//
// # What is left out
//
// Keys, values and the text of error replies, which may quote them, are recorded
// only with [WithDBStatement]. Even then they are left out for a command that may
// carry a password, and for one that the client does not know.
package redisotel
