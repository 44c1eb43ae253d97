package command_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
)

var _ = It("Groups keep the order of their first values, and of the values in each", func() {
	var groups command.Groups[string, int]
	positions := []int{groups.Add("b", 1), groups.Add("a", 2, 3), groups.Add("b", 4)}
	Expect(positions).To(Equal([]int{0, 1, 0}))
	Expect(groups.List).To(Equal([]command.Group[string, int]{
		{To: "b", Values: []int{1, 4}},
		{To: "a", Values: []int{2, 3}},
	}))
})
