package cache_test

import (
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func TestCache(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "cache")
}

// roomy is a budget that no spec fills by accident.
const roomy = 8 << 20

var errStopped = errors.New("stopped")

// A rig is a Session on an in-memory connection to a scripted server. Its methods
// return once the Session has done all that they cause.
type rig struct {
	*cache.Session
	*server
	store    *cache.Store
	released chan error // the cause with which the connection was given back
}

// simulate declares a spec that runs on a fake clock, with a default rig.
func simulate(text string, body func(*rig)) {
	It(text, Offset(1), func() { withRig(cache.NewStore(roomy, 0), cache.SessionConfig{}, body) })
}

// withRig calls body on a fake clock, with a rig made from store and cfg.
func withRig(store *cache.Store, cfg cache.SessionConfig, body func(*rig)) {
	bubble.Run(func() {
		r := startRig(store, cfg)
		defer r.Close(errStopped)
		body(r)
	})
}

// startRig returns a rig whose Session runs until it is closed.
func startRig(store *cache.Store, cfg cache.SessionConfig) *rig {
	near, far := net.Pipe()
	r := &rig{server: &server{conn: far, script: map[string]string{}}, store: store, released: make(chan error, 1)}
	cfg.Connect = func() (*pool.Conn, error) { return pool.NewConn(near, 4096), nil }
	cfg.Release = func(_ *pool.Conn, cause error) { r.released <- cause }
	r.Session = store.NewSession(cfg)
	go r.serve()
	go r.Run()
	synctest.Wait()
	return r
}

// idOf names a read of keys as a client does: a GET of one, or an MGET of several.
func idOf(keys []string) (id cache.ID, request []byte) {
	if len(keys) == 1 {
		return cache.ID{Command: "get", Rest: keys[0]}, plainresp.Encode("get", keys[0])
	}
	request = plainresp.Encode(append([]string{"mget"}, keys...)...)
	return cache.ID{Rest: string(request)}, request
}

// ask calls Fetch for a read of keys.
func ask(s *cache.Session, keys ...string) (f *cache.Fetch, own bool) {
	id, request := idOf(keys)
	f, own = s.Fetch(id, keys, request)
	synctest.Wait()
	return f, own
}

// begin starts a new Fetch for a read of keys.
func (r *rig) begin(keys ...string) *cache.Fetch {
	GinkgoHelper()
	f, own := ask(r.Session, keys...)
	Expect(own).To(BeTrue(), "a Fetch was made")
	return f
}

// load fetches a read of keys from the server, and returns the reply.
func (r *rig) load(keys ...string) string {
	GinkgoHelper()
	return replyOf(r.begin(keys...))
}

// has reports whether a read of keys is a hit.
func (r *rig) has(keys ...string) bool {
	id, _ := idOf(keys)
	_, hit := r.Get(id)
	return hit
}

// bypasses reports whether a read of keys is sent past the cache.
func (r *rig) bypasses(keys ...string) bool {
	f, _ := ask(r.Session, keys...)
	return f == nil
}

// expectToLast checks that a read of keys is a hit for exactly d from now.
func (r *rig) expectToLast(d time.Duration, keys ...string) {
	GinkgoHelper()
	bubble.Pass(d - time.Nanosecond)
	Expect(r.has(keys...)).To(BeTrue(), "just before %v", d)
	bubble.Pass(time.Nanosecond)
	Expect(r.has(keys...)).To(BeFalse(), "after %v", d)
}

// replyOf returns the reply of a Fetch that must have succeeded.
func replyOf(f *cache.Fetch) string {
	GinkgoHelper()
	Expect(f.Done()).To(BeClosed())
	Expect(f.Err).NotTo(HaveOccurred())
	return string(f.Reply)
}
