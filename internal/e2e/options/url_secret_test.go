package options_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
)

// secret is in every piece of the passwords below, and in no message.
const secret = "zqxj"

// passwordPlaces are the places where people put a password, right and wrong.
var passwordPlaces = []string{
	"redis://:%s@h:1/0", "rediss://u:%s@h?pool_size=1", "redis://%s@h", "unix://u:%s@/run/r.sock",
	"redis:/u:%s@h", "redis//u:%s@h", "u:%s@h:1", "http://u:%s@h", "redis://u:%s@h:port", "redis://u:%s@[::1",
	"redis://h?password=%s", "redis://h?master_name=m&password=%s&db=1", "redis://h?sentinel_password=%s",
	"redis://h?addr=u:%s@b:1", "redis://h:1,password=%s",
	"redis+sentinel://:%s@a,b/m/1", "redis-sentinel://%s@a,b#m", "redis+sentinel://a/m?sentinel_password=%s",
	"sentinel://:%[1]s@a/0;sentinel://:%[1]s@b/0?master_name=m", "redis+cluster://u:%s@a:1,b:2",
	"h:6380,password=%s,ssl=True", "password=%s,h:6380", "h:1;password=%s",
}

// leak returns an error that quotes password, from any parser and any place, or
// one that says that password has become an address, which errors do quote.
func leak(password string) error {
	for _, place := range passwordPlaces {
		raw := fmt.Sprintf(place, password)
		// With these, a piece of the password is by every rule a host.
		makesParam := strings.Contains(password, "=")
		makesUser := strings.HasPrefix(place, "redis://h:1,") && strings.Contains(password, "@")
		wellFormed := makesParam || makesUser
		for name, parse := range parsers {
			opt, err := parse(raw)
			if err != nil && strings.Contains(strings.ToLower(err.Error()), secret) {
				return fmt.Errorf("%s(%q) fails with: %w", name, raw, err)
			}
			if err == nil && !wellFormed && strings.Contains(addresses(opt), secret) {
				return fmt.Errorf("%s(%q) gives the addresses %s", name, raw, addresses(opt))
			}
		}
		var setting redis.URL
		isRead := setting.UnmarshalText([]byte(raw)) == nil
		makesUsername := strings.Contains(place, "//%s@") && strings.Contains(password, ":")
		if isRead && !wellFormed && !makesUsername && strings.Contains(setting.String(), secret) {
			return fmt.Errorf("the URL %q prints as %s", raw, setting)
		}
	}
	return nil
}

func addresses(opt any) (all string) {
	for _, name := range []string{"Addr", "Addrs", "SentinelAddrs"} {
		if field := reflect.ValueOf(opt).Elem().FieldByName(name); field.IsValid() {
			all += fmt.Sprint(field)
		}
	}
	return all
}

var _ = Describe("A password in a URL", func() {
	It("is in no error, whatever it holds unescaped", func() {
		pieces := []string{secret, secret, secret, "1", "/", "?", "#", "@", ":", "&", "=", "%", "%4", "%40", " ", "[", "]", ";", ",", "+", "\x00", "\\"}
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
		for range 150 {
			var password strings.Builder
			for range 1 + random.IntN(7) {
				password.WriteString(pieces[random.IntN(len(pieces))])
			}
			Expect(leak(password.String())).To(Succeed())
		}
		Expect(leak("?" + secret + "=1")).To(Succeed())
		Expect(leak("1," + secret + "=" + secret)).To(Succeed())
	})
})

// FuzzParseURL takes its input for a whole URL, and then for the middle of a password.
func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{
		"redis://u:p@h:1/2?pool_size=3", "rediss://[::1]?addr=b&skip_verify=1", "unix:///s?db=1", "/", "?a=", "#", "&", "@h/", "%", ",", ";",
		"sentinel://:p@a/0;sentinel://b/0?master=m", "redis-sentinel://p@a,b/1#m", "valkeys+cluster://a,[::1]:2?cache_max_bytes=1mb",
		"h:6380,password=p=,ssl=True,syncTimeout=5",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, parse := range parsers {
			if opt, err := parse(text); (err == nil) == reflect.ValueOf(opt).IsNil() {
				t.Errorf("%s(%q) = %v, %v", name, text, opt, err)
			}
		}
		if err := leak(secret + text + secret); err != nil {
			t.Error(err)
		}
		escaped := "redis://" + url.UserPassword("u", text).String() + "@h"
		opt, err := redis.ParseURL(escaped)
		if err != nil || opt.Password != text {
			t.Errorf("the escaped password %q came back as %+v, %v", text, opt, err)
		}
		universal, err := redis.ParseUniversalURL(escaped)
		if err != nil || universal.Password != text {
			t.Errorf("the escaped password %q came back as %+v, %v", text, universal, err)
		}
	})
}
