package aauth

import (
	"crypto/sha256"
	"crypto/subtle"
	"sync/atomic"
)

// recent holds some of the last signatures that one key made, by their messages' digests.
type recent [256]atomic.Pointer[made]

type made struct {
	digest    [sha256.Size]byte
	signature []byte
}

func (r *recent) add(message, signature []byte) {
	digest := sha256.Sum256(message)
	r[digest[0]].Store(&made{digest, signature})
}

func (r *recent) has(message, signature []byte) bool {
	digest := sha256.Sum256(message)
	m := r[digest[0]].Load()
	return m != nil && m.digest == digest && subtle.ConstantTimeCompare(m.signature, signature) == 1
}
