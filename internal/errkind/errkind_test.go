package errkind_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/errkind"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

func TestErrKind(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "errkind")
}

var errRefused = &net.OpError{Op: "dial", Err: errors.New("refused")}

var _ = DescribeTable("The kind of", func(err error, want string) { Expect(errkind.Of(err)).To(Equal(want)) },
	Entry("no error", nil, ""),
	Entry("a stranger's", errors.New("odd"), ""),
	Entry("one of ours that no rule knows", errors.New("redis: something new"), "client"),
	Entry("that, within a stranger's", fmt.Errorf("odd: %w", errors.New("redis: something new")), "client"),
	Entry("a new option's", errors.New("redis: Pace.Least is -1, and must not be negative"), "bad_options"),
	Entry("a passing state", fault.Unavailable(errors.New("redis: not now")), "unavailable"),
	Entry("one that has a cause", fault.Unavailable(fmt.Errorf("redis: not now: %w", errRefused)), "unavailable"),
	Entry("one that has a kind of its own", fault.Unavailable(errors.New("redis: the connection was lost")), "state_lost"),
	Entry("a call that FailFast keeps back", fault.NotAnswering("a:1", errRefused), "unavailable"),
	Entry("a refused dial", errRefused, "network"),
	Entry("a full pool", pool.ErrExhausted, "pool_exhausted"),
	Entry("a held call", fault.Held("a failover", time.Second), "timeout"),
	Entry("a cancelled write", fault.InDoubt(context.Canceled), "outcome_unknown"),
	Entry("a marshaler's EOF", codec.ArgumentError{Err: io.EOF}, "bad_argument"),
	Entry("a TLS alert", &net.OpError{Op: "remote error", Err: errors.New("tls: certificate required")}, "tls"),
	Entry("a reply in our place", fault.CrossSlot, "CROSSSLOT"),
	Entry("a reply that looks like ours", proto.RedisError("redis: odd"), "reply"),
)
