package codec

import (
	"reflect"
	"time"
)

// IsPlain reports whether v can be sent as it is: spelling it cannot fail, and runs none
// of the user's code.
func IsPlain(v any) bool {
	switch v.(type) {
	case string, []byte, int, int64, uint64, float64, bool, time.Duration, time.Time, nil:
		return true
	}
	form := formOf(reflect.TypeOf(v))
	return form != formNone && form != formMarshaler
}
