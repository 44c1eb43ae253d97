package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm wakes a goroutine through the network poller, as a request on a socket would.
// time.Sleep can be a millisecond late on Linux, which is more than a request takes.
type alarm struct {
	fd   int
	file *os.File
}

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}, err
	}
	return alarm{fd, os.NewFile(uintptr(fd), "alarm")}, nil
}

func (a alarm) sleepUntil(due time.Time) error {
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err
}

func (a alarm) close() { a.file.Close() }
