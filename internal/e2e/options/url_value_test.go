package options_test

import (
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func urlOf(text string) (u redis.URL) {
	GinkgoHelper()
	Expect(u.UnmarshalText([]byte(text))).To(Succeed())
	return u
}

var _ = Describe("A URL", func() {
	It("carries a setting from a flag to a client", func() {
		server := redistest.Start(GinkgoT(), redistest.WithPassword(secret))
		var u redis.URL
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.TextVar(&u, "redis", urlOf("redis://h"), "")
		Expect(u.Options().Addrs).To(ConsistOf("h:6379"))
		Expect(flags.Parse([]string{"-redis", "redis://:" + secret + "@" + server.Addr() + "/2"})).To(Succeed())
		Expect(clientInfo(Closing(redis.NewUniversalClient(u.Options())))).To(ContainSubstring(" db=2 "))
	})

	It("goes through JSON unchanged, if it has no password", func() {
		const text = `{"Set":"redis://h/1?pool_size=3","Unset":""}`
		var config struct{ Set, Unset redis.URL }
		Expect(json.Unmarshal([]byte(text), &config)).To(Succeed())
		Expect(config.Set.Options().PoolSize).To(Equal(3))
		Expect(config.Unset.IsZero()).To(BeTrue())
		Expect(json.Marshal(config)).To(MatchJSON(text))
	})

	DescribeTable("shows no password, and refuses to read what it shows",
		func(form, want string) {
			u := urlOf(fmt.Sprintf(form, secret))
			Expect(u.String()).To(Equal(want))

			var out strings.Builder
			type config struct {
				Exported   redis.URL
				unexported redis.URL
			}
			for _, value := range []any{u, &u, config{u, u}, &config{u, u}} {
				for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
					fmt.Fprintf(&out, verb, value)
				}
				slog.New(slog.NewTextHandler(&out, nil)).Info("", "redis", value)
				slog.New(slog.NewJSONHandler(&out, nil)).Info("", "redis", value)
				Expect(json.NewEncoder(&out).Encode(value)).To(Succeed())
			}
			flags := flag.NewFlagSet("", flag.ContinueOnError)
			flags.SetOutput(&out)
			flags.TextVar(new(redis.URL), "redis", u, "")
			flags.PrintDefaults()
			Expect(out.String()).To(And(ContainSubstring("(default "+want+")"), Not(ContainSubstring(secret))))

			Expect(new(redis.URL).UnmarshalText([]byte(want))).To(MatchError(ContainSubstring("without its password")))
		},
		byURL,
		Entry(nil, "rediss://u:%s@h/2?pool_size=3", "rediss://u:(redacted)@h:6379/2"),
		Entry(nil, "redis://h?password=%s&password=", "redis://:(redacted)@h:6379/0"),
		Entry(nil, "unix:///s?Password=%s", "unix://:(redacted)@/s?db=0"),
		Entry(nil, "redis://:%s@a,b", "redis+cluster://:(redacted)@a:6379,b:6379"),
		Entry(nil, "redis-sentinel://%s@a#m", "redis+sentinel://:(redacted)@a:26379/m/0"),
		Entry(nil, "redis+sentinel://a/m?sentinel_password=%s", "redis+sentinel://a:26379/m/0?sentinel_password=(redacted)"),
		Entry(nil, "h,password=%s,ssl=True", "rediss://:(redacted)@h:6380/0"),
	)

	It("stays as it was after an error, and when its options are changed", func() {
		const text = "rediss://h?cache_prefixes=a"
		u := urlOf(text)
		Expect(u.UnmarshalText([]byte("redis://h?colour=red"))).To(MatchError(ContainSubstring("colour")))
		opt := u.Options()
		opt.DB = 1
		opt.Addrs[0] = "other"
		opt.TLSConfig.ServerName = "other"
		opt.Cache.Prefixes[0] = "other"
		Expect(redis.ParseUniversalURL(text)).To(Equal(u.Options()))
	})

	It("is not localhost when it is not set", func() {
		var dials DialLog
		opt := redis.URL{}.Options()
		opt.Dialer = dials.Dial
		Expect(opt.Validate()).To(MatchError(ContainSubstring("URL is blank")))
		Expect(Closing(redis.NewUniversalClient(opt)).Ping(ctx).Err()).To(MatchError(ContainSubstring("URL is blank")))
		Expect(dials.All()).To(BeEmpty())
	})

	It("leaves the options structs to be decoded field by field", func() {
		for _, opt := range []any{&redis.Options{}, &redis.ClusterOptions{}, &redis.RingOptions{}, &redis.FailoverOptions{}, &universal{}} {
			_, takesText := opt.(encoding.TextUnmarshaler)
			Expect(takesText).To(BeFalse())
			Expect(json.Unmarshal([]byte(`{"PoolSize":3}`), opt)).To(Succeed())
			Expect(opt).To(HaveField("PoolSize", 3))
		}
	})
})
