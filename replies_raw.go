package redis

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/redwing-go/redis/internal/proto"
)

// DoRaw runs any command, and returns its reply as it came over the wire. A null
// and an error reply are replies like any other.
func (c cmdable) DoRaw(ctx context.Context, args ...any) *RawCmd {
	return run(ctx, c, NewRawCmd(ctx, args...))
}

// DoRawWriteTo is DoRaw that writes the reply to w, in constant memory. It is
// not retried once w has been written to.
func (c cmdable) DoRawWriteTo(ctx context.Context, w io.Writer, args ...any) *RawWriteToCmd {
	return run(ctx, c, NewRawWriteToCmd(ctx, w, args...))
}

// RawCmd is a command whose reply stays in the protocol's encoding.
type RawCmd struct{ result[[]byte] }

func (c *RawCmd) readReply(r *proto.Reader) error {
	var buf bytes.Buffer
	_, err := c.copyReply(r, &buf)
	if c.val = buf.Bytes(); err != nil {
		c.val = nil
	}
	return err
}

// copyReply writes the next reply to w. In a cluster, one that only sends the
// command elsewhere or puts it off is an error instead, so that it is obeyed.
func (c *baseCmd) copyReply(r *proto.Reader, w io.Writer) (int64, error) {
	if kind, _ := r.Peek(); kind != proto.KindError || c.marks&markInCluster == 0 {
		return r.CopyTo(w)
	}
	reply, err := proto.Raw(r)
	if err != nil {
		return 0, err
	}
	if _, err := proto.Decode(reply, proto.Any); isRedirect(err) || c.isRefusedBy(err) {
		return 0, err
	}
	return bytes.NewReader(reply).WriteTo(w)
}

// Bytes is Result.
func (c *RawCmd) Bytes() ([]byte, error) { return c.val, c.err }

// RawWriteToCmd is a command whose reply goes to a writer, in the protocol's
// encoding. Its value is the number of bytes written.
type RawWriteToCmd struct {
	result[int64]
	w io.Writer
}

// NewRawWriteToCmd returns a command to give to Process.
func NewRawWriteToCmd(_ context.Context, w io.Writer, args ...any) *RawWriteToCmd {
	cmd := &RawWriteToCmd{w: w}
	cmd.args = args
	if w == nil {
		cmd.args = append(slices.Clip(args), invalid("the writer of a raw reply is nil"))
	}
	return cmd
}

// Val returns the number of bytes written, also if there is an error.
func (c *RawWriteToCmd) Val() int64 { return c.val }

func (*RawWriteToCmd) streams() {}

func (c *RawWriteToCmd) readReply(r *proto.Reader) (err error) {
	if c.val, err = c.copyReply(r, c.w); c.val > 0 {
		c.marks |= markFinal // the writer cannot take its bytes back
	}
	return err
}

// ZeroCopyStringCmd is a command whose reply is read into the caller's buffer.
// Its value is the length of the reply.
type ZeroCopyStringCmd struct {
	result[int]
	buf []byte
}

// NewZeroCopyStringCmd returns a command to give to Process.
func NewZeroCopyStringCmd(_ context.Context, buf []byte, args ...any) *ZeroCopyStringCmd {
	cmd := &ZeroCopyStringCmd{buf: buf}
	cmd.args = args
	return cmd
}

func (c *ZeroCopyStringCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (int, error) { return proto.StringInto(r, c.buf) })
}

// Bytes returns the part of the buffer that holds the reply.
func (c *ZeroCopyStringCmd) Bytes() []byte { return c.buf[:min(max(c.val, 0), len(c.buf))] }
