package batch

import (
	"hash/maphash"
	"sync/atomic"
)

// largeReply is the size above which a reply holds up a batch for longer than
// sharing saves.
const largeReply = 32 << 10

var seed = maphash.MakeSeed()

// largeSet remembers, by hash, the requests whose last reply was large, so that
// they get a connection to themselves. A collision costs one unshared round
// trip, which corrects it.
type largeSet struct {
	bits atomic.Pointer[largeBits] // nil until the first large reply
}

type largeBits [4096]atomic.Uint32

// locate returns the word that holds request's bit, and the mask of that bit.
func (b *largeBits) locate(request []byte) (word *atomic.Uint32, bit uint32) {
	const bitsPerWord = 32
	hash := maphash.Bytes(seed, request)
	return &b[(hash/bitsPerWord)%uint64(len(b))], 1 << (hash % bitsPerWord)
}

func (s *largeSet) has(request []byte) bool {
	bits := s.bits.Load()
	if bits == nil {
		return false
	}
	word, bit := bits.locate(request)
	return word.Load()&bit != 0
}

func (s *largeSet) set(request []byte, large bool) {
	if s.has(request) == large {
		return // a write would take the cache line from every other processor
	}
	if s.bits.Load() == nil {
		s.bits.CompareAndSwap(nil, new(largeBits))
	}
	word, bit := s.bits.Load().locate(request)
	if large {
		word.Or(bit)
	} else {
		word.And(^bit)
	}
}
