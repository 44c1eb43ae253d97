// Package modules_test covers Search, time series and sketches where no server has them: by
// recordings of real modules, and by scripted faults. With REDIS_MODULES it also runs them on
// a real Ring and cluster. Package commands_test runs them on one server.
package modules_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var ctx = context.Background()

func TestModules(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Modules")
}
