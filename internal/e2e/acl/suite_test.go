// Package acl_test runs each feature as a user that has just the rights which doc/acl.md gives it.
package acl_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func TestACL(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	RunSpecs(t, "ACL")
}

const (
	user     = "app"
	password = "secret"
)

var (
	ctx     = context.Background()
	table   map[string]row
	covered = map[string]bool{} // the rows that specs are about

	server  *redistest.Server
	cluster *redistest.Cluster
)

var _ = BeforeSuite(func() {
	table = readTable()
	server = redistest.Start(GinkgoT())
	cluster = redistest.StartCluster(GinkgoT(), 2, 1)
})

// A trial is one spec's use of a row.
type trial struct {
	row         string
	hasOptional bool
	admins      []*redis.Client // of the servers that know the user
	unused      []string        // the row's rules that the spec does not get the client to use
}

// feature declares two specs of a row. With what the row needs, use must succeed. With the
// optional rules too, nothing may be refused, and each command that the row allows must have run.
func feature(name, does string, use func(*trial)) bool {
	covered[name] = true
	return Describe(name+" "+does, func() {
		It("with what it needs", func() { use(&trial{row: name}) })

		It("with the optional rules too, and is refused nothing", func() {
			t := &trial{row: name, hasOptional: true}
			use(t)
			Expect(t.refusals()).To(BeEmpty())
			Eventually(t.unusedRules).WithTimeout(5 * time.Second).Should(BeEmpty())
			Expect(t.refusals()).To(BeEmpty())
		})
	})
}

// grant makes the user on servers, with the rules of the trial's row and of the other rows.
// own is the rules for what the spec's own code calls.
func (t *trial) grant(servers []*redistest.Server, own string, otherRows ...string) {
	GinkgoHelper()
	rules := slices.Concat(strings.Fields(own), t.rules(t.row, "Any client"), t.rules(otherRows...))
	for _, s := range servers {
		t.admins = append(t.admins, setUser(s, rules))
	}
}

func (t *trial) rules(rows ...string) (rules []string) {
	GinkgoHelper()
	for _, name := range rows {
		Expect(table).To(HaveKey(name))
		rules = append(rules, table[name].needs...)
		if t.hasOptional {
			rules = append(rules, table[name].optional...)
		}
	}
	return rules
}

// setUser gives the user just these rules, and returns a client with all rights.
func setUser(s *redistest.Server, rules []string) (admin *redis.Client) {
	GinkgoHelper()
	admin = Connect(redis.Options{Addr: s.Addr(), DisableIdentity: true})
	Must(admin.Do(ctx, "acl", "deluser", user)) // which ends the connections of earlier specs
	Must(admin.Do(ctx, "acl", "setuser", user, "on", ">"+password, "-@all", "resetchannels", "~app:*"))
	for _, rule := range rules {
		if serverHas(s, rule) {
			Must(admin.Do(ctx, "acl", "setuser", user, rule))
		}
	}
	Must(admin.Do(ctx, "acl", "log", "reset"))
	admin.ConfigResetStat(ctx) // a sentinel has no CONFIG
	return admin
}

// serverHas is false for the subcommands that the page says to leave out.
func serverHas(s *redistest.Server, rule string) bool {
	if !s.AtLeast("7") { // it takes any, and checks the ACL before it finds that it lacks one
		return true
	}
	switch rule {
	case "+client|setinfo":
		return s.AtLeast("7.2")
	case "+client|capa":
		return s.IsValkey()
	case "+client|maint_notifications":
		return false
	}
	return true
}

// options grants the rights on the single server, which it empties, and returns the options that use them.
func (t *trial) options(own string, otherRows ...string) redis.Options {
	GinkgoHelper()
	t.grant([]*redistest.Server{server}, own, slices.Concat(otherRows, []string{valkeyRow})...)
	Must(t.admin().FlushAll(ctx))
	Must(t.admin().ScriptFlush(ctx))
	return redis.Options{Addr: server.Addr(), Username: user, Password: password}
}

// admin returns a client with all rights, of the first server.
func (t *trial) admin() *redis.Client { return t.admins[0] }

// spare excuses rules that only a rare path uses.
func (t *trial) spare(rules string) { t.unused = append(t.unused, strings.Fields(rules)...) }

// refusals returns what the servers' ACL LOG has.
func (t *trial) refusals() (refused []string) {
	GinkgoHelper()
	for _, admin := range t.admins {
		for _, entry := range Must(admin.ACLLog(ctx, 100)).Val() {
			refused = append(refused, entry.Reason+" "+entry.Object)
		}
	}
	return refused
}

// unusedRules returns the row's commands that no server has run. Redis 6.2 does not count subcommands apart.
func (t *trial) unusedRules() (unused []string) {
	if !server.AtLeast("7") {
		return nil
	}
	var stats string
	for _, admin := range t.admins {
		stats += admin.Info(ctx, "commandstats").Val()
	}
	for _, rule := range t.rules(t.row) {
		name, isCommand := strings.CutPrefix(rule, "+")
		isExcused := slices.Contains(t.unused, rule) || !serverHas(server, rule)
		if isCommand && !isExcused && !strings.Contains(stats, "cmdstat_"+name+":") {
			unused = append(unused, rule)
		}
	}
	return unused
}

// awaitBlocked waits until a client is blocked on the first server.
func (t *trial) awaitBlocked() {
	GinkgoHelper()
	Eventually(func() string { return t.admin().Info(ctx, "clients").Val() }).Should(ContainSubstring("blocked_clients:1\r"))
}

// awaitPing waits until the first server has run or refused a PING.
func (t *trial) awaitPing() {
	GinkgoHelper()
	Eventually(func() string { return t.admin().Info(ctx, "commandstats").Val() }).Should(ContainSubstring("cmdstat_ping:"))
}
