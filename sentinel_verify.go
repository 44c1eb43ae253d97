package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// An address can pass from a server of this deployment to one of another, as those
// of pods do. So sentinels and servers are recognized by their run IDs.

// greetingChannel is where sentinels tell each other of themselves, every 2 s.
const greetingChannel = "__sentinel__:hello"

var errForeignSentinel = errors.New("it belongs to another deployment: it knows none of this one's sentinels and servers")

// knownViews returns what the client has last believed of each sentinel. g.mu is held.
func (g *sentinelGroup) knownViews() sentinelViews {
	views := sentinelViews{g.held}
	for _, w := range g.watchers {
		if w.trusted != nil {
			views = append(views, w.trusted)
		}
	}
	return views
}

// isForeign reports whether w's sentinel watches another deployment's master of the
// same name. g.mu is held.
func (g *sentinelGroup) isForeign(w *sentinelWatcher, view *sentinelView) bool {
	if g.held == nil || slices.ContainsFunc(g.knownViews(), view.isRelatedTo) {
		return false
	}
	// Without either, an ACL may just be hiding what they have in common.
	showsServers := view.record["runid"] != ""
	wasReplaced := w.trusted != nil
	return showsServers || wasReplaced
}

// adoptIfRebuilt starts anew with foreign sentinels, and reports whether it did. That
// takes most of the seeds, when no known sentinel answers, and the master does not
// either or is the one that they watch. g.mu is held.
func (g *sentinelGroup) adoptIfRebuilt() bool {
	anyAnswers := slices.ContainsFunc(g.watchers, func(w *sentinelWatcher) bool { return w.view != nil })
	if anyAnswers {
		return false
	}
	var foreign sentinelViews
	for _, w := range g.watchers {
		if w.foreign != nil && slices.Contains(g.seeds, w.addr) {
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
	backers := slices.DeleteFunc(foreign, func(v *sentinelView) bool { return v.master != newest.master })
	if 2*len(backers) <= len(g.seeds) {
		return false
	}
	for _, w := range g.watchers {
		w.trusted = nil
		if slices.Contains(backers, w.foreign) {
			w.view, w.trusted, w.foreign, w.err = w.foreign, w.foreign, nil, nil
		}
	}
	g.held, g.lost, g.demoted = newest, false, false
	return true
}

// vet is the connectionVet of the master and its replicas.
func (g *sentinelGroup) vet(addr string) connectionVet {
	return connectionVet{
		check: func(cn *pool.Conn, opt *Options) error { return g.check(addr, cn, opt) },
		ended: func(err error) { g.noteReach(addr, err) },
	}
}

func (g *sentinelGroup) noteReach(addr string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held != nil && addr == g.held.master {
		g.lost = err != nil && serverText(err) == ""
	}
}

// check refuses a server that is not what the sentinels take it for. One that will
// not say is taken on their word: ACLs call both INFO and ROLE dangerous.
func (g *sentinelGroup) check(addr string, cn *pool.Conn, opt *Options) error {
	isMaster := addr == g.servers().master
	if err := g.checkProcess(addr, isMaster, cn, opt); err != nil {
		return err
	}
	switch {
	case !isMaster:
		return checkSynced(cn, opt, false)
	case opt.hold == nil: // it is only read from, in want of a replica
		return nil
	}
	return g.checkRole(addr, cn, opt)
}

func (g *sentinelGroup) checkProcess(addr string, isMaster bool, cn *pool.Conn, opt *Options) error {
	g.mu.Lock()
	views := g.knownViews()
	g.mu.Unlock()
	expected := views.runIDsAt(addr)
	if len(expected) == 0 {
		return nil
	}
	if err := learnProcess(cn, opt); err != nil {
		return err
	}
	if cn.Peer.RunID == "" || slices.Contains(expected, cn.Peer.RunID) {
		return nil
	}
	if isMaster && g.hasRestarted(addr, views, cn, opt) {
		return nil
	}
	g.refresh()
	return fmt.Errorf("redis: the server at %s is not the one that the sentinels of %q know there", addr, g.name)
}

// A processVerdict is on a process that the sentinels have no record of yet.
type processVerdict struct {
	runID string
	ours  bool
}

// hasRestarted reports whether an unknown process at the master's address is the master
// itself. Sentinels take up to 10 s to notice a restart, but greet the new process at once.
func (g *sentinelGroup) hasRestarted(addr string, views sentinelViews, cn *pool.Conn, opt *Options) bool {
	if last := g.verdict.Load(); last != nil && last.runID == cn.Peer.RunID {
		return last.ours
	}
	greeting, err := nextGreeting(cn, opt)
	// It reads IP,PORT,SENTINEL-ID,EPOCH,MASTER-NAME,MASTER-IP,MASTER-PORT,MASTER-EPOCH.
	fields := strings.Split(greeting, ",")
	if err != nil || len(fields) < 7 {
		return false
	}
	isOurSentinel := slices.ContainsFunc(views, func(v *sentinelView) bool { return slices.Contains(v.runIDs(), fields[2]) })
	ours := isOurSentinel && net.JoinHostPort(fields[5], fields[6]) == addr
	g.verdict.Store(&processVerdict{cn.Peer.RunID, ours})
	return ours
}

// nextGreeting returns what a sentinel next publishes on the server, or "" if none is there.
func nextGreeting(cn *pool.Conn, opt *Options) (greeting string, err error) {
	listeners, err := ask(cn, opt, proto.MapOf(proto.Int), "pubsub", "numsub", greetingChannel)
	if err != nil || listeners[greetingChannel] == 0 {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), recentHello)
	defer cancel()
	defer closeOnDone(ctx, cn)()
	cn.Reader.KeepPushes = true
	defer func() { cn.Reader.KeepPushes = false }()
	untimed := new(Options)
	event, err := ask(cn, untimed, readPubSub, "subscribe", greetingChannel)
	for err == nil {
		if m, ok := event.(*Message); ok && greeting == "" {
			greeting = m.Payload
			event, err = ask(cn, untimed, readPubSub, "unsubscribe")
			continue
		}
		if s, ok := event.(*Subscription); ok && s.Kind == "unsubscribe" {
			return greeting, nil
		}
		event, err = proto.Read(cn.Reader, readPubSub)
	}
	return "", err
}

func (g *sentinelGroup) checkRole(addr string, cn *pool.Conn, opt *Options) error {
	role, err := askRole(cn, opt)
	if cn.Broken() || turnedAway(err) {
		return err
	}
	demoted := role != "" && role != "master"
	g.mu.Lock()
	if addr == g.held.master {
		g.demoted = demoted
	}
	g.mu.Unlock()
	if !demoted {
		return nil
	}
	g.refresh()
	return fmt.Errorf("redis: the sentinels name %s as master %q, but its role is %s", addr, g.name, role)
}

// runIDs returns those of the sentinel, its peers and the servers that it watches.
func (v *sentinelView) runIDs() []string {
	ids := []string{v.id}
	for _, i := range slices.Concat(v.peers, v.replicas, []instance{v.record}) {
		if i["runid"] != "" {
			ids = append(ids, i["runid"])
		}
	}
	return ids
}

// isRelatedTo reports whether two views have a sentinel or a server in common.
func (v *sentinelView) isRelatedTo(other *sentinelView) bool {
	theirs := other.runIDs()
	return slices.ContainsFunc(v.runIDs(), func(id string) bool { return slices.Contains(theirs, id) })
}

// runIDsAt returns what the sentinels have last seen at addr.
func (views sentinelViews) runIDsAt(addr string) (ids []string) {
	for _, v := range views {
		for _, i := range slices.Concat(v.replicas, []instance{v.record}) {
			if i.addr() == addr && i["runid"] != "" {
				ids = append(ids, i["runid"])
			}
		}
	}
	return ids
}
