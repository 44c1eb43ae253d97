package cmdinfo

import "regexp"

// scriptCall matches each use of redis.call and redis.pcall, with the command's name
// if that is written out.
var scriptCall = regexp.MustCompile(`\bp?call\b(?:\s*\(\s*['"]([\w.]+)['"]\s*[,)])?`)

// MayPublish reports whether a Lua script could send a message. It could if it
// calls a command that does, or one that is unknown or that it names only as it runs.
func MayPublish(source string) bool {
	for _, call := range scriptCall.FindAllStringSubmatch(source, -1) {
		if Named(call[1]).Is(Publishes | Unknown) {
			return true
		}
	}
	return false
}
