package sentinel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/pubsub"
)

// An address can pass from a server of this deployment to one of another, as those
// of pods do. So sentinels and servers are recognized by their run IDs.

// greetingChannel is where sentinels tell each other of themselves, every 2 s.
const greetingChannel = "__sentinel__:hello"

var errForeignSentinel = errors.New("it belongs to another deployment: it knows none of this one's sentinels and servers")

// knownViews returns what the client has last believed of each sentinel. g.mu is held.
func (g *group) knownViews() views {
	known := views{g.held}
	for _, w := range g.watchers {
		if w.trusted != nil {
			known = append(known, w.trusted)
		}
	}
	return known
}

// isForeign reports whether w's sentinel watches another deployment's master of the
// same name. g.mu is held.
func (g *group) isForeign(w *watcher, v *view) bool {
	if g.held == nil || slices.ContainsFunc(g.knownViews(), v.isRelatedTo) {
		return false
	}
	// Without either, an ACL may just be hiding what they have in common.
	showsServers := v.record["runid"] != ""
	wasReplaced := w.trusted != nil
	return showsServers || wasReplaced
}

// adoptIfRebuilt starts anew with foreign sentinels, and reports whether it did. That
// takes most of the seeds, when no known sentinel answers, and the master does not
// either or is the one that they watch. g.mu is held.
func (g *group) adoptIfRebuilt() bool {
	anyAnswers := slices.ContainsFunc(g.watchers, func(w *watcher) bool { return w.view != nil })
	if anyAnswers {
		return false
	}
	var foreign views
	for _, w := range g.watchers {
		if w.foreign != nil && g.isSeed(w) {
			foreign = append(foreign, w.foreign)
		}
	}
	if len(foreign) == 0 {
		return false
	}
	newest := foreign.newest()
	masterAnswers := !g.lost && !g.demoted
	if masterAnswers && newest.master != g.held.master {
		return false
	}
	backers := slices.DeleteFunc(foreign, func(v *view) bool { return v.master != newest.master })
	if 2*len(backers) <= len(g.Seeds) {
		return false
	}
	for _, w := range g.watchers {
		w.trusted = nil
		if slices.Contains(backers, w.foreign) {
			w.trusted = w.foreign
			w.report = report{view: w.foreign}
		}
	}
	g.held = newest
	g.lost = false
	g.demoted = false
	return true
}

// vet returns the checks of the master or replica at addr. writes says that it may be sent
// writes while it is the master. masterIsEmpty may be nil.
func (g *group) vet(addr string, writes bool, masterIsEmpty func() bool) node.Vet {
	return node.Vet{
		Check: func(line node.Line) error { return g.check(addr, writes, line, masterIsEmpty) },
		Ended: func(err error) { g.noteReach(addr, err) },
	}
}

func (g *group) noteReach(addr string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held != nil && addr == g.held.master {
		g.lost = err != nil && !fault.IsReply(err)
	}
}

// check refuses a server that is not what the sentinels take it for. One that will
// not say is taken on their word: ACLs call both INFO and ROLE dangerous.
func (g *group) check(addr string, writes bool, line node.Line, masterIsEmpty func() bool) error {
	isMaster := addr == g.servers().master
	if err := g.checkProcess(addr, isMaster, line); err != nil {
		return err
	}
	switch {
	case !isMaster:
		return line.CheckSynced(false, masterIsEmpty)
	case !writes: // it is only read from, in want of a replica
		return nil
	}
	return g.checkRole(addr, line)
}

func (g *group) checkProcess(addr string, isMaster bool, line node.Line) error {
	g.mu.Lock()
	known := g.knownViews()
	g.mu.Unlock()
	expected := known.runIDsAt(addr)
	if len(expected) == 0 {
		return nil
	}
	if err := line.LearnProcess(); err != nil {
		return err
	}
	if line.Peer.RunID == "" || slices.Contains(expected, line.Peer.RunID) {
		return nil
	}
	if isMaster && g.hasRestarted(addr, known, line) {
		return nil
	}
	g.refresh()
	return fault.Unavailable(fmt.Errorf("redis: the server at %s is not the one that the sentinels of %q know there", addr, g.MasterName))
}

// A processVerdict is on a process that the sentinels have no record of yet.
type processVerdict struct {
	runID string
	ours  bool
}

// hasRestarted reports whether an unknown process at the master's address is the master
// itself. Sentinels take up to 10 s to notice a restart, but greet the new process at once.
func (g *group) hasRestarted(addr string, known views, line node.Line) bool {
	if last := g.verdict.Load(); last != nil && last.runID == line.Peer.RunID {
		return last.ours
	}
	greeting, err := nextGreeting(line)
	// It reads IP,PORT,SENTINEL-ID,EPOCH,MASTER-NAME,MASTER-IP,MASTER-PORT,MASTER-EPOCH.
	fields := strings.Split(greeting, ",")
	if err != nil || len(fields) < 7 {
		return false
	}
	isOurSentinel := slices.ContainsFunc(known, func(v *view) bool { return slices.Contains(v.runIDs(), fields[2]) })
	ours := isOurSentinel && net.JoinHostPort(fields[5], fields[6]) == addr
	g.verdict.Store(&processVerdict{line.Peer.RunID, ours})
	return ours
}

// nextGreeting returns what a sentinel next publishes on the server, or "" if none is there.
func nextGreeting(line node.Line) (greeting string, err error) {
	listeners, err := node.Ask(line, proto.MapOf(proto.Int), "pubsub", "numsub", greetingChannel)
	if err != nil || listeners[greetingChannel] == 0 {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), recentHello)
	defer cancel()
	line = line.Untimed()
	defer line.CloseOnDone(ctx)()
	line.Reader.KeepPushes = true
	defer func() { line.Reader.KeepPushes = false }()
	reply, err := node.Ask(line, pubsub.ReadReply, "subscribe", greetingChannel)
	for err == nil {
		switch {
		case reply.Message != nil && greeting == "":
			greeting = reply.Message.Payload
			reply, err = node.Ask(line, pubsub.ReadReply, "unsubscribe")
		case reply.Subscription != nil && reply.Subscription.Ends():
			return greeting, nil
		default:
			reply, err = proto.Read(line.Reader, pubsub.ReadReply)
		}
	}
	return "", err
}

func (g *group) checkRole(addr string, line node.Line) error {
	role, err := line.AskRole()
	if line.EndedBy(err) {
		return err
	}
	g.mu.Lock()
	if addr == g.held.master {
		g.demoted = role.IsDemoted()
	}
	g.mu.Unlock()
	if !role.IsDemoted() {
		return nil
	}
	g.refresh()
	return fault.Unavailable(fmt.Errorf("redis: the sentinels name %s as master %q, but its role is %s", addr, g.MasterName, role))
}

// runIDs returns those of the sentinel, its peers and the servers that it watches.
func (v *view) runIDs() []string {
	ids := []string{v.id}
	for _, i := range slices.Concat(v.peers, v.replicas, []instance{v.record}) {
		if i["runid"] != "" {
			ids = append(ids, i["runid"])
		}
	}
	return ids
}

// isRelatedTo reports whether two views have a sentinel or a server in common.
func (v *view) isRelatedTo(other *view) bool {
	theirs := other.runIDs()
	return slices.ContainsFunc(v.runIDs(), func(id string) bool { return slices.Contains(theirs, id) })
}

// runIDsAt returns what the sentinels have last seen at addr.
func (vs views) runIDsAt(addr string) (ids []string) {
	for _, v := range vs {
		for _, i := range slices.Concat(v.replicas, []instance{v.record}) {
			if i.addr() == addr && i["runid"] != "" {
				ids = append(ids, i["runid"])
			}
		}
	}
	return ids
}
