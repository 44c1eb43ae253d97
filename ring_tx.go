package redis

import (
	"cmp"
	"context"
	"slices"
)

// transact runs a transaction: one on each shard that it has keys on.
func (r *Ring) transact(ctx context.Context, cmds []Cmder) error {
	return r.fanout.run(ctx, job{kind: txJob, cmds: cmds}, func(ctx context.Context, j job) error {
		if len(j.cmds) <= 2 || staysTogether(j) {
			return r.exec.run(ctx, j)
		}
		multi, queued, exec := j.cmds[0].base(), j.cmds[1:len(j.cmds)-1], j.cmds[len(j.cmds)-1].base()
		var parts []part
		admitted, err := r.router.admit(ctx, j) // all parts, so that none runs if one cannot
		v := admitted.view
		if err == nil {
			err = admitted.refusal(j)
		}
		if err == nil {
			parts, err = v.divide(ctx, queued)
		}
		if err = cmp.Or(err, j.checkArgs()); err != nil {
			failUnsent(j, err)
			return j.err()
		}
		multi.err, exec.err = nil, nil
		written := false
		for _, p := range parts {
			begin, end := newPiece([]any{"multi"}, p.server.(*shard)), NewSliceCmd(ctx, "exec")
			begin.era = v.era
			cmds := slices.Concat([]Cmder{begin}, p.cmds, []Cmder{end})
			_ = r.exec.run(ctx, job{kind: txJob, cmds: cmds}) // the errors are on the commands
			exec.err = graver(exec.err, end.err)
			written = written || end.err == nil && slices.ContainsFunc(p.cmds, isWrite)
		}
		if written {
			exec.err = partlyApplied(exec.err)
		}
		return j.err()
	})
}

// staysTogether reports whether all of j has one place, however the shards change.
func staysTogether(j job) bool {
	var keys []string
	for _, cmd := range j.cmds {
		cmd.base().lookup()
		if boundTo(cmd) != nil {
			return false
		}
		if key, ok := cmd.base().routingKey(); ok {
			keys = append(cmd.base().appendKeys(keys), key)
		}
	}
	return shareTag(keys)
}

// divide sorts commands by shard, and keeps their order on each.
func (v *ringView) divide(ctx context.Context, cmds []Cmder) (parts []part, err error) {
	for _, cmd := range cmds {
		s, err := v.pick(ctx, job{cmd: cmd})
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(parts, func(p part) bool { return p.server == s })
		if at < 0 {
			at, parts = len(parts), append(parts, part{server: s})
		}
		parts[at].cmds = append(parts[at].cmds, cmd)
	}
	return parts, nil
}
