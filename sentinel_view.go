package redis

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
)

// recentHello is a little more than two of the periods at which sentinels tell
// each other their configuration.
const recentHello = 5 * time.Second

// A sentinelView is what one sentinel says about a master.
type sentinelView struct {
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
func askSentinel(ctx context.Context, c *Client, name string, wantReplicas bool) (*sentinelView, error) {
	// While it leads a failover, a sentinel's record of the master has the new
	// epoch and the old address. So the address is asked for apart, and after the
	// epoch, which it then cannot be older than.
	record := NewMapStringStringCmd(ctx, "sentinel", "master", name)
	addr := NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", name)
	id := NewStringCmd(ctx, "sentinel", "myid")
	peers := NewMapStringStringSliceCmd(ctx, "sentinel", "sentinels", name)
	replicas := NewMapStringStringSliceCmd(ctx, "sentinel", "replicas", name)
	cmds := []Cmder{record, addr, id, peers}
	if wantReplicas {
		cmds = append(cmds, replicas)
	}
	_ = c.processMany(ctx, pipelineJob, cmds) // the errors are on the commands

	hostPort, err := addr.Result()
	switch {
	case errors.Is(err, Nil):
		return nil, fmt.Errorf("it knows no master named %q", name)
	case addr.fate == answered && HasErrorPrefix(err, "unknown command"):
		return nil, errors.New("it is not a sentinel")
	case err != nil:
		return nil, err
	case len(hostPort) != 2 || hostPort[0] == "" || hostPort[1] == "":
		return nil, fmt.Errorf("it gave %q as the master's address", hostPort)
	}
	for _, cmd := range cmds {
		if cmd.base().fate == lost {
			return nil, cmd.Err()
		}
	}
	epoch, _ := strconv.ParseUint(record.Val()["config-epoch"], 10, 64)
	view := &sentinelView{
		id:         cmp.Or(id.Val(), c.opt.Addr),
		master:     net.JoinHostPort(hostPort[0], hostPort[1]),
		epoch:      epoch,
		majority:   (len(peers.Val())+1)/2 + 1,
		record:     record.Val(),
		masterDown: !instance(record.Val()).isConnected(),
		replicas:   instances(replicas.Val()),
		peers:      instances(peers.Val()),
	}
	if view.record.flagged("failover_in_progress") {
		view.replacing = view.record.addr()
	}
	return view, nil
}

// inTouch reports whether the sentinel has just heard from a majority, and so has
// missed no earlier failover.
func (v *sentinelView) inTouch() bool {
	heard := 1
	for _, peer := range v.peers {
		if ago, err := time.ParseDuration(peer["last-hello-message"] + "ms"); err == nil && ago < recentHello && peer.isConnected() {
			heard++
		}
	}
	return heard >= v.majority
}

// readable returns the replicas to read from, sorted: the best kind of which
// there are any.
func (v *sentinelView) readable(useDisconnected bool) []string {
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

// sentinelViews are the views of the sentinels that answer now.
type sentinelViews []*sentinelView

// votes returns how many sentinels name master.
func (views sentinelViews) votes(master string) int {
	ids := map[string]bool{}
	for _, v := range views {
		if v.master == master {
			ids[v.id] = true
		}
	}
	return len(ids)
}

// newest returns the view with the highest epoch, and of those the most votes.
func (views sentinelViews) newest() *sentinelView {
	return slices.MaxFunc(views, func(a, b *sentinelView) int {
		return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(views.votes(a.master), views.votes(b.master)))
	})
}

func (views sentinelViews) hasMajority(v *sentinelView) bool {
	return views.votes(v.master) >= v.majority
}

// elect returns the view that a client should hold in place of held.
//
// A higher epoch wins at once, and at the same epoch a majority does. A lower one
// usually comes from a sentinel that missed a failover, but epochs also start again
// when sentinels are set up anew. So it wins only when no sentinel names the held
// master any more, and either a majority stands behind it or the held master has
// been demoted.
func (views sentinelViews) elect(held *sentinelView, demoted bool) *sentinelView {
	newest := views.newest()
	backed := views.hasMajority(newest) || newest.inTouch()
	loyal := slices.DeleteFunc(slices.Clone(views), func(v *sentinelView) bool { return v.master != held.master })
	switch {
	case newest.epoch > held.epoch,
		newest.epoch == held.epoch && views.hasMajority(newest) && views.votes(newest.master) > views.votes(held.master),
		len(loyal) == 0 && (backed || demoted):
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
