//go:build !linux

package main

import "time"

// An alarm wakes a goroutine at a given time.
type alarm struct{}

func newAlarm() (alarm, error) { return alarm{}, nil }

func (alarm) sleepUntil(due time.Time) error {
	time.Sleep(time.Until(due))
	return nil
}

func (alarm) close() {}
