package auth_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/auth"
)

func TestAuth(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "auth")
}

var _ = Describe("basic credentials", func() {
	credentials := auth.NewBasicCredentials("app", "s3cret")

	It("give what they were made of", func() {
		user, password := credentials.BasicAuth()
		Expect([]string{user, password, credentials.RawCredentials()}).To(Equal([]string{"app", "s3cret", "app:s3cret"}))
	})

	It("print without the password", func() {
		Expect(fmt.Sprintf("%v %+v %#v", credentials, credentials, credentials)).To(And(ContainSubstring("app"), Not(ContainSubstring("s3cret"))))
	})
})

var _ = Describe("a ReAuthCredentialsListener", func() {
	refused := errors.New("refused")
	credentials := auth.NewBasicCredentials("app", "s3cret")

	It("passes on credentials, its own failures and the provider's", func() {
		var errs []error
		listener := auth.NewReAuthCredentialsListener(
			func(given auth.Credentials) error {
				if given == credentials {
					return nil
				}
				return refused
			},
			func(err error) { errs = append(errs, err) },
		)
		listener.OnNext(credentials)
		Expect(errs).To(BeEmpty())
		listener.OnNext(auth.NewBasicCredentials("", ""))
		listener.OnError(errors.ErrUnsupported)
		Expect(errs).To(Equal([]error{refused, errors.ErrUnsupported}))
	})

	It("does without either function", func() {
		Expect(func() {
			auth.NewReAuthCredentialsListener(nil, nil).OnNext(credentials)
			auth.NewReAuthCredentialsListener(func(auth.Credentials) error { return refused }, nil).OnNext(credentials)
		}).NotTo(Panic())
	})
})
