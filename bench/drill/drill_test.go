package main

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/redistest"
)

func TestDrill(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	RunSpecs(t, "Drill")
}

const hitch = 50 * time.Millisecond

var errInjected = errors.New("injected")

// A faulty client goes wrong a known number of times, in each way that the drill has to see.
type faulty struct {
	client
	pushes, gets, pops atomic.Int64
}

func (f *faulty) push(ctx context.Context, w write) error {
	if w.list == busyQueue || w.list == quietQueue { // a fault here could cancel out one of pop's
		return f.client.push(ctx, w)
	}
	switch f.pushes.Add(1) {
	case 1: // lost
		return nil
	case 2, 3: // doubled
		return errors.Join(f.client.push(ctx, w), f.client.push(ctx, w))
	case 4: // failed and absent, which is no loss
		time.Sleep(hitch)
		return errInjected
	case 5: // failed and applied, which is no doubling
		return errors.Join(f.client.push(ctx, w), errInjected)
	}
	return f.client.push(ctx, w)
}

func (f *faulty) get(ctx context.Context, key string) (string, error) {
	if f.gets.Add(1) == 1 {
		return "another's value", nil
	}
	return f.client.get(ctx, key)
}

func (f *faulty) pop(ctx context.Context, queue string, timeout time.Duration) (string, error) {
	id, err := f.client.pop(ctx, queue, timeout)
	if id == "" {
		return id, err
	}
	switch f.pops.Add(1) {
	case 1: // lost on its way to the worker
		return "", nil
	case 2: // delivered twice
		return id, f.client.push(ctx, write{queue, id})
	}
	return id, err
}

var _ = Describe("the checker", func() {
	It("finds nothing wrong with either library on a server that is left alone", func() {
		for _, lib := range libraries {
			st := onServer(redistest.Start(GinkgoT()))
			st.operate = func(*service) error { return nil }
			Expect(st.run(lib)).To(And(
				WithTransform(faultsOf, Equal([3]int{})),
				WithTransform(func(o outcome) int { return o.calls }, BeNumerically(">", 0)),
			))
		}
	})

	It("counts each failed call, lost write and doubled write, and sees a stall", func() {
		f := new(faulty)
		st := onServer(redistest.Start(GinkgoT()))
		st.operate = func(*service) error {
			Eventually(func() int64 { return min(f.pushes.Load(), f.gets.Load(), f.pops.Load()) }).Should(BeNumerically(">", 10))
			return nil
		}
		result, err := st.run(library{open: func(to endpoint) client {
			f.client = openRedwing(to)
			return f
		}})
		Expect(err).NotTo(HaveOccurred())
		Expect(faultsOf(result)).To(Equal([3]int{3, 2, 3}))
		Expect(result.stall).To(BeNumerically(">=", hitch))
	})
})

func faultsOf(o outcome) [3]int { return [3]int{o.failed, o.lost, o.doubled} }

var _ = Describe("the NAT", func() {
	It("drops what an idle connection sends, and does not close it", func() {
		gateway, err := startNAT(redistest.Start(GinkgoT()).Addr(), time.Nanosecond)
		Expect(err).NotTo(HaveOccurred())
		defer gateway.close()
		conn, err := net.Dial("tcp", gateway.addr())
		Expect(err).NotTo(HaveOccurred())
		defer conn.Close()
		Expect(conn.Write(plainresp.Encode("PING"))).Error().NotTo(HaveOccurred())
		Expect(conn.SetReadDeadline(time.Now().Add(4 * hitch))).To(Succeed())
		heard, err := io.ReadAll(conn)
		Expect(heard).To(BeEmpty())
		Expect(err).To(MatchError(os.ErrDeadlineExceeded))
	})
})

var _ = Describe("the report", func() {
	reportOf := func(library string, o outcome) *report {
		return &report{repeat: 1, rows: []row{{scenarios[0], library, o}}}
	}

	It("fails on any fault of ours, and on none of the peer's", func() {
		for _, o := range []outcome{{failed: 1}, {lost: 1}, {doubled: 1}} {
			Expect(reportOf(ours, o).verdict()).To(HaveOccurred())
			Expect(reportOf("go-redis", o).verdict()).To(Succeed())
		}
		Expect(reportOf(ours, outcome{stall: time.Second}).verdict()).To(Succeed())
	})

	It("replaces what is between the marks, and needs them", func() {
		r := reportOf(ours, outcome{calls: 4, failed: 3, lost: 2, doubled: 1, stall: time.Second})
		page := filepath.Join(GinkgoT().TempDir(), "page.md")
		Expect(os.WriteFile(page, []byte("before\n<!-- drill -->\nstale\n<!-- /drill -->\nafter\n"), 0o600)).To(Succeed())
		Expect(r.publish(page)).To(Succeed())
		Expect(os.ReadFile(page)).To(And(
			BeEquivalentTo("before\n<!-- drill -->\n"+r.markdown()+"<!-- /drill -->\nafter\n"),
			ContainSubstring("| Redwing | 4 | 3 | 2 | 1 | 1.00 s |"),
		))

		Expect(os.WriteFile(page, []byte("no marks\n"), 0o600)).To(Succeed())
		Expect(r.publish(page)).To(MatchError(ContainSubstring("lacks the lines")))
	})
})
