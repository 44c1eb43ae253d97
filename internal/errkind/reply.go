package errkind

import (
	"slices"
	"strings"
)

// codes are the first words of the error replies of Redis, Valkey, their sentinels and, in
// the last line, Valkey's JSON module. Any other word may be a script's, and may be a value.
var codes = strings.Fields(`
	ASK BUSY BUSYGROUP BUSYKEY CLUSTERDOWN CROSSSLOT DENIED ERR EXECABORT INPROG INVALIDOBJ IOERR
	LOADING MASTERDOWN MISCONF MOVED NOAUTH NOGOODPRIMARY NOGOODSLAVE NOGROUP NOMASTERLINK NOPERM
	NOPROTO NOQUORUM NOREPLICAS NOSCRIPT NOTBUSY NOTREADY OOM READONLY REDIRECT TESTFAILED TRYAGAIN
	UNBLOCKED UNKILLABLE WRONGPASS WRONGTYPE
	LIMIT NONEXISTENT OUTOFBOUNDARIES OVERFLOW SYNTAXERR`)

// modules begin all their replies alike. Search has dozens of codes, and gains more.
var modules = []struct{ prefix, kind string }{
	{"SEARCH_", "SEARCH"},
	{"TSDB:", "TSDB"},
	{"CMS:", "CMS"},
	{"TopK:", "TOPK"},
	{"T-Digest:", "TDIGEST"},
}

func kindOfReply(text string) string {
	code, _, _ := strings.Cut(text, " ")
	if i := slices.Index(codes, code); i >= 0 {
		return codes[i] // not code, which would keep the whole reply in memory
	}
	for _, module := range modules {
		if strings.HasPrefix(code, module.prefix) {
			return module.kind
		}
	}
	return "reply"
}
