package codec

import "errors"

const (
	// maxIndirections ends the walk along a pointer that leads back to itself.
	maxIndirections = 32
	// maxDepth ends the walk through a reply that contains itself.
	maxDepth = 1000
	// maxExcerpt is how much of a stored value or name an error quotes.
	maxExcerpt = 40
)

var (
	errNoMarshaler   = errors.New("unsupported type (implement encoding.BinaryMarshaler)")
	errNoUnmarshaler = errors.New("unsupported type (implement encoding.BinaryUnmarshaler)")
	errNilPointer    = errors.New("nil pointer")
	errPointerCycle  = errors.New("the pointer is cyclic or nested too deeply")
	errTooDeep       = errors.New("the reply is cyclic or nested too deeply")
	errNoFields      = errors.New(`no exported field has a redis:"name" tag`)
)

// ArgumentError marks Err as a fault in a command's arguments.
type ArgumentError struct{ Err error }

// Error returns the text of Err.
func (e ArgumentError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e ArgumentError) Unwrap() error { return e.Err }

func excerpt(s string) string {
	if len(s) <= maxExcerpt {
		return s
	}
	return s[:maxExcerpt] + "..."
}
