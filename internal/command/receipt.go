package command

import (
	"errors"
	"time"

	"github.com/redwing-go/redis/internal/fault"
)

// ErrSendAgain says that a write with a receipt has not run, and will fare better in the form
// that it is sent in next.
var ErrSendAgain = fault.Unavailable(errors.New("redis: the server did not run the script that keeps a write's receipt"))

// A Finding is what a server has said of one attempt at a write.
type Finding uint8

// The findings.
const (
	NoFinding Finding = iota
	Ran               // and the command has the reply from then
	Barred            // it has not run, and never will
)

// A Receipt is the client's side of the record that a server keeps of a write. Package receipt
// makes it, and puts it on the wire.
type Receipt struct {
	// Anchor is the key that the record is kept beside.
	Anchor string
	Slot   int
	// Shard is the address of the shard of a Ring that the last attempt was for.
	Shard string
	// Life is how long the server keeps it.
	Life time.Duration
	// Key is nil unless the caller has named it.
	Key *CallerKey
	// Rank counts the earlier commands of the pipeline that have the same Anchor and Key.
	Rank int
	// Stamp tells the write from others that might use the same Key. Without a Key it is empty.
	Stamp string
	// WasInDoubt says that the command may have run before it got the receipt.
	WasInDoubt bool

	// Optional says that the write may go without it, and Waived that it does from now on.
	Optional, Waived bool

	// These change the form that it is sent in, after the server has refused the usual one.
	SendsSource  bool // the server lacks the script
	DeletesNone  bool // the user may have no right to another write's receipt
	HasBadSource bool // the user's script is compiled by itself, to get the server's exact words

	Attempt
}

// An Attempt is the one time that a write is sent under a receipt. Its zero value has not begun.
type Attempt struct {
	Name   string // of the record's key
	ID     string // tells it from other attempts under the same Name
	SentAt time.Time
	// Strayed says that its reply was lost, so the server has to be asked.
	Strayed bool
	// Inquires says that the question is sent in the write's place.
	Inquires bool
	Finding  Finding
}

// Receipt returns nil unless the command is sent under one.
func (s *State) Receipt() *Receipt {
	if s.terms == nil || s.terms.Receipt == nil || s.terms.Receipt.Waived {
		return nil
	}
	return s.terms.Receipt
}

// HasReceipt reports whether the command is sent under one.
func (s *State) HasReceipt() bool { return s.Receipt() != nil }

// HasReceipts reports whether one of the commands is sent under one.
func (j *Job) HasReceipts() bool {
	for _, c := range j.Items() {
		if c.HasReceipt() {
			return true
		}
	}
	return false
}

// Waive has the write go without its receipt, and reports whether it may.
func (r *Receipt) Waive() bool {
	r.Waived = r.Optional && !r.Strayed
	return r.Waived
}

// hasReplyOnRecord reports whether the command has run under its receipt, so that whatever its
// error says, that is no refusal.
func (s *State) hasReplyOnRecord() bool {
	r := s.Receipt()
	return r != nil && r.Finding == Ran
}
