package fault_test

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
)

var _ = DescribeTable("WithoutEcho",
	func(text, want string) { Expect(fault.WithoutEcho(reply(text))).To(Equal(reply(want))) },
	Entry("an unknown command", "ERR unknown command 'auth', with args beginning with: 'sesame' ", "ERR unknown command 'auth'"),
	Entry("another server's wording", "ERR unknown command `auth sesame`", "ERR unknown command"),
	Entry("an ACL rule", "ERR Error in ACL SETUSER modifier '>ses'ame': Syntax error", "ERR Error in ACL SETUSER modifier (redacted): Syntax error"),
	Entry("a quotation cut short", "ERR Syntax error in HELLO option 'sesa", "ERR Syntax error in HELLO option (redacted)"),
	Entry("a quotation of no argument", "ERR wrong number of arguments for 'auth' command", "ERR wrong number of arguments for 'auth' command"),
)

var _ = DescribeTable("WithoutPassword",
	func(err error, password string, want error) {
		Expect(fault.WithoutPassword(err, password)).To(Equal(want))
	},
	Entry("each mention", reply("ERR sesame is not sesame"), "sesame", reply("ERR (redacted) is not (redacted)")),
	Entry("an echo of a part", reply("ERR unknown command 'auth', with args beginning with: 'ses'"), "sesame", reply("ERR unknown command 'auth'")),
	Entry("a password that is the code", reply("NOAUTH no"), "NOAUTH", reply("NOAUTH no")),
	Entry("a reply without a code", reply("sesame is wrong"), "sesame", reply("(redacted) is wrong")),
	Entry("a standard reply", reply("WRONGPASS invalid username-password pair"), "password", reply("WRONGPASS invalid username-password pair")),
	Entry("no password", reply("ERR no"), "", reply("ERR no")),
	Entry("no reply", io.EOF, "EOF", io.EOF),
)
