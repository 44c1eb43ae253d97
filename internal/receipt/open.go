package receipt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

var (
	errBarred  = fault.Unavailable(errors.New("redis: the write whose reply was lost has not run"))
	errEvicted = errors.New("redis: the server evicts keys, so the lack of a receipt does not show that the write has not run")
	errRefused = errors.New("redis: the server refused a command within a script")
	errNoReply = errors.New("redis: the command has run, but a receipt cannot hold its reply")
	errBadKept = fault.InDoubt(errors.New("redis: bad reply: a receipt holds something else than its write's reply"))
)

// mayBeEvicted is the answer to an inquiry that has barred the attempt, and cannot vouch that it had not run.
const mayBeEvicted = "!?"

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// A refusal is the server's reason not to start one of the commands, which are numbered from 1.
type refusal struct {
	number int64
	text   string
}

func readRefusal(r *proto.Reader) (found refusal, err error) {
	err = proto.Tuple(r, 2, proto.Into(&found.number, proto.Int), proto.Into(&found.text, proto.String))
	return found, err
}

func readNothing(r *proto.Reader) (struct{}, error) {
	_, err := proto.Any(r)
	return struct{}{}, err
}

// readReply returns the reply that the receipt holds. It fails unless the write has run, so that
// no replica is waited for then.
func (k *carrier) readReply(r *proto.Reader) ([]byte, error) {
	if kind, _ := r.Peek(); kind == proto.KindArray {
		list, err := proto.Slice(r, readRefusal)
		if err != nil || len(list) == 0 {
			return nil, errBadKept
		}
		k.refusals = list
		return nil, errRefused
	}
	kept, err := proto.String(r)
	if errors.Is(err, proto.Nil) {
		return nil, errBadKept
	}
	if err != nil {
		return nil, err
	}
	reply, isSameWrite := strings.CutPrefix(kept, k.receipt.Stamp)
	switch {
	case kept == mayBeEvicted:
		return nil, errEvicted
	case strings.HasPrefix(kept, barMark):
		return nil, errBarred
	case !isSameWrite:
		return nil, fault.ErrKeyReused
	case reply == claimMark:
		return []byte(noReply), nil
	case reply != "" && reply[0] >= '0' && reply[0] <= '9':
		return append(append(append(k.buffer[:0], byte(proto.KindInt)), reply...), "\r\n"...), nil
	}
	return []byte(reply), nil
}

// Open gives the original commands their results.
func (e *Envelope) Open() {
	for _, k := range e.carriers {
		all := e.tx
		if all == nil {
			all = k.own[:]
		}
		k.SetAsking(false)
		for _, c := range all {
			c.Adopt(&k.State)
		}
		e.open(k, all)
	}
}

func (e *Envelope) open(k *carrier, all []command.Item) {
	r := k.receipt
	switch {
	case k.Fate() == command.Lost:
		r.Strayed = true
	case k.Fate() != command.Answered:
	case fault.HasValue(k.Err):
		e.answer(k, all)
	case errors.Is(k.Err, fault.ErrKeyReused):
		conclude(r, all)
	case errors.Is(k.Err, errBarred):
		r.Finding = command.Barred
	case errors.Is(k.Err, errEvicted):
		for _, c := range all {
			c.ForbidRetry()
		}
	case k.refusals != nil:
		e.refuse(k, all)
	case fault.IsReply(k.Err) && !fault.ScriptCrashed(k.Err):
		e.turnAway(k, all)
	default: // the script has failed, perhaps after the write
		r.Strayed = true
		for _, c := range all {
			c.Doubt()
		}
	}
}

// conclude records that the server has had its last word on a write.
func conclude(r *command.Receipt, all []command.Item) {
	r.Finding = command.Ran
	for _, c := range all {
		c.ForbidRetry()
		if !r.WasInDoubt {
			c.RuleOut()
		}
	}
}

// answer gives the commands the replies that their receipt holds.
func (e *Envelope) answer(k *carrier, all []command.Item) {
	r := k.receipt
	conclude(r, all)
	if r.Key == nil && !r.Strayed {
		e.target.Spent.add(r.Slot, k.name)
	}
	replies, err := e.repliesIn(k, make([][]byte, 0, 1))
	for _, c := range all {
		c.Err = err
	}
	if err != nil {
		return
	}
	if e.tx != nil {
		e.tx[0].AnswerWith([]byte("+OK\r\n"))
	}
	for i, c := range k.terms.Carries {
		answerOne(c, replies[i])
		if k.Err != nil && c.AwaitsReplicas() {
			c.FallShort(k.Err)
		}
	}
}

// repliesIn returns a reply for each command that k carries.
func (e *Envelope) repliesIn(k *carrier, buffer [][]byte) ([][]byte, error) {
	switch {
	case e.tx == nil:
		return append(buffer, k.Val), nil
	case string(k.Val) == noReply:
		return nil, fault.InDoubt(errNoReply)
	}
	replies, err := elementsOf(k.Val)
	if err != nil || len(replies) != len(k.terms.Carries) {
		return nil, errBadKept
	}
	return replies, nil
}

// elementsOf returns the replies within an array, undecoded.
func elementsOf(reply []byte) ([][]byte, error) {
	return proto.Decode(reply, func(r *proto.Reader) (elements [][]byte, err error) {
		count, err := proto.Len(r)
		for err == nil && len(elements) < count {
			var element []byte
			element, err = proto.Raw(r)
			elements = append(elements, element)
		}
		return elements, err
	})
}

func answerOne(c command.Item, reply []byte) {
	if string(reply) == noReply {
		c.Err = errNoReply
		if c.IsWrite() {
			c.Err = fault.InDoubt(errNoReply) // any other error would say that nothing was written
		}
		return
	}
	if c.Is(cmdinfo.PacksBits) {
		_, placings := splitWideFields(textsOf(c.State))
		joined, err := joinWideFields(reply, placings)
		if err != nil {
			c.Err = fault.InDoubt(err)
			return
		}
		reply = joined
	}
	c.AnswerWith(reply)
	switch {
	case c.Err != nil && !isRESP(reply):
		c.Err = errBadKept
	case fault.IsFromOldScript(c.Err) && !c.Is(cmdinfo.Script):
		c.Err = proto.RedisError(fault.OutsideScript(fault.Text(c.Err), serversName(c.State), textsOf(c.State)))
	}
}

// isRESP reports whether reply is a whole value, which may be an error or a null.
func isRESP(reply []byte) bool {
	_, err := proto.Decode(reply, proto.Element)
	return err == nil
}

// refuse is for commands that the script has found it may not run.
func (e *Envelope) refuse(k *carrier, all []command.Item) {
	e.failAll(all, fault.ExecAbort)
	for _, found := range k.refusals {
		if found.number < 1 || found.number > int64(len(k.terms.Carries)) {
			continue
		}
		c := k.terms.Carries[found.number-1]
		text := found.text
		if !c.Is(cmdinfo.Script) {
			text = fault.OutsideScript(text, serversName(c.State), textsOf(c.State))
		}
		c.AnswerWith([]byte("-" + oneLine.Replace(text) + "\r\n"))
	}
}

// turnAway is for an error in place of the script's reply, which says that nothing was done.
func (e *Envelope) turnAway(k *carrier, all []command.Item) {
	r := k.receipt
	err := k.Err
	if fault.IsNoScript(err) && k.loader != nil && fault.IsBadSource(k.loader.Err) {
		err = k.loader.Err
	}
	isAboutExec := errors.Is(err, fault.TxFailed) || fault.IsExecAbort(err)
	if !isAboutExec {
		err = proto.RedisError(fault.OutsideScript(fault.Text(err), "set", []string{"set"}))
	}
	if k.adapt(err) {
		for _, c := range all {
			c.Fail(fmt.Errorf("%w: %s", command.ErrSendAgain, err.Error()))
		}
		return
	}
	e.failAll(all, err)
	if e.tx != nil && !isAboutExec && !r.Inquires {
		e.tx[len(e.tx)-1].Err = fault.ExecAbort
	}
}

// adapt changes the form that the write is sent in, if another may get past err.
func (k *carrier) adapt(err error) (changed bool) {
	r := k.receipt
	_, isAsk := fault.Ask(err)
	isDenied := fault.IsPermission(err)
	switch {
	case fault.IsNoScript(err):
		changed = !r.SendsSource
		r.SendsSource = true
	case isDenied && k.hasSpent:
		changed = true
		r.DeletesNone = true
	case fault.IsBadSource(err) && k.isEmbedding && k.loader == nil && !strings.HasPrefix(k.Arg(1), "#!"):
		changed = true
		r.HasBadSource = true
	case isDenied, isAsk, fault.IsTryAgain(err), fault.IsOOM(err):
		changed = r.Waive()
	}
	return changed
}

// failAll gives err to the commands, except to a transaction's MULTI.
func (e *Envelope) failAll(all []command.Item, err error) {
	for _, c := range all {
		c.Err = err
	}
	if e.tx != nil {
		e.tx[0].Err = nil
	}
}
