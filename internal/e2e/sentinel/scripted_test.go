package sentinel_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

// scripted is a sentinel that says what the spec tells it to: real ones cannot be
// kept stale or wrong. It claims two peers, from which it has long heard nothing, and it
// publishes no event unless asked.
type scripted struct {
	*fakeserver.Server

	mu          sync.Mutex
	master      string
	epoch       int
	replicas    []string // as records
	inTouch     bool
	polls       int
	subscribers []*fakeserver.Conn
}

func script(master *redistest.Server, epoch int) *scripted {
	s := &scripted{master: master.Addr(), epoch: epoch}
	s.Server = fakeserver.Start(GinkgoT(), s.handle)
	return s
}

func (s *scripted) name(master *redistest.Server, epoch int) { s.nameAddr(master.Addr(), epoch) }

func (s *scripted) nameAddr(master string, epoch int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.master = master
	s.epoch = epoch
}

// failOver names a new master, and publishes that.
func (s *scripted) failOver(master *redistest.Server, epoch int) {
	s.name(master, epoch)
	s.publish("+switch-master", "mymaster 127.0.0.1 1 127.0.0.1 2")
}

// announce publishes an event about the master, once a client listens.
func (s *scripted) announce(event string, master *redistest.Server) {
	GinkgoHelper()
	Eventually(s.Count).WithArguments("subscribe").ShouldNot(BeZero())
	host, port, _ := net.SplitHostPort(master.Addr())
	s.publish(event, "master mymaster "+host+" "+port)
	s.awaitHeard()
}

func (s *scripted) publish(channel, payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.subscribers {
		c.Write(">3\r\n" + fakeserver.Bulk("message") + fakeserver.Bulk(channel) + fakeserver.Bulk(payload))
	}
}

func (s *scripted) hearPeers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inTouch = true
}

func (s *scripted) list(replicas ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = replicas
}

// awaitHeard waits until the client has taken in what s says now.
func (s *scripted) awaitHeard() {
	GinkgoHelper()
	Eventually(s.asked).Should(BeNumerically(">=", s.asked()+2))
}

func (s *scripted) asked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.polls
}

func (s *scripted) handle(c *fakeserver.Conn, args []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if args[0] == "subscribe" {
		s.subscribers = append(s.subscribers, c)
		for i, channel := range args[1:] {
			c.Write(fmt.Sprintf(">3\r\n%s%s:%d\r\n", fakeserver.Bulk("subscribe"), fakeserver.Bulk(channel), i+1))
		}
		return true
	}
	if args[0] == "client" {
		c.Write("+OK\r\n")
		return true
	}
	if args[0] != "sentinel" {
		return false
	}
	switch args[1] {
	case "master":
		s.polls++
		c.Write(record(s.master, "master", "config-epoch", strconv.Itoa(s.epoch)))
	case "get-master-addr-by-name":
		host, port, _ := net.SplitHostPort(s.master)
		c.Write(words(host, port))
	case "myid":
		c.Write(fakeserver.Bulk(fmt.Sprintf("%p", s)))
	case "sentinels":
		peer := record(s.Addr(), "sentinel", "last-hello-message", map[bool]string{true: "10", false: "60000"}[s.inTouch])
		c.Write(array(peer, peer))
	case "replicas":
		c.Write(array(s.replicas...))
	default:
		return false
	}
	return true
}

func array(items ...string) string {
	return fmt.Sprintf("*%d\r\n%s", len(items), strings.Join(items, ""))
}

func words(all ...string) string {
	items := make([]string, len(all))
	for i, word := range all {
		items[i] = fakeserver.Bulk(word)
	}
	return array(items...)
}

func record(addr, flags string, more ...string) string {
	host, port, _ := net.SplitHostPort(addr)
	return words(append([]string{"ip", host, "port", port, "flags", flags}, more...)...)
}

func linked(replica *redistest.Server) string {
	return record(replica.Addr(), "slave", "master-link-status", "ok")
}
