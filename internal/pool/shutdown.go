package pool

import "sync"

// shutdown lets a holder finish an exchange that would lose data if it were cut short.
type shutdown struct {
	mu     sync.Mutex // guards the fields below
	windUp func(cause error)
	cause  error // of a Shut that had to wait
}

// Shut is Close, except that it lets a holder who has called Guard finish first.
// It does not wait for that.
func (c *Conn) Shut(cause error) {
	c.shutdown.mu.Lock()
	defer c.shutdown.mu.Unlock()
	if c.shutdown.windUp == nil {
		c.Close(cause)
		return
	}
	c.shutdown.cause = cause
	c.shutdown.windUp(cause)
}

// Guard puts off the effect of Shut until the returned function is called. In the
// meantime Shut calls windUp, which must not block.
func (c *Conn) Guard(windUp func(cause error)) (end func()) {
	c.shutdown.mu.Lock()
	defer c.shutdown.mu.Unlock()
	c.shutdown.windUp = windUp
	return c.endGuard
}

func (c *Conn) endGuard() {
	c.shutdown.mu.Lock()
	defer c.shutdown.mu.Unlock()
	c.shutdown.windUp = nil
	if c.shutdown.cause != nil {
		c.Close(c.shutdown.cause)
	}
}

// CloseWrite tells the server that no more is coming, while what it has sent can
// still be read. It reports whether the connection could do that.
func (c *Conn) CloseWrite() bool {
	half, ok := c.nc.(interface{ CloseWrite() error })
	if !ok {
		return false
	}
	return half.CloseWrite() == nil
}
