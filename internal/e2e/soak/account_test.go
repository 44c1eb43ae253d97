package soak_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var errNotLinearizable = errors.New("the history is not linearizable")

// An account is a counter and a list in one slot, and the history of their acknowledged
// operations. The two are checked as one, so a script or a transaction must be atomic across both.
type account struct {
	counter, list string
	opened        time.Time
	history       Journal[porcupine.Operation]
}

func newAccount(tag string, round int) *account {
	prefix := fmt.Sprintf("{%s}:%d:", tag, round)
	return &account{counter: prefix + "counter", list: prefix + "list", opened: time.Now()}
}

// record notes an operation that has just returned.
func (a *account) record(called time.Time, steps ...step) {
	a.history.Add(porcupine.Operation{
		Input:  steps,
		Call:   int64(called.Sub(a.opened)),
		Return: int64(time.Since(a.opened)),
	})
}

// close ends the history with a read of all that the account holds, and deletes its keys.
func (a *account) close(rdb redis.Cmdable) {
	ctx := context.Background()
	Eventually(func(g Gomega) {
		called := time.Now()
		counter, err := rdb.Get(ctx, a.counter).Result()
		g.Expect(err).To(Or(Succeed(), Equal(redis.Nil)))
		list, err := rdb.LRange(ctx, a.list, 0, -1).Result()
		g.Expect(err).NotTo(HaveOccurred())
		a.record(called, step{verb: get, reply: counter}, step{verb: lRange, reply: strings.Join(list, " ")})
	}, patience).Should(Succeed())
	Eventually(func() error { return rdb.Del(ctx, a.counter, a.list).Err() }, patience).Should(Succeed())
}

// check fails unless some order of the operations, each between its call and its return, explains
// every reply. So it finds a write that was lost, doubled, or applied although it failed.
func (a *account) check() error {
	history := a.history.All()
	switch porcupine.CheckOperationsTimeout(accountModel, history, patience) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("%s: %w\n%s", a.counter, errNotLinearizable, deadEnd(history))
	default:
		return fmt.Errorf("%s: no verdict on %d operations within %v", a.counter, len(history), patience)
	}
}

// deadEnd describes where the longest valid order of a history ends.
func deadEnd(history []porcupine.Operation) string {
	const shown = 12
	_, info := porcupine.CheckOperationsVerbose(accountModel, history, patience)
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	state := accountModel.Init()
	rest := slices.Clone(history)
	for _, i := range longest {
		_, state = accountModel.Step(state, history[i].Input, nil)
		rest[i].Input = nil
	}
	rest = slices.DeleteFunc(rest, func(op porcupine.Operation) bool { return op.Input == nil })
	slices.SortFunc(rest, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })

	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d operations lead to %+v, and none of these can follow:", len(longest), len(history), state)
	for _, op := range rest[:min(len(rest), shown)] {
		fmt.Fprintf(&text, "\n%v to %v: %v", time.Duration(op.Call), time.Duration(op.Return), op.Input)
	}
	return text.String()
}
