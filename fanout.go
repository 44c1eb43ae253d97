package redis

import (
	"context"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// A keyspace is how a Ring or a Cluster divides its keys.
type keyspace interface {
	// homes returns where keys belong now, or nil if the command is not to be split.
	homes(ctx context.Context, cmd Cmder) func(key string) (home, error)
	// reach returns the nodes that a command with a Fanout is for, in a stable
	// order, and a digest of how the keys are divided among them. With fresh, a
	// cluster is asked first.
	reach(ctx context.Context, facts *cmdinfo.Command, fresh bool) (nodes []*shard, digest uint64, err error)
}

// A home is what the keys of one command must share: a slot, or a shard.
type home struct {
	slot  int
	shard *shard
	era   int    // of the Ring's view that chose the shard
	owner *shard // that it stands in for. A piece that comes too late can then go there whole
}

// A piece is the part of a command that one node or slot gets. It keeps its
// reply undecoded, so that any type of command can decode the merged replies.
type piece struct {
	result[[]byte]
	to    *shard // nil if its key decides
	era   int    // see home
	alone bool   // it is of a single command, not of a pipeline

	scanOrigin *scanOrigin // see scanner
}

func newPiece(args []any, to *shard) *piece {
	p := &piece{to: to}
	p.args = args
	return p
}

func (p *piece) String() string { return p.format(nil) }

func (p *piece) readReply(r *proto.Reader) error {
	if kind, _ := r.Peek(); kind == proto.KindError || kind == proto.KindBulkError {
		_, err := proto.Any(r)
		return err
	}
	return p.read(r, proto.Raw)
}

// boundTo returns the node that cmd must go to, if it is a piece that has one.
func boundTo(cmd Cmder) *shard {
	if p, ok := cmd.(*piece); ok {
		return p.to
	}
	return nil
}

// A spread is a command with the pieces that are sent in its place.
type spread struct {
	cmd    Cmder
	pieces []*piece
	merge  func(pieces []*piece) (reply []byte, err error)
}

// fanout stands between the hooks and the attempt loop. It replaces a command
// that is for several nodes by pieces, which keep its place in a pipeline.
type fanout struct {
	exec    *executor
	keys    keyspace
	tickets *scanTickets
}

// steps returns the steps of a client that runs its transactions with tx.
func (f fanout) steps(tx ProcessPipelineHook) steps {
	return steps{process: f.process, txPipeline: tx, pipeline: func(ctx context.Context, cmds []Cmder) error {
		return f.run(ctx, job{kind: pipelineJob, cmds: cmds}, f.exec.run)
	}}
}

func (f fanout) process(ctx context.Context, cmd Cmder) error {
	if facts := cmd.base().lookup(); facts.Fanout == cmdinfo.NoFanout || facts.Is(cmdinfo.Stateful) {
		return f.exec.run(ctx, job{cmd: cmd})
	}
	return f.run(ctx, job{cmd: cmd}, f.exec.run)
}

// run has send run j, with pieces in place of the commands that need them.
func (f fanout) run(ctx context.Context, j job, send func(context.Context, job) error) error {
	if j.len() == 0 {
		return nil
	}
	if f.exec.hold.isOn() { // first, since a piece is bound to the master of the moment
		if err := f.exec.hold.wait(ctx, j); err != nil {
			j.reject(err)
			return err
		}
	}
	spreads, sent, err := f.expand(ctx, j)
	if err == nil && len(spreads) > 0 {
		err = j.checkArgs()
	}
	switch {
	case err != nil:
		failUnsent(j, err)
		return j.err()
	case len(spreads) == 0:
		return send(ctx, j)
	}
	_ = send(ctx, job{kind: max(j.kind, pipelineJob), cmds: sent}) // the errors are on the commands
	for _, s := range spreads {
		s.finish()
	}
	checkCoverage(spreads, sent)
	return j.err()
}

// expand returns the commands of j that are spread and, if there are any, all
// that is to be sent.
func (f fanout) expand(ctx context.Context, j job) (spreads []*spread, sent []Cmder, err error) {
	for i := range j.len() {
		cmd := j.at(i)
		var s *spread
		if frames := j.kind == txJob && (i == 0 || i == j.len()-1); !frames {
			if s, err = f.plan(ctx, cmd); err != nil {
				return nil, nil, err
			}
		}
		if s == nil {
			if len(spreads) > 0 {
				sent = append(sent, cmd)
			}
			continue
		}
		if len(spreads) == 0 {
			sent = slices.Clone(j.cmds[:i])
		}
		s.cmd, spreads = cmd, append(spreads, s)
		for _, p := range s.pieces {
			p.alone, sent = j.kind == singleJob, append(sent, p)
		}
	}
	return spreads, sent, nil
}

// plan returns how to spread a command, or nil if it goes to one node as it is.
func (f fanout) plan(ctx context.Context, cmd Cmder) (*spread, error) {
	c := cmd.base()
	switch facts := c.lookup(); {
	case facts.Is(cmdinfo.Stateful) && facts.Instead != "Conn":
		return nil, fmt.Errorf("redis: %s concerns one connection, and this client has many: use %s", facts.Name, facts.Instead)
	case facts.Is(cmdinfo.Stateful): // each part of the pipeline needs the state
		return f.broadcast(ctx, c, mergeFirst)
	case facts.Fanout == cmdinfo.ByKey:
		return f.split(ctx, cmd)
	case facts.Fanout == cmdinfo.Cursor:
		return f.scan(ctx, cmd)
	case isBroadcast(facts):
		return f.broadcast(ctx, c, mergers[facts.Merge])
	}
	return nil, nil
}

// isBroadcast leaves out the reports, like INFO, that describe a single node.
func isBroadcast(facts *cmdinfo.Command) bool {
	return (facts.Fanout == cmdinfo.AllMasters || facts.Fanout == cmdinfo.AllNodes) &&
		(facts.Merge != cmdinfo.Special || facts.Is(cmdinfo.ReplicaOK))
}

// needsEveryNode tells the commands that read or change what the nodes hold, and
// are wrong if they miss one, from those like PING that concern the nodes in use.
func needsEveryNode(facts *cmdinfo.Command) bool {
	return facts.Is(cmdinfo.ReplicaOK) || !facts.Is(cmdinfo.ReadOnly|cmdinfo.Stateful)
}

func (f fanout) broadcast(ctx context.Context, c *baseCmd, merge func([]*piece) ([]byte, error)) (*spread, error) {
	nodes, _, err := f.keys.reach(ctx, c.facts, needsEveryNode(c.facts))
	if err != nil {
		return nil, err
	}
	s := &spread{merge: merge}
	for _, to := range nodes {
		s.pieces = append(s.pieces, newPiece(slices.Clone(c.peekArgs()), to))
	}
	return s, nil
}

// split makes a piece for each home of the command's keys.
func (f fanout) split(ctx context.Context, cmd Cmder) (*spread, error) {
	c := cmd.base()
	step := c.facts.KeyStep()
	if len(c.args) <= 1+step || (len(c.args)-1)%step != 0 || c.keyPos > 1 {
		return nil, nil
	}
	keys := c.appendKeys(nil)
	if shareTag(keys) {
		return nil, nil
	}
	homeOf := f.keys.homes(ctx, cmd)
	if homeOf == nil {
		return nil, nil
	}
	s := &spread{merge: mergers[c.facts.Merge]}
	index, from := map[home]int{}, make([]int, len(keys))
	for i, key := range keys {
		h, err := homeOf(key)
		if err != nil {
			return nil, err
		}
		at, ok := index[h]
		if !ok {
			at, index[h] = len(s.pieces), len(s.pieces)
			s.pieces = append(s.pieces, newPiece([]any{c.args[0]}, h.shard))
			s.pieces[at].era = h.era
		}
		from[i], s.pieces[at].args = at, append(s.pieces[at].args, c.args[1+i*step:][:step]...)
	}
	if c.facts.Merge == cmdinfo.Concatenate {
		s.merge = func(pieces []*piece) ([]byte, error) { return interleave(pieces, from) }
	}
	return s, nil
}

// shareTag reports whether the keys stay together however the nodes change.
func shareTag(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return topology.HashTag(key) != topology.HashTag(keys[0]) })
}

// finish gives the command its result.
func (s *spread) finish() {
	c, first := s.cmd.base(), s.pieces[0]
	c.addr, c.fate = first.addr, first.fate
	c.marks |= markCached
	for _, p := range s.pieces {
		c.attempts, c.waited = max(c.attempts, p.attempts), max(c.waited, p.waited)
		c.marks &^= markCached &^ p.marks
		if p.addr != first.addr {
			c.addr = nil
		}
	}
	c.err = s.failure()
	if c.err != nil {
		s.cmd.dropValue()
		return
	}
	reply, err := s.merge(s.pieces)
	if err != nil {
		c.err = bareError(err)
		return
	}
	c.fate = answered
	_, c.err = proto.Decode(reply, func(r *proto.Reader) (struct{}, error) { return struct{}{}, s.cmd.readReply(r) })
}

// failure returns the error that the pieces add up to.
func (s *spread) failure() error {
	var err error
	succeeded := false
	for _, p := range s.pieces {
		err = graver(err, p.err)
		succeeded = succeeded || p.err == nil
	}
	c := s.cmd.base()
	switch {
	case succeeded && c.facts.Merge == cmdinfo.OneSucceeded:
		return nil
	case succeeded && !c.is(cmdinfo.ReadOnly):
		return partlyApplied(err)
	}
	return err
}
