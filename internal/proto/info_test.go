package proto_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
)

var _ = Describe("ParseInfo", func() {
	It("gives the fields by section, and each module by its name", func() {
		const text = "early:1\r\n# Server\r\nexecutable:C:/redis\r\n\r\n# Keyspace\r\n" +
			"# Modules\nmodule:name=bf,ver=8\nmodule:name=search,ver=9"
		Expect(proto.ParseInfo(text)).To(Equal(map[string]map[string]string{
			"":         {"early": "1"},
			"Server":   {"executable": "C:/redis"},
			"Keyspace": {},
			"Modules":  {"bf": "ver=8", "search": "ver=9"},
		}))
	})

	It("gives nil for empty text", func() {
		Expect(proto.ParseInfo("")).To(BeNil())
	})
})
