package main

import (
	"maps"
	"sync"
)

// A login is the Credentials of both libraries.
type login struct{ user, password string }

func (l login) BasicAuth() (user, password string) { return l.user, l.password }

func (l login) RawCredentials() string { return l.user + ":" + l.password }

// A vault has the login that holds now, and tells its subscribers of the next.
type vault struct {
	mu          sync.Mutex // guards the fields below
	current     login
	subscribers map[*func(login)]bool
}

func newVault(first login) *vault {
	return &vault{current: first, subscribers: map[*func(login)]bool{}}
}

func (v *vault) subscribe(tell func(login)) (now login, unsubscribe func() error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.subscribers[&tell] = true
	return v.current, func() error {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.subscribers, &tell)
		return nil
	}
}

func (v *vault) rotate(next login) {
	v.mu.Lock()
	v.current = next
	told := maps.Clone(v.subscribers) // a subscriber may unsubscribe as it is told
	v.mu.Unlock()
	for tell := range told {
		(*tell)(next)
	}
}
