package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Positions in an element of the COMMAND reply.
const (
	nameField  = 0
	arityField = 1
	flagsField = 2
	tipsField  = 7
	keysField  = 8
	subsField  = 9
)

var (
	// A "special" request goes to one node unless fanouts says otherwise.
	requestPolicies = map[string]string{
		"all_shards": "AllMasters", "all_nodes": "AllNodes", "multi_shard": "ByKey", "special": "",
	}
	responsePolicies = map[string]string{
		"agg_sum": "Sum", "agg_min": "Min", "agg_logical_and": "LogicalAnd",
		"all_succeeded": "AllSucceeded", "one_succeeded": "OneSucceeded", "special": "Special",
	}
)

// parse adds the commands of a RESP2 COMMAND reply, with their subcommands.
func (t table) parse(reply any) error {
	for _, element := range list(reply) {
		info := list(element)
		if len(info) <= subsField {
			return fmt.Errorf("COMMAND gave %v, which lacks key specifications or subcommands", element)
		}
		name := strings.ToLower(str(info[nameField]))
		c := &command{keys: keyOverrides[name]}
		t[name] = c
		c.arity, _ = info[arityField].(int64)
		if has(info[flagsField], "noscript") {
			c.flags = append(c.flags, "NoScript")
		}
		if has(info[flagsField], "readonly") {
			c.flags = append(c.flags, "ReadOnly", "ReplicaOK")
		}
		if has(info[flagsField], "fast") {
			c.flags = append(c.flags, "Quick")
		}
		if has(info[flagsField], "blocking") {
			c.flags = append(c.flags, "Blocking")
		}
		err := c.parseTips(info[tipsField])
		if err == nil && c.keys == nil {
			err = c.parseKeys(info[keysField])
		}
		if err == nil {
			err = t.parse(info[subsField])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (c *command) parseTips(tips any) error {
	for _, tip := range list(tips) {
		known := true
		kind, policy, _ := strings.Cut(str(tip), ":")
		switch kind {
		case "request_policy":
			c.fanout, known = requestPolicies[policy]
		case "response_policy":
			c.merge, known = responsePolicies[policy]
		case "nondeterministic_output":
			c.volatile = true
		}
		if !known {
			return fmt.Errorf("unknown tip %q", tip)
		}
	}
	return nil
}

func (c *command) parseKeys(specs any) error {
	for _, spec := range list(specs) {
		flags := field(spec, "flags")
		begin := field(spec, "begin_search")
		find := field(spec, "find_keys")
		from := field(begin, "spec")
		run := field(find, "spec")
		k := keySpec{
			index:   integer(from, "index"),
			keyword: strings.ToLower(str(field(from, "keyword"))),
			counted: field(find, "type") == "keynum",
			last:    integer(run, "lastkey"),
			limit:   integer(run, "limit"),
			step:    integer(run, "keystep"),
			notKey:  has(flags, "not_key"),
		}
		hasStart := k.index != 0 || k.keyword != ""
		unknown := k.step < 1 || !hasStart
		oddCount := k.counted && (integer(run, "keynumidx") != 0 || integer(run, "firstkey") != 1)
		if unknown || oddCount || has(flags, "incomplete") {
			return errors.New("its keys need an entry in keyOverrides")
		}
		c.keys = append(c.keys, k)
	}
	return nil
}

func list(v any) []any {
	l, _ := v.([]any)
	return l
}

func str(v any) string {
	s, _ := v.(string)
	return s
}

func has(v any, word string) bool { return slices.Contains(list(v), any(word)) }

// field returns a value from a list of names and values, or nil.
func field(pairs any, name string) any {
	for l := list(pairs); len(l) >= 2; l = l[2:] {
		if l[0] == name {
			return l[1]
		}
	}
	return nil
}

func integer(pairs any, name string) int {
	n, _ := field(pairs, name).(int64)
	return int(n)
}
