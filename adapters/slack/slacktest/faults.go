package slacktest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Fault makes Web API calls go wrong. With none of Status, Error and Hangup, a call succeeds after its stall.
type Fault struct {
	// Method is the Web API method that it hits, a family such as "chat.", "upload" or "response_url". Empty hits all.
	Method string
	// Times is how many calls it hits; 0 means all, until it is healed.
	Times int
	// Stored lets the call take effect first, so that only the caller thinks that it failed.
	Stored bool
	// Stall delays the call. Hold keeps it until the fault is healed or the caller gives up.
	Stall time.Duration
	Hold  bool
	// Status is the HTTP status. A 429 carries RetryAfter, in whole seconds, unless that is 0.
	Status     int
	RetryAfter time.Duration
	// Error is a code that comes with HTTP 200, such as "fatal_error".
	Error string
	// Hangup closes the connection with no response.
	Hangup bool

	hits   int
	healed chan struct{}
}

// Inject adds a fault, and returns the function that heals it.
func (s *Server) Inject(f Fault) (heal func()) {
	defer s.change()()
	f.healed = make(chan struct{})
	s.faults = append(s.faults, &f)
	return func() {
		defer s.change()()
		if i := slices.Index(s.faults, &f); i >= 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
			close(f.healed)
		}
	}
}

// Outage answers every call with 503 and drops the sockets, until it is healed.
func (s *Server) Outage() (heal func()) {
	heal = s.Inject(Fault{Status: http.StatusServiceUnavailable})
	s.DropSockets()
	return heal
}

// LiftRateLimits stops counting calls, for tests that send more than Slack would take in their time.
func (s *Server) LiftRateLimits() {
	defer s.change()()
	s.unlimited = true
}

// SetMessageCap moves the undocumented limit on a whole message's text, in UTF-16 units.
func (s *Server) SetMessageCap(units int) {
	defer s.change()()
	s.messageCap = units
}

// Calls counts the calls of a Web API method so far, refused ones too.
func (s *Server) Calls(method string) int {
	defer s.read()()
	return s.calls[method]
}

func (s *Server) faultFor(method string) *Fault {
	defer s.change()()
	s.calls[method]++
	for _, f := range s.faults {
		if strings.HasPrefix(method, f.Method) && (f.Times == 0 || f.hits < f.Times) {
			f.hits++
			return f
		}
	}
	return nil
}

func (s *Server) withFaults(w http.ResponseWriter, r *http.Request, method string, serve func(http.ResponseWriter)) {
	f := s.faultFor(method)
	if f == nil {
		serve(w)
		return
	}
	stored := httptest.NewRecorder()
	if f.Stored {
		serve(stored)
	}
	switch {
	case !s.stall(r, f), f.Hangup:
		panic(http.ErrAbortHandler)
	case f.Status != 0:
		if f.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
		}
		w.WriteHeader(f.Status)
	case f.Error != "":
		writeReply(w, refusal(f.Error))
	case f.Stored:
		w.Header().Set("Content-Type", stored.Header().Get("Content-Type"))
		w.Header().Set("Retry-After", stored.Header().Get("Retry-After"))
		w.WriteHeader(stored.Code)
		_, _ = stored.Body.WriteTo(w)
	default:
		serve(w)
	}
}

// stall reports whether the caller is still there afterwards.
func (s *Server) stall(r *http.Request, f *Fault) bool {
	var over <-chan time.Time
	if !f.Hold {
		over = time.After(f.Stall)
	}
	select {
	case <-over:
	case <-f.healed:
	case <-r.Context().Done():
		return false
	case <-s.closed:
		return false
	}
	return true
}
