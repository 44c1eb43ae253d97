package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	beginMark = "<!-- drill -->\n"
	endMark   = "<!-- /drill -->"
)

// A report is the outcome of a whole drill.
type report struct {
	server string
	repeat int
	rows   []row
}

// A row is all runs of one scenario with one library.
type row struct {
	scenario scenario
	library  string
	outcome
}

func (r *report) markdown() string {
	lines := []string{
		"| Operation | Options | Client | Calls | Failed calls | Lost writes | Doubled writes | Longest stall |",
		"|---|---|---|--:|--:|--:|--:|--:|",
	}
	previous := ""
	for _, row := range r.rows {
		heading := "| | |"
		if row.scenario.name != previous {
			heading = fmt.Sprintf("| %s | %s |", row.scenario.title, row.scenario.options)
		}
		previous = row.scenario.name
		lines = append(lines, fmt.Sprintf("%s %s | %d | %d | %d | %d | %.2f s |",
			heading, row.library, row.calls, row.failed, row.lost, row.doubled, row.stall.Seconds()))
	}
	runs := "One run of each"
	if r.repeat > 1 {
		runs = fmt.Sprintf("Totals of %d runs of each", r.repeat)
	}
	lines = append(lines, "", fmt.Sprintf("%s, with %d callers, on %s, against go-redis %s.", runs, callers, r.server, goredisVersion()))
	return strings.Join(lines, "\n") + "\n"
}

// verdict fails unless each of our rows is clean.
func (r *report) verdict() error {
	var faults []error
	for _, row := range r.rows {
		isClean := row.failed == 0 && row.lost == 0 && row.doubled == 0
		if row.library == ours && !isClean {
			faults = append(faults, fmt.Errorf("%s with %s: %d failed, %d lost, %d doubled",
				row.scenario.name, ours, row.failed, row.lost, row.doubled))
		}
	}
	return errors.Join(faults...)
}

func (r *report) publish(page string) error {
	before, after, err := splitPage(page)
	if err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+beginMark+r.markdown()+endMark+after), 0o644)
}

// splitPage returns the text of a file before and after the marks.
func splitPage(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %q and %q", page, strings.TrimSpace(beginMark), endMark)
	}
	return before, after, nil
}
