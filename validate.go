package redis

import (
	"cmp"

	"github.com/redwing-go/redis/internal/cluster"
	"github.com/redwing-go/redis/internal/ring"
)

// Each Validate takes its constructor's steps on a copy, as far as they only check.

// Validate returns the error that every call of a client with these options would fail
// with, or nil. It changes nothing and dials nothing, so it cannot tell whether a server is
// there or takes the password. Nil options are the defaults.
func (o *Options) Validate() error {
	_, cfg := o.resolve()
	return cfg.Invalid
}

// Validate is [Options.Validate] for a cluster.
func (o *ClusterOptions) Validate() error {
	_, cfg := prepareCluster(*cmp.Or(o, &ClusterOptions{}))
	router := cluster.New(cfg) // idle until its first call
	defer router.Close()
	return router.Shards().Unusable()
}

// Validate is [Options.Validate] for a Ring. Empty Addrs are an error, though SetAddrs can
// supply them later.
func (o *RingOptions) Validate() error {
	own := *cmp.Or(o, &RingOptions{})
	_, shards := newNodeFactory(&own, own.NewClient)
	return ring.Check(shards, own.Addrs)
}

// Validate is [Options.Validate] for Sentinel. It takes options with RouteByLatency or
// RouteRandomly to be for NewFailoverClusterClient.
func (o *FailoverOptions) Validate() error {
	o = cmp.Or(o, &FailoverOptions{})
	var given Options
	copyFields(&given, o)
	own, cfg := given.resolve()
	return o.sentinelConfig(own, cfg.Log, cfg.Invalid).Invalid
}

// Validate is [Options.Validate] for the client that NewUniversalClient would return.
func (o *UniversalOptions) Validate() error {
	switch o.kind() {
	case failoverKind, failoverClusterKind:
		return o.Failover().Validate()
	case clusterKind:
		return o.Cluster().Validate()
	}
	return o.Simple().Validate()
}
