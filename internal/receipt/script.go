package receipt

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/recent"
)

// A form is the inputs that are written into the script. Each argument costs the server about as
// much as the write does, so only what differs from call to call is one.
type form struct {
	// life is in milliseconds. If it is 0, the last arguments are the life, the stamp and the attempt's ID.
	life int64
	// traits are those of a lone command, or traitNone.
	traits string
	// source is that of a lone script, whose lines keep their numbers: its errors quote them.
	source string
	embeds bool
	// database is the one to go back to, if a script has selected another and deleted its claim.
	database int

	parts     parts
	resp3     bool
	waits     bool // a WAIT follows
	needsRoom bool // do nothing over maxmemory
}

// A script is what is sent in a write's place.
type script struct {
	inputs, body string
	hash         any // a string, ready to be an argument
}

// source is not kept, since a program may have thousands of scripts.
func (s *script) source() string { return s.inputs + s.body }

var scripts recent.Map[form, *script]

func (f form) script() *script {
	s, ok := scripts.Get(f)
	if !ok {
		s = &script{inputs: f.inputs(), body: f.parts.body()}
		s.hash = command.HashOf(s.source())
		scripts.Put(f, s)
	}
	return s
}

// inputs returns the Lua that goes in front of the body.
func (f form) inputs() string {
	var lua strings.Builder
	line := func(format string, a ...any) { fmt.Fprintf(&lua, format+"\n", a...) }
	if f.embeds {
		head := shebang.FindString(f.source)
		parameters := ""
		if strings.Contains(f.source, "...") {
			parameters = "..."
		}
		line("%slocal embedded = function(%s) %s\nend", head, parameters, f.source[len(head):])
		line("local scriptHash = '%s'", command.HashOf(f.source))
	} else {
		line("local embedded, scriptHash")
	}
	selects := quotedSelect.MatchString(f.source)
	line("local database, selects = %d, %t", f.database, selects)
	if f.life > 0 {
		line("local life, stamp, attempt = '%d', '', ''", f.life)
	} else {
		line("local attempt = table.remove(ARGV) local stamp = table.remove(ARGV) local life = table.remove(ARGV)")
	}
	if f.traits == traitNone {
		line("local loneTraits")
	} else {
		line("local loneTraits = '%s'", f.traits)
	}
	// A script that has published cannot take that back when a full server refuses its write, and
	// one that selects needs its claim.
	needsRoom := f.needsRoom || selects || cmdinfo.MayPublish(f.source)
	isSimple := f.life > 0 && f.traits == ""
	line("local resp3, inquires, waits, needsRoom, isSimple = %t, %t, %t, %t, %t", f.resp3, f.parts == partInquiry, f.waits, needsRoom, isSimple)
	return lua.String()
}

var quotedSelect = regexp.MustCompile(`(?i)['"[]select['"\]]`)

// shebang matches the line on which a script declares its flags.
var shebang = regexp.MustCompile(`^#![^\n]*\n`)

// declaresNoWrites reports whether a script has the server refuse every write of it, and so a
// receipt too.
func declaresNoWrites(source string) bool {
	return strings.HasPrefix(source, "#!") && strings.Contains(shebang.FindString(source), "no-writes")
}
