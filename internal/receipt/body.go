package receipt

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/recent"
)

// barLife is how long a server remembers that an attempt must not run. It is about as long as
// TCP goes on trying to deliver one.
const barLife = 15 * time.Minute

// The files of the script that runs a write under a receipt.
var (
	//go:embed claim.lua
	claimSource string
	//go:embed encode.lua
	encodeSource string
	//go:embed run.lua
	runSource string
)

// parts says which sections of those files a call needs. The rest is not sent: a pipeline sends
// the source each time, and a long one may never get through a connection that keeps breaking.
type parts uint8

const (
	partInquiry     parts = 1 << iota // which ends the script, within the first file
	partCommand                       // runs a command
	partStep                          // see traitStep
	partScript                        // runs a script
	partSource                        // compiles one first
	partShapes                        // encodes the types that only RESP3 has
	partTransaction                   // vets several commands
)

var partsByName = map[string]parts{
	"inquiry": partInquiry, "command": partCommand, "step": partStep, "script": partScript,
	"source": partSource, "shapes": partShapes, "transaction": partTransaction,
}

// partsFor returns those that a command with these traits needs.
func partsFor(traits string, isEmbedded bool) parts {
	switch {
	case isEmbedded:
		return partScript | partShapes
	case traits == traitScript:
		return partScript | partShapes | partSource
	}
	needed := partCommand
	if strings.Contains(traits, traitStep) {
		needed |= partStep
	}
	if strings.ContainsAny(traits, traitRESP3+traitStreams) {
		needed |= partShapes
	}
	return needed
}

var bodies recent.Map[parts, string]

// body returns the sections in p, without their comments.
func (p parts) body() string {
	body, ok := bodies.Get(p)
	if !ok {
		body = constants.Replace(p.assemble())
		bodies.Put(p, body)
	}
	return body
}

var constants = strings.NewReplacer(
	"BAR_LIFE", strconv.FormatInt(barLife.Milliseconds(), 10),
	"NO_REPLY", strconv.Quote(noReply),
	"EVICTED", strconv.Quote(mayBeEvicted),
)

func (p parts) assemble() string {
	source := claimSource
	if p&partInquiry == 0 {
		source += encodeSource + runSource
	}
	var lines []string
	var isNeeded []bool // of each section that the line is in
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		name, opensSection := strings.CutPrefix(line, "--#if ")
		code, _, _ := strings.Cut(line, "--")
		switch {
		case opensSection:
			isNeeded = append(isNeeded, p&partsByName[name] != 0)
		case line == "--#end":
			isNeeded = isNeeded[:len(isNeeded)-1]
		case code != "" && !slices.Contains(isNeeded, false):
			lines = append(lines, strings.TrimSpace(code))
		}
	}
	return strings.Join(lines, "\n")
}
