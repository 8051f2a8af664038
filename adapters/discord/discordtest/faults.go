package discordtest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// FaultKind is a way for a REST request to go wrong.
type FaultKind int

const (
	// Outage answers 502 with an HTML page, as Discord's edge does, and changes nothing.
	Outage FaultKind = iota + 1
	// Stall holds the request until the fault is lifted, and then serves it if the client still waits.
	Stall
	// RateLimit answers 429 with the fault's RetryAfter.
	RateLimit
	// StoreThenFail carries the request out and answers 500.
	StoreThenFail
	// Revoked answers 401, as for a token that was reset.
	Revoked
)

// Routes for Fault.Route, as they appear in Requests.
const (
	RoutePost     = "POST /channels/{channel}/messages"
	RouteCallback = "POST /interactions/{interaction}/{token}/callback"
	RouteSocket   = "GET /socket/" // the opening of a Gateway connection
	RouteMember   = "GET /guilds/{guild}/members/{user}"
)

// Fault makes REST requests fail.
type Fault struct {
	Kind       FaultKind
	Route      string        // A part of the routes that it strikes, such as RoutePost or "/channels/". Empty means all.
	After      int           // How many matching requests pass first.
	Times      int           // How many it strikes. Zero means all until it is lifted.
	RetryAfter time.Duration // For RateLimit.

	struck int
	lifted chan struct{}
}

// Inject adds a fault and returns the function that lifts it.
func (s *Server) Inject(fault Fault) (lift func()) {
	defer s.write()()
	fault.lifted = make(chan struct{})
	s.faults = append(s.faults, &fault)
	return sync.OnceFunc(func() {
		defer s.write()()
		s.faults = slices.DeleteFunc(s.faults, func(f *Fault) bool { return f == &fault })
		close(fault.lifted)
	})
}

// takeFault records the request and returns the fault that strikes it, if any.
func (s *Server) takeFault(route string) *Fault {
	defer s.write()()
	s.requests = append(s.requests, route)
	for _, f := range s.faults {
		if !strings.Contains(route, f.Route) || f.Times > 0 && f.struck == f.Times {
			continue
		}
		if f.After > 0 {
			f.After--
			continue
		}
		f.struck++
		return f
	}
	return nil
}

// strike reports whether the request is still to be carried out.
func (s *Server) strike(fault *Fault, w http.ResponseWriter, r *http.Request) bool {
	if fault == nil {
		return true
	}
	switch fault.Kind {
	case Outage:
		http.Error(w, "<html><title>502 Bad Gateway</title></html>", http.StatusBadGateway)
	case RateLimit:
		tooMany(w.Header(), fault.RetryAfter, false).send(w)
	case Revoked:
		refuse(http.StatusUnauthorized, 0, "401: Unauthorized").send(w)
	case StoreThenFail:
		return true
	case Stall:
		select {
		case <-fault.lifted:
			return r.Context().Err() == nil
		case <-r.Context().Done():
		case <-s.closed:
			panic(http.ErrAbortHandler)
		}
	}
	return false
}

// SetRateLimit sets how many requests each route takes per channel and window. It starts at 25 a second, so that
// tests are quick; Discord announces about 5 in 5 seconds. The global 50 a second always holds.
func (s *Server) SetRateLimit(requests int, per time.Duration) {
	defer s.write()()
	s.limits.perChannel, s.limits.window = requests, per
	clear(s.limits.windows)
}

// RateLimited counts the requests that ran into a limit, injected faults aside.
func (s *Server) RateLimited() int {
	defer s.read()()
	return s.limits.refused
}

const globalPerSecond = 50

type limiter struct {
	perChannel int
	window     time.Duration
	windows    map[string]*window
	refused    int
}

type window struct {
	ends time.Time
	used int
}

func (l *limiter) admit(header http.Header, route, channelID string, now time.Time) (refusal reply, admitted bool) {
	if global := l.use("global", time.Second, now); global.used > globalPerSecond {
		l.refused++
		return tooMany(header, global.ends.Sub(now), true), false
	}
	if channelID == "" {
		return reply{}, true
	}
	bucket := l.use(route+channelID, l.window, now)
	header.Set("X-RateLimit-Bucket", route)
	header.Set("X-RateLimit-Limit", strconv.Itoa(l.perChannel))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(0, l.perChannel-bucket.used)))
	header.Set("X-RateLimit-Reset-After", strconv.FormatFloat(seconds(bucket.ends.Sub(now)), 'f', 3, 64))
	if bucket.used > l.perChannel {
		l.refused++
		return tooMany(header, bucket.ends.Sub(now), false), false
	}
	return reply{}, true
}

func (l *limiter) use(key string, length time.Duration, now time.Time) *window {
	w := l.windows[key]
	if w == nil || !now.Before(w.ends) {
		w = &window{ends: now.Add(length)}
		l.windows[key] = w
	}
	w.used++
	return w
}

// seconds rounds up to a millisecond, so that a client that waits this long is never early.
func seconds(d time.Duration) float64 {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond).Seconds()
}

func tooMany(header http.Header, wait time.Duration, global bool) reply {
	header.Set("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
	if global {
		header.Set("X-RateLimit-Global", "true")
	}
	return reply{http.StatusTooManyRequests, encode(struct {
		Message    string  `json:"message"`
		RetryAfter float64 `json:"retry_after"`
		Global     bool    `json:"global"`
	}{"You are being rate limited.", seconds(wait), global})}
}
