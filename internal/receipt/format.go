package receipt

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// What this file and the script write is a stored format: processes of different releases have
// to find each other's receipts.
const (
	nameInfix = ":redwing-once:"
	// idBytes make 16 characters.
	idBytes = 12

	// A receipt holds the stamp, and then the reply in RESP or, for some integers, its digits.
	// While the write runs, claimMark stands for the reply, and noReply for one that Lua has spoilt.
	claimMark = "?"
	noReply   = "(?\r\n"
	// Or it holds barMark, and then the ID of each attempt that must not run.
	barMark = "!"
)

// begin starts a new attempt under r.
func begin(r *command.Receipt) {
	r.Attempt = command.Attempt{SentAt: time.Now()}
	name := append(make([]byte, 0, 128), r.Anchor...)
	name = append(name, nameInfix...)
	if r.Key == nil {
		name = appendRandomID(name)
	} else {
		r.ID = string(appendRandomID(nil))
		name = append(name, digest([]byte(strconv.Itoa(r.Rank)+":"+r.Key.Text))...)
	}
	r.Name = string(topology.Steer(name, r.Slot))
}

func appendRandomID(dst []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	return base64.RawURLEncoding.AppendEncode(dst, id[:idBytes])
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:idBytes])
}

// stampOf returns the same text for the same commands, in whichever process.
func stampOf(commands []command.Item) string {
	var wire []byte
	for _, c := range commands {
		wire = proto.AppendCommand(wire, canonical(c.State)...)
	}
	return digest(wire)
}

// stampOfWhole is stampOf for each part of a command that has been split.
func stampOfWhole(whole *command.Whole) string {
	if whole.Stamp == "" {
		whole.Stamp = stampOf([]command.Item{{State: whole.State}})
	}
	return whole.Stamp
}

// canonical returns a command without what may differ between two calls of it.
func canonical(c *command.State) []string {
	args := textsOf(c)
	args[0] = c.Name()
	switch {
	case c.Is(cmdinfo.Script):
		args[0] = "evalsha"
		args[1] = c.ScriptHash()
	case c.Is(cmdinfo.TakesMap):
		sortPairs(pairsIn(c, args))
	}
	return args
}

// pairsIn returns the part of args that may have come from a Go map.
func pairsIn(c *command.State, args []string) []string {
	if c.Facts().KeyStep() != 2 { // so they are a key's fields, which come last
		return args[min(2+len(args)%2, len(args)):]
	}
	first := c.Facts().FirstKey(c.PeekArgs())
	return args[first:min(first+2*len(c.Keys()), len(args))]
}

func sortPairs(args []string) {
	pairs := slices.Collect(slices.Chunk(slices.Clone(args), 2))
	slices.SortStableFunc(pairs, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	copy(args, slices.Concat(pairs...))
}
