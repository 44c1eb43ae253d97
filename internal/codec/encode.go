package codec

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// maxFloatLen bounds a float64 written without an exponent.
const maxFloatLen = 330

// Invalid stands in an argument list for a value that cannot be sent, so that
// the failure surfaces when the command is.
type Invalid struct{ Err error }

// String returns the text of Err.
func (i Invalid) String() string { return i.cause().Error() }

func (i Invalid) cause() error {
	if i.Err == nil {
		return errors.New("redis: invalid argument")
	}
	return i.Err
}

// AppendArg appends v as one RESP bulk string. On failure it returns dst as it was.
func AppendArg(dst []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case string:
		return appendBulk(dst, v), nil
	case []byte:
		return appendBulk(dst, v), nil
	case int:
		return appendInt(dst, int64(v)), nil
	case int64:
		return appendInt(dst, v), nil
	case int32:
		return appendInt(dst, int64(v)), nil
	case int16:
		return appendInt(dst, int64(v)), nil
	case int8:
		return appendInt(dst, int64(v)), nil
	case time.Duration:
		return appendInt(dst, int64(v)), nil
	case uint:
		return appendUint(dst, uint64(v)), nil
	case uint64:
		return appendUint(dst, v), nil
	case uint32:
		return appendUint(dst, uint64(v)), nil
	case uint16:
		return appendUint(dst, uint64(v)), nil
	case uint8:
		return appendUint(dst, uint64(v)), nil
	case float64:
		return appendFloat(dst, v), nil
	case float32:
		return appendFloat(dst, float64(v)), nil
	case bool:
		return appendBulk(dst, boolText(v)), nil
	case time.Time:
		var buf [48]byte
		return appendBulk(dst, v.AppendFormat(buf[:0], time.RFC3339Nano)), nil
	case *time.Time: // a BinaryMarshaler that is written as text
	case encoding.BinaryMarshaler:
		b, err := marshal(v)
		if err != nil {
			return dst, marshalError(v, err)
		}
		return appendBulk(dst, b), nil
	}
	s, err := Text(v)
	if err != nil {
		return dst, err
	}
	return appendBulk(dst, s), nil
}

// Text returns the bytes that AppendArg sends for v, without the framing.
func Text(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case []byte:
		return string(v), nil
	case Invalid:
		return "", v.cause()
	}
	s, err := format(reflect.ValueOf(v))
	if err != nil {
		return "", marshalError(v, err)
	}
	return s, nil
}

func appendBulk[T string | []byte](dst []byte, s T) []byte {
	dst = append(dst, '$')
	dst = strconv.AppendInt(dst, int64(len(s)), 10)
	dst = append(dst, '\r', '\n')
	dst = append(dst, s...)
	return append(dst, '\r', '\n')
}

func appendInt(dst []byte, n int64) []byte {
	var buf [20]byte
	return appendBulk(dst, strconv.AppendInt(buf[:0], n, 10))
}

func appendUint(dst []byte, n uint64) []byte {
	var buf [20]byte
	return appendBulk(dst, strconv.AppendUint(buf[:0], n, 10))
}

func appendFloat(dst []byte, f float64) []byte {
	var buf [maxFloatLen]byte
	return appendBulk(dst, strconv.AppendFloat(buf[:0], f, 'f', -1, 64))
}

func boolText(b bool) string {
	if b {
		return "1"
	}
	return "0"
}

// format follows pointers and interfaces to a value, and returns its text. A nil
// pointer to anything but a marshaler stands for the zero value.
func format(v reflect.Value) (string, error) {
	for range maxIndirections {
		switch {
		case !v.IsValid():
			return "", nil
		case v.Kind() == reflect.Interface:
			v = v.Elem()
		case v.Kind() != reflect.Pointer:
			return formatValue(v)
		case formOf(v.Type().Elem()) == formMarshaler:
			// A named pointer type has no methods, so v becomes a plain pointer.
			plain := v.Convert(reflect.PointerTo(v.Type().Elem()))
			b, err := marshal(plain.Interface())
			return string(b), err
		case v.IsNil():
			v = reflect.Zero(v.Type().Elem())
		default:
			v = v.Elem()
		}
	}
	return "", errPointerCycle
}

func formatValue(v reflect.Value) (string, error) {
	switch formOf(v.Type()) {
	case formString:
		return v.String(), nil
	case formInt:
		return strconv.FormatInt(v.Int(), 10), nil
	case formUint:
		return strconv.FormatUint(v.Uint(), 10), nil
	case formFloat:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64), nil
	case formBool:
		return boolText(v.Bool()), nil
	case formBytes, formIP:
		return string(v.Bytes()), nil
	case formByteArray:
		return string(addressable(v).Bytes()), nil
	case formTime:
		return v.Convert(timeType).Interface().(time.Time).Format(time.RFC3339Nano), nil
	case formMarshaler:
		b, err := marshal(addressable(v).Addr().Interface())
		return string(b), err
	}
	return "", errNoMarshaler
}

// marshal calls the method of p, a marshaler. MarshalBinary is called on a nil
// pointer too, as in go-redis, because some types give that a meaning.
func marshal(p any) (_ []byte, err error) {
	switch m := p.(type) {
	case encoding.BinaryMarshaler:
		defer recoverNilReceiver(p, binaryMarshalerType, &err)
		return m.MarshalBinary()
	case encoding.TextMarshaler:
		if isNil(reflect.ValueOf(p)) {
			return nil, errNilPointer
		}
		defer recoverNilReceiver(p, textMarshalerType, &err)
		return m.MarshalText()
	}
	return nil, errNoMarshaler
}

func marshalError(v any, err error) error {
	return ArgumentError{fmt.Errorf("redis: can't marshal %T: %w", v, err)}
}

// addressable returns v or a copy of it, on which pointer methods can be called.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}
