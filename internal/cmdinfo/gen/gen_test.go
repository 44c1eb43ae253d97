package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestGen(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "cmdinfo/gen")
}

var _ = Describe("The generator", func() {
	var reply []any

	BeforeEach(func() {
		commands, err := askServer()
		if errors.Is(err, errOtherRelease) {
			Skip(err.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		reply = list(commands)
	})

	It("gives the table that is checked in", func() {
		want, err := generate(reply)
		Expect(err).NotTo(HaveOccurred())
		got, err := os.ReadFile("../table.go")
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Split(string(got), "\n")).To(BeComparableTo(strings.Split(string(want), "\n")),
			"table.go is stale: run go generate ./internal/cmdinfo")
	})

	DescribeTable("refuses a new command that it cannot describe",
		func(position int, value any, message string) {
			info := make([]any, subsField+1)
			info[nameField] = "novel"
			info[position] = []any{value}
			Expect(generate(append(reply, info))).Error().To(MatchError(HavePrefix("novel: " + message)))
		},
		Entry("with no known timeout", flagsField, "blocking", "blocking commands"),
		Entry("with a new policy", tipsField, "response_policy:agg_mean", "unknown tip"),
		Entry("with nothing to split by", tipsField, "request_policy:multi_shard", "cannot be split"),
		Entry("with unknown keys", keysField, []any{"begin_search", []any{"type", "unknown"}}, "its keys need"),
	)

	It("refuses a hand-kept name that matches nothing", func() {
		Expect(generate([]any{})).Error().To(MatchError(ContainSubstring(`"watch" matches no command`)))
	})
})
