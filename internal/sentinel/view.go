package sentinel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
)

// recentHello is a little more than two of the periods at which sentinels tell
// each other their configuration.
const recentHello = 5 * time.Second

// A view is what one sentinel says about a master.
type view struct {
	id       string // the sentinel's own, which tells two addresses of one sentinel from two sentinels
	master   string
	epoch    uint64 // rises with each failover; 0 if the sentinel will not say
	majority int    // of the sentinels that it knows, itself included

	replacing  string   // the master that it is failing over from, if any
	record     instance // of the master, which during a failover is the old one
	masterDown bool
	replicas   []instance
	peers      []instance
}

// An instance is a sentinel's record of a server or of another sentinel.
type instance map[string]string

func (i instance) addr() string { return net.JoinHostPort(i["ip"], i["port"]) }

func (i instance) flagged(flags ...string) bool {
	return slices.ContainsFunc(strings.Split(i["flags"], ","), func(f string) bool { return slices.Contains(flags, f) })
}

func (i instance) isDown() bool      { return i.flagged("s_down", "o_down") }
func (i instance) isConnected() bool { return !i.isDown() && !i.flagged("disconnected") }

func instances(records []map[string]string) (all []instance) {
	for _, record := range records {
		if record["ip"] != "" && record["port"] != "" {
			all = append(all, record)
		}
	}
	return all
}

// askSentinel returns a sentinel's view. Only the master's address is essential:
// an ACL may withhold the rest.
func askSentinel(ctx context.Context, n *node.Node, name string) (*view, error) {
	readRecord := proto.MapOf(proto.String)
	// While it leads a failover, a sentinel's record of the master has the new
	// epoch and the old address. So the address is asked for apart, and after the
	// epoch, which it then cannot be older than.
	record := command.NewQuery(readRecord, "sentinel", "master", name)
	addr := command.NewQuery(proto.SliceOf(proto.String), "sentinel", "get-master-addr-by-name", name)
	id := command.NewQuery(proto.String, "sentinel", "myid")
	peers := command.NewQuery(proto.SliceOf(readRecord), "sentinel", "sentinels", name)
	replicas := command.NewQuery(proto.SliceOf(readRecord), "sentinel", "replicas", name)
	items := []command.Item{record.Item(), addr.Item(), id.Item(), peers.Item(), replicas.Item()}
	loop := attempt.Loop{Router: n}
	_ = loop.Once(ctx, command.Pipelined(items)) // the errors are on the commands

	master, err := masterAddr(addr, name)
	if err != nil {
		return nil, err
	}
	for _, c := range items {
		if c.Fate() == command.Lost {
			return nil, c.Err
		}
	}
	epoch, _ := strconv.ParseUint(record.Val["config-epoch"], 10, 64)
	v := &view{
		id:         cmp.Or(id.Val, n.Addr()),
		master:     master,
		epoch:      epoch,
		majority:   (len(peers.Val)+1)/2 + 1,
		record:     record.Val,
		masterDown: !instance(record.Val).isConnected(),
		replicas:   instances(replicas.Val),
		peers:      instances(peers.Val),
	}
	if v.record.flagged("failover_in_progress") {
		v.replacing = v.record.addr()
	}
	return v, nil
}

// masterAddr returns a sentinel's answer to where the named master is.
func masterAddr(answer *command.Query[[]string], name string) (string, error) {
	hostPort := answer.Val
	switch {
	case errors.Is(answer.Err, proto.Nil):
		return "", fmt.Errorf("it knows no master named %q", name)
	case answer.Fate() == command.Answered && fault.IsUnknownCommand(answer.Err):
		return "", errors.New("it is not a sentinel")
	case answer.Err != nil:
		return "", answer.Err
	case len(hostPort) != 2 || hostPort[0] == "" || hostPort[1] == "":
		return "", fmt.Errorf("it gave %q as the master's address", hostPort)
	}
	return net.JoinHostPort(hostPort[0], hostPort[1]), nil
}

// inTouch reports whether the sentinel has just heard from a majority, and so has
// missed no earlier failover.
func (v *view) inTouch() bool {
	heard := 1
	for _, peer := range v.peers {
		ago, err := time.ParseDuration(peer["last-hello-message"] + "ms")
		if err == nil && ago < recentHello && peer.isConnected() {
			heard++
		}
	}
	return heard >= v.majority
}

// readable returns the replicas to read from, sorted: the best kind of which
// there are any.
func (v *view) readable(useDisconnected bool) []string {
	var linked, orphaned, disconnected []string
	for _, r := range v.replicas {
		switch {
		case r.isDown(), r.addr() == v.master, r["role-reported"] == "master":
		case !r.isConnected():
			disconnected = append(disconnected, r.addr())
		case r["master-link-status"] == "ok":
			linked = append(linked, r.addr())
		default:
			orphaned = append(orphaned, r.addr())
		}
	}
	// A replica that is cut off from a live master may be far behind, or empty.
	if len(linked) == 0 && v.masterDown {
		linked = orphaned
	}
	if len(linked) == 0 && useDisconnected {
		linked = disconnected
	}
	slices.Sort(linked)
	return linked
}

// views are the views of the sentinels that answer now.
type views []*view

// votes returns how many sentinels name master.
func (vs views) votes(master string) int {
	ids := map[string]bool{}
	for _, v := range vs {
		if v.master == master {
			ids[v.id] = true
		}
	}
	return len(ids)
}

// newest returns the view with the highest epoch, and of those the most votes.
func (vs views) newest() *view {
	return slices.MaxFunc(vs, func(a, b *view) int {
		return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(vs.votes(a.master), vs.votes(b.master)))
	})
}

func (vs views) hasMajority(v *view) bool {
	return vs.votes(v.master) >= v.majority
}

// elect returns the view that a client should hold in place of held.
//
// A higher epoch wins at once, and at the same epoch a majority does. A lower one
// usually comes from a sentinel that missed a failover, but epochs also start again
// when sentinels are set up anew. So it wins only when no sentinel names the held
// master any more, and either a majority stands behind it or the held master has
// been demoted.
func (vs views) elect(held *view, demoted bool) *view {
	newest := vs.newest()
	backed := vs.hasMajority(newest) || newest.inTouch()
	loyal := slices.DeleteFunc(slices.Clone(vs), func(v *view) bool { return v.master != held.master })
	isNewer := newest.epoch > held.epoch
	outvotes := newest.epoch == held.epoch && vs.hasMajority(newest) && vs.votes(newest.master) > vs.votes(held.master)
	startedAnew := len(loyal) == 0 && (backed || demoted)
	switch {
	case isNewer, outvotes, startedAnew:
		return newest
	case len(loyal) == 0:
		return held
	}
	fresh := *loyal.newest()
	if !loyal.hasMajority(&fresh) && !fresh.inTouch() {
		fresh.epoch = held.epoch
	}
	return &fresh
}
