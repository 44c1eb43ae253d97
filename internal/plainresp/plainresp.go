// Package plainresp speaks just enough RESP2 to set up test servers. It knows neither RESP3
// nor the client, so that a fault in the client cannot hide in the tools that test it.
package plainresp

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// Error is an error reply.
type Error string

func (e Error) Error() string { return string(e) }

// Value is a reply: an array has Items, anything else has Text, and a null has neither.
type Value struct {
	Text  string
	Items []Value
}

// Strings returns the text of each item.
func (v Value) Strings() []string {
	texts := make([]string, len(v.Items))
	for i, item := range v.Items {
		texts[i] = item.Text
	}
	return texts
}

// Field returns the text that follows name in an array of names and values.
func (v Value) Field(name string) string {
	for i := 0; i+1 < len(v.Items); i += 2 {
		if v.Items[i].Text == name {
			return v.Items[i+1].Text
		}
	}
	return ""
}

// Encode returns an array of bulk strings, which is how a command is sent.
func Encode(args ...string) []byte {
	b := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return b
}

// Do sends one command on a connection with nothing else in flight, and reads its reply.
func Do(conn net.Conn, args ...string) (Value, error) {
	if err := conn.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return Value{}, err
	}
	if _, err := conn.Write(Encode(args...)); err != nil {
		return Value{}, err
	}
	return Read(bufio.NewReader(conn))
}

// Read reads one value. An error reply is returned as an [Error].
func Read(r *bufio.Reader) (Value, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Value{}, err
	}
	kind := line[0]
	text := strings.TrimSuffix(line[1:], "\r\n")
	switch kind {
	case '+', ':':
		return Value{Text: text}, nil
	case '-':
		return Value{}, Error(text)
	}
	n, err := strconv.Atoi(text)
	hasLength := kind == '$' || kind == '*'
	switch {
	case err != nil || !hasLength:
		return Value{}, fmt.Errorf("not RESP2: %.40q", line)
	case n < 0:
		return Value{}, nil
	case kind == '$':
		return readBulk(r, n)
	}
	var array Value
	for range n {
		item, err := Read(r)
		if err != nil {
			return Value{}, err
		}
		array.Items = append(array.Items, item)
	}
	return array, nil
}

func readBulk(r *bufio.Reader, n int) (Value, error) {
	var text strings.Builder
	if _, err := io.CopyN(&text, r, int64(n)); err != nil {
		return Value{}, err
	}
	_, err := r.Discard(len("\r\n"))
	return Value{Text: text.String()}, err
}
