package proto

import "bytes"

// This file has the short cuts for common values that are whole in the buffer. Each consumes nothing
// unless it succeeds, and leaves all else, and every failure, to the general way.

// shortDigits is the most digits that the fast paths read as a length. So few cannot
// overflow, or exceed a limit.
const shortDigits = 7

const (
	// shortLine is the longest line that they look at.
	shortLine = 32
	// shortDepth is how many levels of nesting they look into. A value that they give up on has
	// each of its bytes looked at that often.
	shortDepth = 6
	// shortInt is the most digits of an integer that cannot overflow.
	shortInt = 18
)

// shortLength consumes the commonest token, a bulk string's length, if all of
// it is buffered.
func (r *Reader) shortLength() (Kind, int, bool) {
	p := r.buf[r.pos:r.end]
	if len(p) == 0 || p[0] != byte(KindBulk) {
		return 0, 0, false
	}
	n, header := shortHeader(p)
	r.pos += header
	return KindBulk, n, header > 0
}

// bufferedBulk consumes the commonest value, a bulk string, if all of it is buffered
// and sound. The result is valid until the next read.
func (r *Reader) bufferedBulk() ([]byte, bool) {
	p := r.unread()
	header, size := bulkSpan(p)
	if size == 0 {
		return nil, false
	}
	r.pos += size
	r.owed--
	return p[header : size-2], true
}

// plainSize returns the size of the reply that p starts with, if that is whole, sound, and
// a bulk string, a flat aggregate of them, a status, an integer or a null. Else it
// returns 0.
func plainSize(p []byte) int {
	if len(p) == 0 {
		return 0
	}
	switch k := Kind(p[0]); k {
	case KindBulk:
		_, size := bulkSpan(p)
		return size
	case KindStatus, KindInt, KindNull:
		size := bytes.IndexByte(p, '\n') + 1
		if size == 0 || p[size-2] != '\r' {
			return 0
		}
		return size
	case KindArray, KindSet, KindMap:
		n, size := shortHeader(p)
		if size == 0 {
			return 0
		}
		for range (token{kind: k, n: n}).values() {
			_, element := bulkSpan(p[size:])
			if element == 0 {
				return 0
			}
			size += element
		}
		return size
	}
	return 0
}

// bulkSpan returns the sizes of the first line, and of all, of the bulk string that p starts
// with. They are 0 unless it is whole and sound.
func bulkSpan(p []byte) (header, size int) {
	n, header := shortHeader(p)
	end := header + n
	if header == 0 || p[0] != byte(KindBulk) || !hasCRLF(p, end) {
		return 0, 0
	}
	return header, end + 2
}

// shortHeader returns the length in the line that p starts with, and the size of that line.
// The size is 0 unless the line is whole, and has at most shortDigits digits.
func shortHeader(p []byte) (n, size int) {
	i := 1
	for end := min(len(p), 1+shortDigits); i < end && isDigit(p[i]); i++ {
		n = n*10 + int(p[i]-'0')
	}
	if i == 1 || !hasCRLF(p, i) {
		return 0, 0
	}
	return n, i + 2
}

func hasCRLF(p []byte, at int) bool { return at+2 <= len(p) && string(p[at:at+2]) == "\r\n" }

// unread returns the buffered bytes, or none if the running decoder has no value left.
func (r *Reader) unread() []byte {
	if r.owed <= r.floor || r.err != nil {
		return nil
	}
	return r.buf[r.pos:r.end]
}

// bufferedLine consumes a short status, integer or double. The result is valid until the next read.
func (r *Reader) bufferedLine() ([]byte, bool) {
	p := r.unread()
	size := lineSize(p)
	if size == 0 {
		return nil, false
	}
	r.pos += size
	r.owed--
	return p[1 : size-2], true
}

// lineSize returns the size of the short status, integer or double that p starts with, or 0.
func lineSize(p []byte) int {
	if len(p) == 0 || (p[0] != byte(KindStatus) && p[0] != byte(KindInt) && p[0] != byte(KindDouble)) {
		return 0
	}
	for i, c := range p[:min(len(p), shortLine)] {
		if c == '\n' {
			if p[i-1] != '\r' {
				return 0
			}
			return i + 1
		}
	}
	return 0
}

// bufferedInt consumes an integer without a sign.
func (r *Reader) bufferedInt() (n int64, ok bool) {
	p := r.unread()
	if len(p) == 0 || p[0] != byte(KindInt) {
		return 0, false
	}
	i := 1
	for end := min(len(p), 1+shortInt); i < end && isDigit(p[i]); i++ {
		n = n*10 + int64(p[i]-'0')
	}
	if i == 1 || !hasCRLF(p, i) {
		return 0, false
	}
	r.pos += i + 2
	r.owed--
	return n, true
}

// bufferedHeader consumes the token of an array or a map, and returns how many values follow it.
func (r *Reader) bufferedHeader() (values int, ok bool) {
	values, size := aggregateHeader(r.unread())
	if size == 0 {
		return 0, false
	}
	r.pos += size
	r.owed += int64(values) - 1
	return values, true
}

// aggregateHeader is shortHeader for the values of an array or a map.
func aggregateHeader(p []byte) (values, size int) {
	if len(p) == 0 || (p[0] != byte(KindArray) && p[0] != byte(KindMap)) {
		return 0, 0
	}
	values, size = shortHeader(p)
	if p[0] == byte(KindMap) {
		values *= 2
	}
	return values, size
}

// skipBuffered is skip for a value with depth aggregates around it.
func (r *Reader) skipBuffered(depth int) bool {
	p := r.buf[r.pos:r.end]
	if r.frameEnd > 0 {
		p = p[:max(min(int64(len(p)), r.frameEnd-r.Offset()), 0)]
	}
	size := valueSize(p, min(shortDepth, MaxDepth-depth))
	if size == 0 || r.err != nil {
		return false
	}
	r.pos += size
	return true
}

// valueSize returns the size of the value that p starts with, or 0 unless that is made only of bulk
// strings and short lines, in at most so many levels of arrays and maps.
func valueSize(p []byte, levels int) int {
	if len(p) > 0 && p[0] == byte(KindBulk) {
		_, size := bulkSpan(p)
		return size
	}
	values, size := aggregateHeader(p)
	switch {
	case size == 0:
		return lineSize(p)
	case levels <= 0:
		return 0
	}
	for range values {
		element := valueSize(p[size:], levels-1)
		if element == 0 {
			return 0
		}
		size += element
	}
	return size
}
