package intake

import (
	"context"
	"net"
	"net/http"
	"time"
)

const (
	// chatTime is how long an interaction's body may take to arrive. A platform gives up on the reply after that long.
	chatTime = 3 * time.Second
	// ordinaryInteraction is the size up to which an interaction never waits for room.
	ordinaryInteraction = 256 * kib
)

// Chat meters the bodies of a platform's endpoint, whose signature can be checked only once a body has arrived.
// Behind a proxy the platform has the same address as any stranger, so ordinary interactions are bounded by time alone.
func Chat(next http.Handler) http.Handler {
	capacity := routeCapacity(ordinaryInteraction)
	return keyless(capacity, chatTime, func(w http.ResponseWriter, r *http.Request, _ *Ticket) { next.ServeHTTP(w, r) })
}

type signedInKey struct{}

// Forms meters the bodies of web forms: by the sender's address, or apart from all strangers once next has called SignedIn.
func Forms(next http.Handler) http.Handler {
	strangers, people := routeCapacity(smallBody), routeCapacity(smallBody)
	return keyless(strangers, TransferTime, func(w http.ResponseWriter, r *http.Request, ticket *Ticket) {
		if ticket != nil {
			r = r.WithContext(context.WithValue(r.Context(), signedInKey{}, func(person string) {
				ticket.mu.Lock()
				defer ticket.mu.Unlock()
				ticket.capacity.bodies.release(&ticket.body)
				ticket.capacity, ticket.body.caller = people, person
			}))
		}
		next.ServeHTTP(w, r)
	})
}

// SignedIn counts a form under the person who sends it. Call it before the form is read.
func SignedIn(r *http.Request, person string) {
	if countUnder, ok := r.Context().Value(signedInKey{}).(func(string)); ok {
		countUnder(person)
	}
}

// routeCapacity is one route's own, so that its senders can't use up that of agents or of another route.
func routeCapacity(uncounted int64) *Capacity {
	return &Capacity{bodies: pool{share: 4 * mib, limit: 8 * mib}, uncounted: uncounted}
}

// keyless meters bodies by the sender's IP address. A request with no body gets no ticket.
func keyless(capacity *Capacity, within time.Duration, next func(http.ResponseWriter, *http.Request, *Ticket)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next(w, r, nil)
			return
		}
		address, _, _ := net.SplitHostPort(r.RemoteAddr)
		ticket := capacity.Open(address)
		defer ticket.Close()
		// Change a copy, since net/http checks the original's Body to see whether the connection can be reused.
		metered := *r
		metered.Body = ticket.Meter(w, r, within)
		next(w, &metered, ticket)
	})
}
