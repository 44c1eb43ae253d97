// Package maintnotifications configures how a client acts on the notices that Redis Cloud and
// Redis Software send before maintenance. They are off unless the client's options have a
// MaintNotificationsConfig. The support is tested against a scripted server only.
package maintnotifications

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

// A Mode says whether the client asks for notices.
type Mode string

// The modes.
const (
	ModeDisabled Mode = "disabled" // it does not
	ModeEnabled  Mode = "enabled"  // it does, and a server that refuses cannot be used
	ModeAuto     Mode = "auto"     // it does, and goes on without them if the server refuses
)

// IsValid reports whether m is one of the modes.
func (m Mode) IsValid() bool { return m == ModeDisabled || m == ModeEnabled || m == ModeAuto }

// String returns the mode's name.
func (m Mode) String() string { return string(m) }

// An EndpointType is the kind of address that the client is given when its server moves.
type EndpointType string

// The kinds of address.
const (
	EndpointTypeAuto         EndpointType = "auto" // see DetectEndpointType
	EndpointTypeInternalIP   EndpointType = "internal-ip"
	EndpointTypeInternalFQDN EndpointType = "internal-fqdn"
	EndpointTypeExternalIP   EndpointType = "external-ip"
	EndpointTypeExternalFQDN EndpointType = "external-fqdn"
	EndpointTypeNone         EndpointType = "none" // the client dials its own address again
)

var endpointTypes = []EndpointType{
	EndpointTypeAuto, EndpointTypeInternalIP, EndpointTypeInternalFQDN,
	EndpointTypeExternalIP, EndpointTypeExternalFQDN, EndpointTypeNone,
}

// IsValid reports whether e is one of the kinds.
func (e EndpointType) IsValid() bool { return slices.Contains(endpointTypes, e) }

// String returns the kind's name.
func (e EndpointType) String() string { return string(e) }

// DetectEndpointType returns the kind of address to ask a server for that is reached at addr,
// an IP address with or without a port. It is internal if addr is private, and a name with TLS,
// since a certificate is for one.
func DetectEndpointType(addr string, tlsEnabled bool) EndpointType {
	ip, _ := netip.ParseAddr(address.Host(addr)) // anything else counts as public
	isInternal := ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast()
	switch {
	case isInternal && tlsEnabled:
		return EndpointTypeInternalFQDN
	case isInternal:
		return EndpointTypeInternalIP
	case tlsEnabled:
		return EndpointTypeExternalFQDN
	}
	return EndpointTypeExternalIP
}

// What Validate's errors match.
var (
	ErrInvalidMaintNotifications         = errors.New("redis: MaintNotificationsConfig.Mode must be disabled, enabled or auto")
	ErrInvalidEndpointType               = fmt.Errorf("redis: MaintNotificationsConfig.EndpointType must be one of %s", endpointTypes)
	ErrInvalidRelaxedTimeout             = errors.New("redis: MaintNotificationsConfig.RelaxedTimeout must not be negative")
	ErrInvalidPostHandoffRelaxedDuration = errors.New("redis: MaintNotificationsConfig.PostHandoffRelaxedDuration must not be negative")
)

// Config is a client's MaintNotificationsConfig.
type Config struct {
	// Mode is ModeAuto by default.
	Mode Mode
	// EndpointType is EndpointTypeAuto by default.
	EndpointType EndpointType
	// RelaxedTimeout takes the place of a shorter ReadTimeout and WriteTimeout during
	// maintenance: 10 s by default.
	RelaxedTimeout time.Duration
	// PostHandoffRelaxedDuration is how long that lasts after a move: twice RelaxedTimeout
	// by default.
	PostHandoffRelaxedDuration time.Duration

	// These change nothing. They tune go-redis's queue of handoffs, and here a connection is
	// replaced by an ordinary dial.

	HandoffTimeout                 time.Duration
	MaxWorkers                     int
	HandoffQueueSize               int
	MaxHandoffRetries              int
	CircuitBreakerFailureThreshold int
	CircuitBreakerResetTimeout     time.Duration
	CircuitBreakerMaxRequests      int
}

// DefaultConfig returns a Config with the defaults filled in.
func DefaultConfig() *Config { return new(Config).ApplyDefaults() }

// ApplyDefaults returns a copy of c, which may be nil, with the defaults filled in and its
// names in lower case.
func (c *Config) ApplyDefaults() *Config {
	full := cmp.Or(c.Clone(), new(Config))
	full.Mode = cmp.Or(clean(full.Mode), ModeAuto)
	full.EndpointType = cmp.Or(clean(full.EndpointType), EndpointTypeAuto)
	full.RelaxedTimeout = cmp.Or(full.RelaxedTimeout, 10*time.Second)
	full.PostHandoffRelaxedDuration = cmp.Or(full.PostHandoffRelaxedDuration, max(2*full.RelaxedTimeout, 0))
	return full
}

func clean[Name ~string](name Name) Name {
	return Name(strings.ToLower(strings.TrimSpace(string(name))))
}

// Clone returns a copy of c, or nil if that is nil.
func (c *Config) Clone() *Config {
	if c == nil {
		return nil
	}
	clone := *c
	return &clone
}

// IsEnabled reports whether a client with c asks for notices. With nil it does not.
func (c *Config) IsEnabled() bool { return c != nil && clean(c.Mode) != ModeDisabled }

// Validate returns what is wrong with c, or nil.
func (c *Config) Validate() error {
	full := c.ApplyDefaults()
	switch {
	case !full.Mode.IsValid():
		return ErrInvalidMaintNotifications
	case !full.EndpointType.IsValid():
		return ErrInvalidEndpointType
	case full.RelaxedTimeout < 0:
		return ErrInvalidRelaxedTimeout
	case full.PostHandoffRelaxedDuration < 0:
		return ErrInvalidPostHandoffRelaxedDuration
	}
	return nil
}
