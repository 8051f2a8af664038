package backoff

import "time"

// steadyAfter is how long a connection must last for its end to count as routine.
const steadyAfter = 5 * time.Second

// A Redial paces the reopening of a connection that should stay open. One that opens and soon drops
// counts as a failure, like one that never opened, so that it can't cause a tight loop.
type Redial struct {
	Pauses
	// Failures counts the connections in a row that did not last.
	Failures int
}

// Next is the pause after a connection that lasted so long, which is zero if it never opened.
func (r *Redial) Next(lasted time.Duration) time.Duration {
	if lasted >= steadyAfter {
		r.Failures = 0
		return 0
	}
	r.Failures++
	return r.After(r.Failures)
}
