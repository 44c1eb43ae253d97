package node

import (
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/topology"
)

// CrossSlot returns fault.CrossSlot, with two of keys that are in different slots.
func CrossSlot(keys []string) error {
	if detail := KeysApart(keys); detail != "" {
		return fault.WithDetail(fault.CrossSlot, detail)
	}
	return fault.CrossSlot
}

// KeysApart names two of keys that are in different slots, or returns "".
func KeysApart(keys []string) string {
	other := slices.IndexFunc(keys, func(key string) bool { return topology.Slot(key) != topology.Slot(keys[0]) })
	if other < 0 {
		return ""
	}
	return fmt.Sprintf("%.100q is in slot %d and %.100q in slot %d: give them the same {hash tag}",
		keys[0], topology.Slot(keys[0]), keys[other], topology.Slot(keys[other]))
}

// nameKeysApart adds the keys to the server's CROSSSLOT replies, which do not name them.
func nameKeysApart(j *command.Job) {
	var ofAll error // a transaction's, which may have been refused for the keys of different commands
	for _, c := range j.Items() {
		if !fault.IsCrossSlot(c.Err) {
			continue
		}
		if j.Kind != command.Transaction {
			c.Err = CrossSlot(c.AppendKeys(nil))
			continue
		}
		if ofAll == nil {
			ofAll = CrossSlot(keysOf(j))
		}
		c.Err = ofAll
	}
}

func keysOf(j *command.Job) (keys []string) {
	for _, c := range j.Items() {
		keys = c.AppendKeys(keys)
	}
	return keys
}
