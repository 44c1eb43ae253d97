package redis

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"
)

const (
	// sentinelPoll is how often a sentinel is asked unprompted, in case one of its
	// events was lost.
	sentinelPoll = time.Second
	// sentinelRest is the least time between two questions, however many calls fail.
	sentinelRest = 50 * time.Millisecond
)

// A sentinelWatcher reports one sentinel's view to its group.
type sentinelWatcher struct {
	group  *sentinelGroup
	addr   string
	client *Client
	woken  chan struct{}
	cancel context.CancelFunc

	// The last report, which group.mu guards.
	view    *sentinelView
	foreign *sentinelView // in place of view, if it is of another deployment
	err     error
	at      time.Time

	// group.mu guards these too.
	trusted   *sentinelView // the last view that was not nil
	announced announcement
}

// watch starts a watcher.
func (g *sentinelGroup) watch(addr string) *sentinelWatcher {
	opt := g.sentinelOpt
	opt.Addr = addr
	ctx, cancel := context.WithCancel(context.Background())
	w := &sentinelWatcher{group: g, addr: addr, client: NewClient(&opt), woken: make(chan struct{}, 1), cancel: cancel}
	go w.poll(ctx)
	go w.listen(ctx)
	return w
}

func (w *sentinelWatcher) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *sentinelWatcher) close() {
	w.cancel()
	_ = w.client.Close() // the group closes each watcher once
}

// listen turns the sentinel's events into questions. An event may hold writes, but
// it names no new master by itself, since it carries no epoch.
func (w *sentinelWatcher) listen(ctx context.Context) {
	// The sentinel that leads a failover names the new master from +promoted-slave
	// on, well before its own +switch-master.
	channels := slices.Concat([]string{"+switch-master", "+promoted-slave"}, failoverBegins, failoverAborts)
	if w.group.wantReplicas {
		channels = append(channels, "+slave", "+slave-reconf-done", "+sdown", "-sdown")
	}
	sub := w.client.Subscribe(ctx, channels...) // it ends with the client
	for event := range sub.ChannelWithSubscriptions(WithChannelSize(0)) {
		m, ok := event.(*Message)
		if !ok { // a new subscription, before which any event may have been missed
			w.group.heard(w, "")
			w.wake()
		} else if slices.Contains(strings.Fields(m.Payload), w.group.name) {
			w.noteFailover(m)
			w.wake()
		}
	}
}

func (w *sentinelWatcher) noteFailover(m *Message) {
	master, ok := masterIn(m.Payload, w.group.name)
	switch {
	case !ok:
	case slices.Contains(failoverBegins, m.Channel):
		w.group.heard(w, master)
	case slices.Contains(failoverAborts, m.Channel):
		w.group.heard(w, "")
	}
}

func (w *sentinelWatcher) poll(ctx context.Context) {
	for failing := false; ; {
		view, err := askSentinel(ctx, w.client, w.group.name, w.group.wantReplicas)
		if ctx.Err() != nil {
			return
		}
		err = w.group.report(w, view, err)
		if failing != (err != nil) {
			failing = !failing
			w.logChange(ctx, err)
		}
		sleep(ctx, sentinelRest)
		select {
		case <-w.woken:
		case <-time.After(sentinelPoll - sentinelRest):
		case <-ctx.Done():
			return
		}
	}
}

func (w *sentinelWatcher) logChange(ctx context.Context, err error) {
	log, addr := w.group.log, slog.String("addr", w.addr)
	switch {
	case err == nil:
		log.event(ctx, slog.LevelInfo, "sentinel is back", addr)
	case slices.Contains(w.group.seeds, w.addr):
		log.event(ctx, slog.LevelWarn, "cannot use sentinel", addr, slog.Any("error", err))
	default:
		// Sentinels may know each other by addresses that are not meant for clients.
		log.event(ctx, slog.LevelInfo, "cannot use discovered sentinel", addr, slog.Any("error", err))
	}
}
