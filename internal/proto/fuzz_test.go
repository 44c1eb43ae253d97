package proto_test

import (
	"bytes"
	"fmt"
	"testing"
	"testing/iotest"

	"github.com/redwing-go/redis/internal/proto"
)

// FuzzReader checks that no input panics, and that wherever a reply is framed, it ends there for
// every decoder. However it is split, and so whichever short cuts apply, the outcome is the same.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"+OK", "-ERR", ":1", "$3 abc", "$-1", "*2 :1 *1 _", "%1 +k ,1.5", "~1 #t", "(12", "!1 E", "=5 txt:a",
		"|1 +a +b >1 +p :1", "$? ;1 a ;0", "*? %? +a +b . .", "*2147483647", "$2147483648", "*2 *2 +a ,1 *2 +b ,2",
		"*3 :999999999999999999 :9999999999999999999 :-1", "*3 :1 -ERR :007", "*2 ,-nan +1E-1", "*1 *1 *1 *1 *1 *1 *1 *2 :1 +a", "*3 +a +b +c",
	} {
		f.Add([]byte(wire(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		size, framed := proto.NewReader(bytes.NewReader(data), 64).Frame(0)
		buffered := proto.NewReader(bytes.NewReader(data), 4096)
		buffered.Begin()
		startsWithValue := len(data) > 0 && data[0] != '|' && data[0] != '>'
		if startsWithValue {
			buffered.Peek()
			ready := buffered.Buffered()
			quickSize, quick := buffered.Ready(4096)
			isWhole := quickSize == size && size <= ready
			if quick && framed && !isWhole {
				t.Fatalf("a reply of %d bytes counts as ready with %d of %d", size, quickSize, ready)
			}
		}
		for i, read := range []func(*proto.Reader) string{
			showing(proto.Any), showing(proto.String), showing(proto.Raw), showing(skip),
			showing(proto.MapOf(proto.SliceOf(proto.Int))), showing(proto.PairsOf(asPair)),
			showing(asTuple), showing(asRecord), showing(intoThreeBytes), showing(proto.SliceOf(proto.Float)),
			showing(outcomes),
		} {
			whole := proto.NewReader(bytes.NewReader(data), 4096)
			split := proto.NewReader(iotest.OneByteReader(bytes.NewReader(data)), 1)
			fromWhole, fromSplit := read(whole), read(split)
			if (whole.Err() == nil) != (split.Err() == nil) || (whole.Err() == nil && fromWhole != fromSplit) {
				t.Fatalf("decoder %d: %s whole, and %s split", i, fromWhole, fromSplit)
			}
			endedWithFrame := framed && whole.Offset() == int64(size) && split.Offset() == int64(size)
			if whole.Err() == nil && !endedWithFrame {
				t.Fatalf("decoder %d ended at %d and %d; the frame (%t) at %d", i, whole.Offset(), split.Offset(), framed, size)
			}
		}
	})
}

func showing[T any](dec proto.Decoder[T]) func(*proto.Reader) string {
	return func(r *proto.Reader) string { return fmt.Sprint(proto.Read(r, dec)) }
}

func outcomes(r *proto.Reader) ([]int64, error) { return proto.Outcomes(r, proto.Int) }
