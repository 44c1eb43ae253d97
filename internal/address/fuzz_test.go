package address_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redwing-go/redis/internal/address"
)

// secret is at both ends of the passwords below, and in no message.
const secret = "zqxj"

// passwordPlaces are the things with a password that people give as an address.
var passwordPlaces = []string{
	"redis://:%s@h:1/0", "unix://u:%s@/run/r.sock", "u:%s@h:1", "%s@h",
	"h:1,password=%s", "h;password=%s", "h:1:%s", "h:1 %s", "10.0.0.1:1,%s", "[::1]:1:%s",
	"/run/r.sock?password=%s",
}

// FuzzAddress takes text for a whole address, and then for the middle of a password.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"", "h", " h : 1 ", "::1", "[fe80::1%eth0]:1", "::1:1", "/run/r.sock", "redis://h", "h:1,a=b"} {
		f.Add("", seed, false)
		f.Add("unix", seed, true)
	}
	f.Fuzz(func(t *testing.T, network, text string, hasDialer bool) {
		checkIdempotent(t, network, text, hasDialer)
		for _, place := range passwordPlaces {
			checkHidden(t, fmt.Sprintf(place, secret+text+secret), hasDialer)
		}
	})
}

func checkIdempotent(t *testing.T, network, addr string, hasDialer bool) {
	cleanNetwork, cleanAddr, err := address.Normalize(network, addr, hasDialer)
	if err != nil {
		if cleanAddr != address.Invalid {
			t.Errorf("%q is refused, and comes back as %q", addr, cleanAddr)
		}
		return
	}
	nextNetwork, nextAddr, err := address.Normalize(cleanNetwork, cleanAddr, hasDialer)
	if err != nil || nextNetwork != cleanNetwork || nextAddr != cleanAddr {
		t.Errorf("%q %q becomes %q %q, and then %q %q, %v", network, addr, cleanNetwork, cleanAddr, nextNetwork, nextAddr, err)
	}
}

// checkHidden also looks at the addresses that come back, since dial errors quote them.
func checkHidden(t *testing.T, addr string, hasDialer bool) {
	_, normalized, normalizeErr := address.Normalize("", addr, hasDialer)
	cleaned, cleanErr := address.Clean(addr, address.DefaultPort)
	visible := fmt.Sprintln(address.Shown(addr), normalized, normalizeErr, cleaned, cleanErr)
	if strings.Contains(visible, secret) {
		t.Errorf("the password in %q shows in %q", addr, visible)
	}
}
