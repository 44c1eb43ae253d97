package recipetest

import (
	"context"
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// A Secret is a client whose password can go missing for a while.
type Secret struct {
	Client redis.UniversalClient

	servers []*redistest.Server
	late    atomic.Bool
	failure error // of the provider while the secret is late; nil if it gives the old one
}

// LateSecrets has an entry for each way that a secret is late, and each kind of client.
// A table's body takes a func() *Secret, which starts the servers.
func LateSecrets() []TableEntry {
	return []TableEntry{
		Entry("a refused login", func() *Secret { return secretOfClient(nil) }),
		Entry("a provider's error", func() *Secret { return secretOfClient(errors.New("the vault is sealed")) }),
		Entry("on a Ring", secretOfRing),
		Entry("on a cluster", secretOfCluster),
		Entry("behind Sentinel", secretOfFailover),
	}
}

func secretOfClient(failure error) *Secret {
	server := redistest.Start(GinkgoT())
	s := newSecret(server)
	s.failure = failure
	s.Client = clientkit.Connect(redis.Options{Addr: server.Addr(), CredentialsProviderContext: s.provide})
	return s
}

func secretOfRing() *Secret {
	server := redistest.Start(GinkgoT())
	s := newSecret(server)
	s.Client = clientkit.ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr()}, CredentialsProviderContext: s.provide})
	return s
}

func secretOfCluster() *Secret {
	cluster := redistest.StartCluster(GinkgoT(), 1, 0)
	s := newSecret(cluster.Nodes()...)
	s.Client = clientkit.ConnectCluster(redis.ClusterOptions{Addrs: cluster.Addrs(), CredentialsProviderContext: s.provide})
	return s
}

func secretOfFailover() *Secret {
	group := redistest.StartSentinel(GinkgoT(), 0, 1)
	s := newSecret(group.Master())
	s.Client = clientkit.ConnectFailover(redis.FailoverOptions{
		MasterName: group.MasterName(), SentinelAddrs: group.Addrs(), CredentialsProviderContext: s.provide,
	})
	return s
}

func newSecret(servers ...*redistest.Server) *Secret {
	s := &Secret{servers: servers}
	s.tellServers("acl", "setuser", "app", "on", ">new", "~*", "&*", "+@all")
	return s
}

func (s *Secret) tellServers(args ...any) {
	for _, server := range s.servers {
		admin := clientkit.Connect(redis.Options{Addr: server.Addr()})
		Expect(admin.Do(context.Background(), args...).Err()).To(Succeed())
	}
}

func (s *Secret) provide(context.Context) (username, password string, err error) {
	if s.late.Load() {
		return "app", "old", s.failure
	}
	return "app", "new", nil
}

// Lose ends the client's connections, and has its logins fail.
func (s *Secret) Lose() {
	s.late.Store(true)
	s.tellServers("client", "kill", "user", "app")
}

// Arrive has the client's logins work again.
func (s *Secret) Arrive() { s.late.Store(false) }
