package redisurl

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errSize = errors.New("it must be a number of bytes, or a size such as 64MiB")

// Cache is the settings of the client-side cache.
type Cache struct {
	MaxBytes int64
	Prefixes []string
	MaxAge   time.Duration
}

// cacheParams gathers the cache's parameters. Any of them turns it on, but for cache=false.
type cacheParams struct {
	Cache
	isNamed bool
	isOff   bool
}

func (c *cacheParams) set(param param) error {
	read, isKnown := map[string]func(string) error{
		"cache":         c.setOn,
		"cachemaxbytes": c.setMaxBytes,
		"cachemaxage":   c.setMaxAge,
		"cacheprefixes": c.addPrefixes,
	}[param.key]
	text := strings.TrimSpace(param.value)
	switch {
	case !isKnown:
		return errUnknown
	case text == "":
		return nil
	}
	c.isNamed = true
	if squash(param.name) == "cacheprefix" { // one prefix, whatever it holds
		c.Prefixes = append(c.Prefixes, param.value)
		return nil
	}
	return read(text)
}

func (c *cacheParams) setOn(text string) error {
	isOn, err := parseBool(text)
	c.isOff = !isOn
	return err
}

var size = regexp.MustCompile(`^(\d+) *(?:([kmg])i?)?b?$`)

var bytesIn = map[string]int64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

func (c *cacheParams) setMaxBytes(text string) error {
	match := size.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return errSize
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	unit := bytesIn[match[2]]
	if err != nil || n > math.MaxInt64/unit {
		return errSize
	}
	c.MaxBytes = n * unit
	return nil
}

func (c *cacheParams) setMaxAge(text string) error {
	age, err := parseDuration("cache_max_age", text)
	c.MaxAge = max(age, 0) // this option's "no limit" is 0
	return err
}

func (c *cacheParams) addPrefixes(list string) error {
	before := len(c.Prefixes)
	for prefix := range strings.SplitSeq(list, ",") {
		if prefix := strings.TrimSpace(prefix); prefix != "" {
			c.Prefixes = append(c.Prefixes, prefix)
		}
	}
	if len(c.Prefixes) == before {
		return errors.New("it must be key prefixes with commas between them")
	}
	return nil
}

// result returns nil if there is to be no cache.
func (c *cacheParams) result() *Cache {
	if !c.isNamed || c.isOff {
		return nil
	}
	result := c.Cache
	return &result
}
