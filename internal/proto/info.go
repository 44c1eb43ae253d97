package proto

import "strings"

// ParseInfo returns the fields of the reply to INFO by the title of their section, as
// in info["Server"]["redis_version"]. Fields before the first title are under "".
// Empty text gives nil.
func ParseInfo(text string) map[string]map[string]string {
	if text == "" {
		return nil
	}
	sections := map[string]map[string]string{}
	title := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if rest, isTitle := strings.CutPrefix(line, "#"); isTitle {
			title = strings.TrimSpace(rest)
			sections[title] = map[string]string{}
			continue
		}
		field, value, ok := cutInfoField(line)
		if !ok {
			continue
		}
		if sections[title] == nil {
			sections[title] = map[string]string{}
		}
		sections[title][field] = value
	}
	return sections
}

// cutInfoField splits a line of INFO. Every module has a line of the field "module",
// so those go by the module's name instead.
func cutInfoField(line string) (field, value string, ok bool) {
	if module, isModule := strings.CutPrefix(line, "module:name="); isModule {
		field, value, _ = strings.Cut(module, ",")
		return field, value, true
	}
	return strings.Cut(line, ":")
}
