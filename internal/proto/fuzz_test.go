package proto_test

import (
	"bytes"
	"testing"
	"testing/iotest"

	"github.com/redwing-go/redis/internal/proto"
)

// FuzzReader checks that no input panics, and that wherever a reply is framed, it
// ends there for every decoder and however it is split.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"+OK", "-ERR", ":1", "$3 abc", "$-1", "*2 :1 *1 _", "%1 +k ,1.5", "~1 #t", "(12", "!1 E", "=5 txt:a",
		"|1 +a +b >1 +p :1", "$? ;1 a ;0", "*? %? +a +b . .", "*2147483647", "$2147483648", "*2 *2 +a ,1 *2 +b ,2",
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
		for i, read := range []func(*proto.Reader){
			discarding(proto.Any), discarding(proto.String), discarding(proto.Raw), discarding(skip),
			discarding(proto.MapOf(proto.SliceOf(proto.Int))), discarding(proto.PairsOf(asPair)),
			discarding(asTuple), discarding(asRecord), discarding(intoThreeBytes),
		} {
			whole := proto.NewReader(bytes.NewReader(data), 4096)
			split := proto.NewReader(iotest.OneByteReader(bytes.NewReader(data)), 1)
			read(whole)
			read(split)
			if (whole.Err() == nil) != (split.Err() == nil) {
				t.Fatalf("decoder %d: %v whole, and %v split", i, whole.Err(), split.Err())
			}
			endedWithFrame := framed && whole.Offset() == int64(size) && split.Offset() == int64(size)
			if whole.Err() == nil && !endedWithFrame {
				t.Fatalf("decoder %d ended at %d and %d; the frame (%t) at %d", i, whole.Offset(), split.Offset(), framed, size)
			}
		}
	})
}

func discarding[T any](dec proto.Decoder[T]) func(*proto.Reader) {
	return func(r *proto.Reader) { proto.Read(r, dec) }
}
