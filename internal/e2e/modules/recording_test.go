package modules_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

var recordings = flag.String("recordings", "testdata", "the folder of the recordings to replay")

// An exchange is a line of a recording, which testdata/README.md describes.
type exchange struct {
	Scenario    string
	Protocol    int
	Send        []string
	SendBase64  [][]byte `json:"send_base64"`
	Reply       string
	ReplyBase64 []byte `json:"reply_base64"`
	Call        string
	Value       any
	Error       string
}

func (e exchange) method() string {
	name, _, _ := strings.Cut(e.Call, "(")
	return name
}

// A scenario has the same calls in each protocol.
type scenario struct {
	name         string
	resp2, resp3 []exchange
}

func loadScenarios() (all []*scenario) {
	files, err := filepath.Glob(filepath.Join(*recordings, "*.jsonl"))
	Expect(err).NotTo(HaveOccurred())
	byName := map[string]*scenario{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		for line := range bytes.Lines(text) {
			e := parseExchange(line)
			s := byName[e.Scenario]
			if s == nil {
				s = &scenario{name: e.Scenario}
				byName[s.name] = s
				all = append(all, s)
			}
			if e.Protocol == 2 {
				s.resp2 = append(s.resp2, e)
			} else {
				s.resp3 = append(s.resp3, e)
			}
		}
	}
	return all
}

func parseExchange(line []byte) (e exchange) {
	Expect(json.Unmarshal(line, &e)).To(Succeed())
	e.Reply += string(e.ReplyBase64)
	for _, word := range e.SendBase64 {
		e.Send = append(e.Send, string(word))
	}
	return e
}

// asRecorded returns a value as json.Unmarshal gives it from a recording.
func asRecorded(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return asRecorded(v.Elem())
	case reflect.Int, reflect.Int64:
		return float64(v.Int())
	case reflect.Float64:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return map[string]any{"$float": fmt.Sprint(f)}
		}
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return map[string]any{"$base64": base64.StdEncoding.EncodeToString([]byte(v.String()))}
		}
	case reflect.Slice, reflect.Map, reflect.Struct:
		return partsAsRecorded(v)
	}
	return v.Interface()
}

func partsAsRecorded(v reflect.Value) any {
	object := map[string]any{}
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.Tag == "" || !v.Field(i).IsZero() {
				object[field.Name] = asRecorded(v.Field(i))
			}
		}
	case v.IsNil():
		return nil
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			object[fmt.Sprint(key)] = asRecorded(value)
		}
	default:
		list := []any{}
		for _, element := range v.Seq2() {
			list = append(list, asRecorded(element))
		}
		return list
	}
	return object
}
