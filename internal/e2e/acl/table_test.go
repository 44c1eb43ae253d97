package acl_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// A row is one feature's rules in the documentation.
type row struct{ needs, optional []string }

// readTable returns the rows by their features, without backquotes.
func readTable() map[string]row {
	GinkgoHelper()
	page, err := os.ReadFile("../../../doc/acl.md")
	Expect(err).NotTo(HaveOccurred())
	_, body, found := strings.Cut(string(page), "|---|\n")
	Expect(found).To(BeTrue(), "the page has no table")
	body, _, _ = strings.Cut(body, "\n\n")

	rows := map[string]row{}
	plain := strings.NewReplacer("`", "", `\|`, "|", "|", "\t")
	for line := range strings.Lines(body) {
		cells := strings.Split(plain.Replace(line), "\t")
		Expect(cells).To(HaveLen(6), line)
		rows[strings.TrimSpace(cells[1])] = row{strings.Fields(cells[2]), strings.Fields(cells[3])}
	}
	return rows
}

var _ = It("has a spec for each row of the table", func() {
	for name := range table {
		Expect(covered).To(HaveKey(name))
	}
})
