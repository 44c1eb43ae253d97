package redistest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/serverproc"
)

// MasterOf returns the node that serves a slot now. It returns nil if that node is killed or paused
// and no replica has taken over yet.
func (c *Cluster) MasterOf(slot int) *Server {
	var owner *Server
	newest := -1
	for _, node := range c.nodes.responsive() {
		epoch, ok := claim(node, slot)
		if ok && epoch > newest {
			owner = node
			newest = epoch
		}
	}
	return owner
}

// claim reports whether the node holds the slot in its own view, and in which epoch.
func claim(node *Server, slot int) (epoch int, ok bool) {
	table, err := node.do("CLUSTER", "NODES")
	if err != nil {
		return 0, false
	}
	const (
		flagsField = 2
		epochField = 6
		slotsField = 8
	)
	for line := range strings.Lines(table.Text) {
		fields := strings.Fields(line)
		if len(fields) <= slotsField || !strings.Contains(fields[flagsField], "myself") {
			continue
		}
		for _, span := range fields[slotsField:] {
			var first, last int
			numbers, _ := fmt.Sscanf(span, "%d-%d", &first, &last)
			if numbers == 1 { // a single slot
				last = first
			}
			if numbers > 0 && first <= slot && slot <= last {
				epoch, err = strconv.Atoi(fields[epochField])
				return epoch, err == nil
			}
		}
	}
	return 0, false
}

// MigrateSlot moves a slot and its keys to another master, a few keys at a time, as resharding does.
// Clients that are at work meanwhile get ASK and then MOVED.
func (c *Cluster) MigrateSlot(slot int, to *Server) error {
	if err := c.migrate(slot, to); err != nil {
		return fmt.Errorf("redistest: migrating slot %d: %w", slot, err)
	}
	return nil
}

func (c *Cluster) migrate(slot int, to *Server) error {
	masters := group(c.Masters())
	from := c.MasterOf(slot)
	switch {
	case !slices.Contains(masters, to):
		return errors.New("the target is not a running master of this cluster")
	case from == nil:
		return errors.New("no running master serves it")
	case from == to:
		return nil
	}
	setSlot := func(on *Server, state string, node *Server) error {
		id, err := node.do("CLUSTER", "MYID")
		if err != nil {
			return err
		}
		_, err = on.do("CLUSTER", "SETSLOT", strconv.Itoa(slot), state, id.Text)
		return err
	}
	if err := setSlot(to, "IMPORTING", from); err != nil {
		return err
	}
	if err := setSlot(from, "MIGRATING", to); err != nil {
		return err
	}
	if err := moveKeys(slot, from, to); err != nil {
		return err
	}
	// The target learns first, or it and the source would redirect to each other.
	if err := setSlot(to, "NODE", to); err != nil {
		return err
	}
	others := masters.filter(func(s *Server) bool { return s != to })
	if err := others.each(func(_ int, s *Server) error { return setSlot(s, "NODE", to) }); err != nil {
		return err
	}
	return c.awaitNewestEpoch(to)
}

// awaitNewestEpoch makes the node's claims beat all earlier ones. A node that imports a slot raises
// its epoch only past those that it has heard of, so after quick migrations a stale claim could win.
func (c *Cluster) awaitNewestEpoch(node *Server) error {
	return serverproc.Poll(func() error {
		reply, err := node.do("CLUSTER", "BUMPEPOCH")
		if err != nil {
			return err
		}
		_, epoch, _ := strings.Cut(reply.Text, " ")
		return c.nodes.responsive().each(func(_ int, s *Server) error {
			err := s.expect("cluster_current_epoch:"+epoch+"\r", "CLUSTER", "INFO")
			if err != nil {
				// Meeting again exchanges epochs sooner than the next ping would.
				return errors.Join(err, meet(node, s))
			}
			return nil
		})
	})
}

func moveKeys(slot int, from, to *Server) error {
	migrate := []string{"MIGRATE", serverproc.Host, strconv.Itoa(to.port.Number), "", "0", "5000"}
	if password := to.cfg.password; password != "" {
		migrate = append(migrate, "AUTH", password)
	}
	for {
		keys, err := from.do("CLUSTER", "GETKEYSINSLOT", strconv.Itoa(slot), "100")
		if err != nil {
			return err
		}
		if len(keys.Items) == 0 {
			return nil
		}
		if _, err := from.do(slices.Concat(migrate, []string{"KEYS"}, keys.Strings())...); err != nil {
			return err
		}
	}
}
