package options_test

import (
	"context"
	"crypto/tls"
	"reflect"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/auth"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/maintnotifications"
)

func exported(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return !f.IsExported() })
}

type allowAll struct{}

func (allowAll) Allow() error       { return nil }
func (allowAll) ReportResult(error) {}

type noCredentials struct{}

func (noCredentials) Subscribe(auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	return auth.NewBasicCredentials("", ""), func() error { return nil }, nil
}

// sample returns valid Options in which every field has a value, which is not its
// default and, but for booleans, no other field's.
func sample() *redis.Options {
	opt := &redis.Options{
		Dialer:                       NoDial,
		OnConnect:                    func(context.Context, *redis.Conn) error { return nil },
		CredentialsProvider:          func() (string, string) { return "", "" },
		CredentialsProviderContext:   func(context.Context) (string, string, error) { return "", "", nil },
		StreamingCredentialsProvider: noCredentials{},
		DialerRetryBackoff:           func(int) time.Duration { return 0 },
		MaintNotificationsConfig:     maintnotifications.DefaultConfig(),
		Cache:                        &redis.CacheOptions{MaxBytes: 1 << 20},
		TLSConfig:                    &tls.Config{MinVersion: tls.VersionTLS13},
		Limiter:                      allowAll{},
		Logger:                       Quiet,
		Protocol:                     2,
	}
	v := reflect.ValueOf(opt).Elem()
	for i, f := range exported(v.Type()) {
		// Numbers fall, so that none is capped by an earlier field.
		switch field, n := v.FieldByIndex(f.Index), int64(100-i); {
		case !field.IsZero():
		case f.Type == reflect.TypeFor[time.Duration]():
			field.SetInt(n * int64(time.Millisecond))
		case field.CanInt():
			field.SetInt(n)
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.String:
			field.SetString(f.Name)
		default:
			Fail("sample needs a value for Options." + f.Name)
		}
	}
	return opt
}

// sampleAs returns a T that has the sample's value of f, and dials nothing.
func sampleAs[T any](f reflect.StructField) *T {
	GinkgoHelper()
	opt := new(T)
	v := reflect.ValueOf(opt).Elem()
	field := v.FieldByName(f.Name)
	Expect(field.IsValid() && field.Type() == f.Type).To(BeTrue(), "%T lacks the field %s %s", opt, f.Name, f.Type)
	field.Set(reflect.ValueOf(sample()).Elem().FieldByName(f.Name))
	v.FieldByName("Dialer").Set(reflect.ValueOf(NoDial))
	if f.Name == "ConnMaxLifetimeJitter" {
		v.FieldByName("ConnMaxLifetime").SetInt(int64(time.Hour))
	}
	if f.Name == "MaxConcurrentDials" {
		v.FieldByName("PoolSize").SetInt(100)
	}
	return opt
}

func valueOf(opt any, name string) any {
	field := reflect.ValueOf(opt).Elem().FieldByName(name)
	if field.Kind() == reflect.Func {
		return field.Pointer()
	}
	return field.Interface()
}

// keptAbove are the fields that a Ring or a ClusterClient applies itself, once
// for all its nodes.
var keptAbove = []string{"MaxRetries", "RetryFor", "Limiter"}

func clusterNode(c *redis.ClusterClient, f reflect.StructField) any {
	GinkgoHelper()
	if slices.Contains(keptAbove, f.Name) {
		return c.Options()
	}
	node, err := c.MasterForKey(ctx, "k")
	Expect(err).NotTo(HaveOccurred())
	return node.Options()
}

var _ = DescribeTable("Every field of Options is passed on by",
	func(lacks []string, passOn func(reflect.StructField) any) {
		for _, f := range exported(reflect.TypeFor[redis.Options]()) {
			if f.Name != "Addr" && f.Name != "Network" && !slices.Contains(lacks, f.Name) {
				Expect(valueOf(passOn(f), f.Name)).To(Equal(valueOf(sample(), f.Name)), f.Name)
			}
		}
	},
	Entry("ClusterOptions", []string{"DB"}, func(f reflect.StructField) any {
		opt := sampleAs[redis.ClusterOptions](f)
		opt.ClusterSlots = func(context.Context) ([]redis.ClusterSlot, error) {
			return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: "node:1"}}}}, nil
		}
		return clusterNode(Closing(redis.NewClusterClient(opt)), f)
	}),
	Entry("RingOptions", nil, func(f reflect.StructField) any {
		opt := sampleAs[redis.RingOptions](f)
		opt.Addrs = map[string]string{"a": "node:1"}
		c := Closing(redis.NewRing(opt))
		if slices.Contains(keptAbove, f.Name) {
			return c.Options()
		}
		return c.GetShardClients()[0].Options()
	}),
	Entry("FailoverOptions", nil, func(f reflect.StructField) any {
		return Closing(redis.NewFailoverClient(sampleAs[redis.FailoverOptions](f))).Options()
	}),
	Entry("FailoverOptions, to a ClusterClient", []string{"DB"}, func(f reflect.StructField) any {
		return Closing(redis.NewFailoverClusterClient(sampleAs[redis.FailoverOptions](f))).Options()
	}),
	Entry("UniversalOptions.Simple", nil, func(f reflect.StructField) any {
		return sampleAs[redis.UniversalOptions](f).Simple()
	}),
	Entry("UniversalOptions.Cluster", []string{"DB"}, func(f reflect.StructField) any {
		return sampleAs[redis.UniversalOptions](f).Cluster()
	}),
	Entry("UniversalOptions.Failover", nil, func(f reflect.StructField) any {
		return sampleAs[redis.UniversalOptions](f).Failover()
	}),
)
