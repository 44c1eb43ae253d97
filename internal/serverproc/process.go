// Package serverproc runs throwaway server processes on reserved loopback ports. It knows
// processes and ports. It knows no protocol, so its caller says when a server is ready.
package serverproc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// patience bounds every wait. It is generous because it only matters when something is broken.
const patience = 30 * time.Second

// Process is a child process whose output goes to a log file.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs a program in dir. On Linux it dies with this process, however that ends.
func Start(dir, binary string, args ...string) (*Process, error) {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "output.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &Process{cmd: exec.Command(binary, args...), log: log.Name(), done: make(chan struct{})}
	p.cmd.Dir = dir
	p.cmd.Stdout = log
	p.cmd.Stderr = log
	p.cmd.SysProcAttr = attributes()

	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// run keeps its thread for the child's whole life, because the parent-death signal
// fires when the thread that forked ends.
func (p *Process) run(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.done)

	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // The log says more than the status does.
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill ends the process without warning and waits until it is gone.
func (p *Process) Kill() {
	if !p.Exited() {
		kill(p.cmd.Process)
	}
	<-p.done
}

// Await polls ready until it succeeds. If the process exits or takes too long, Await kills it
// and returns an error that quotes its log, and that matches [ErrPortTaken] if that was the cause.
func (p *Process) Await(ready func() error) error {
	err := Poll(func() error {
		if p.Exited() {
			return nil
		}
		return ready()
	})
	if p.Exited() {
		err = errors.New(p.cmd.ProcessState.String())
	}
	if err == nil {
		return nil
	}
	p.Kill()
	output, _ := os.ReadFile(p.log)
	// A server tells why it could not start only in its log.
	if strings.Contains(strings.ToLower(string(output)), "already in use") {
		err = ErrPortTaken
	}
	const tail = 1000
	return fmt.Errorf("%s did not start: %w\n%s", filepath.Base(p.cmd.Path), err, output[max(0, len(output)-tail):])
}

// Poll calls check until it succeeds, and returns its last error if that takes too long.
func Poll(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("not ready after %v: %w", patience, err)
		}
		time.Sleep(pause)
	}
}
