// Package intake bounds the memory that requests take on a node, and shares it among callers.
// Every adapter that reads a body from the network does so under a Ticket.
package intake

import (
	"math"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// MaxReplies is how many stored records are read and sent for one agent at a time.
	MaxReplies = 8
)

// Capacity is what one node has to share.
type Capacity struct {
	// bodies counts bytes as they arrive, so that a slow sender holds only what it has sent.
	bodies pool
	// uncounted is the start of a body that needs no room in bodies.
	uncounted int64
	// work counts the bodies that are being decoded, judged, masked and stored. That takes 10 to 60 times their size.
	work pool
	// waits counts the bodies that are kept while people decide. It is apart, so that waits hold up no other request.
	waits pool
	// replies counts requests and not bytes, since a record's size is known only once it has been read.
	replies pool
}

// NewCapacity makes a capacity that suits a node with 1 GiB of memory.
func NewCapacity() *Capacity {
	return &Capacity{
		uncounted: smallBody,

		bodies: pool{share: 16 * mib, limit: 48 * mib, floor: 256 * kib},
		work:   pool{share: 1 * mib, limit: 3 * mib, floor: 64 * kib},
		waits:  pool{share: 48 * mib, limit: 96 * mib, floor: 256 * kib},
		// One less, because a pool does not count the largest claim.
		replies: pool{share: MaxReplies - 1, limit: math.MaxInt64},
	}
}
