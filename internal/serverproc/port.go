package serverproc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Host is the address that every server binds.
const Host = "127.0.0.1"

// Ports lie below the range that systems hand to outgoing connections, so none of those
// takes the port of a server that is down. The second of a pair is where a Redis cluster
// node puts its bus.
const (
	firstPort  = 12000
	portCount  = 10000
	pairOffset = 10000
)

// ErrPortTaken means that another program bound a port between its reservation and its use.
var ErrPortTaken = errors.New("port is already in use")

// Port is a pair of free TCP ports. Until Release, no other caller of ReservePort gets it,
// in this process or another: the UDP port of the same number serves as the lock.
type Port struct {
	Number, Second int

	lock net.PacketConn
}

// ReservePort finds a free pair of ports.
func ReservePort() (*Port, error) {
	var err error
	for range 100 {
		number := firstPort + rand.IntN(portCount)
		p := &Port{Number: number, Second: number + pairOffset}
		p.lock, err = net.ListenPacket("udp", p.Addr())
		if err != nil {
			continue
		}
		err = errors.Join(probe(p.Number), probe(p.Second))
		if err == nil {
			return p, nil
		}
		p.Release()
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

// Addr returns the first port as host:port.
func (p *Port) Addr() string { return addr(p.Number) }

// Release gives up the reservation.
func (p *Port) Release() { _ = p.lock.Close() }

// Retry calls launch again, a few times, while it fails with [ErrPortTaken].
func Retry[T any](launch func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		v, err := launch()
		if attempt == 5 || !errors.Is(err, ErrPortTaken) {
			return v, err
		}
	}
}

func addr(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

func probe(port int) error {
	l, err := net.Listen("tcp", addr(port))
	if err != nil {
		return err
	}
	return l.Close()
}
