package receipt

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/recent"
)

// barLife is how long a server remembers that an attempt must not run. It is about as long as
// TCP goes on trying to deliver one.
const barLife = 15 * time.Minute

// The parts of the script that runs a write under a receipt.
var (
	//go:embed claim.lua
	claimSource string
	//go:embed encode.lua
	encodeSource string
	//go:embed run.lua
	runSource string
)

// body is those parts without their comments, since a pipeline sends them each time.
var body = sync.OnceValue(func() string {
	var lines []string
	for line := range strings.Lines(claimSource + encodeSource + runSource) {
		code, _, _ := strings.Cut(line, "-- ")
		if code := strings.TrimSpace(code); code != "" && code != "--" {
			lines = append(lines, code)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "BAR_LIFE", strconv.FormatInt(barLife.Milliseconds(), 10))
})

// A script is what is sent in a write's place.
type script struct {
	source, hash any  // strings, ready to be arguments
	mayPublish   bool // the user's script within it may
}

func newScript(source string) *script { return &script{source: source, hash: command.HashOf(source)} }

// general runs any commands. It compiles the scripts among them at each call.
var general = sync.OnceValue(func() *script { return newScript("local embedded\n" + body()) })

var embeddings recent.Map[string, *script]

// embedding returns the script that runs just the user's script with this source. The lines
// of that keep their numbers, which its errors quote.
func embedding(source string) *script {
	if s, ok := embeddings.Get(source); ok {
		return s
	}
	head := shebang.FindString(source)
	s := newScript(head + "local embedded = function(KEYS, ARGV) " + source[len(head):] + "\nend\n" + body())
	s.mayPublish = cmdinfo.MayPublish(source)
	embeddings.Put(source, s)
	return s
}

// shebang matches the line on which a script declares its flags.
var shebang = regexp.MustCompile(`^#![^\n]*\n`)

// declaresNoWrites reports whether a script has the server refuse every write of it, and so a
// receipt too.
func declaresNoWrites(source string) bool {
	return strings.Contains(shebang.FindString(source), "no-writes")
}
