// Package slacktest is a strict, stateful Slack on loopback. It serves the Web API and Socket Mode,
// delivers signed HTTP requests, and refuses what Slack refuses. Tests act on it as people do: they
// read messages, click buttons and fill in modals.
//
// It shares no code with slack-go, so that a fault of that library shows. Where Slack's rule is not
// documented, it takes the harshest reading that has been reported.
package slacktest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// What a new workspace has.
const (
	Team          = "T0HOME"
	Channel       = "C0REVIEWS"
	BotUser       = "U0BOT"
	BotToken      = "xoxb" + "-loopback-bot"
	AppToken      = "xapp" + "-loopback-app"
	SigningSecret = "loopback" + "-signing-secret"

	botID = "B0BOT"
	appID = "A0APP"
)

// Server is one workspace with the app installed. It is safe for concurrent use.
type Server struct {
	http   *httptest.Server
	client *http.Client
	closed chan struct{}
	stop   sync.Once

	mu         sync.Mutex
	changed    chan struct{}
	serial     int
	skew       time.Duration
	random     *rand.Rand
	violations []string

	workspace
	fileStore
	messages  []*message
	whispers  []*message
	modals    map[string]*view
	homes     map[string]*view
	triggers  map[string]*trigger
	responses map[string]*responseURL

	faults     []*Fault
	calls      map[string]int
	limiters   map[string]*rate.Limiter
	unlimited  bool
	messageCap int

	endpoints []string
	tickets   map[string]bool
	sockets   []*socket
	acks      map[string]chan []byte

	socketModeOff, flapping bool
	foreignSockets          int
}

// New starts a Server that ends with the test, and fails the test for each of its Violations.
func New(t testing.TB) *Server {
	s := Start()
	t.Cleanup(func() {
		s.Close()
		for _, violation := range s.Violations() {
			t.Errorf("Slack: %s", violation)
		}
	})
	return s
}

// Start starts a Server outside a test. The caller closes it.
func Start() *Server {
	s := &Server{
		client:     &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
		closed:     make(chan struct{}),
		changed:    make(chan struct{}),
		random:     rand.New(rand.NewPCG(1, 2)),
		workspace:  newWorkspace(),
		fileStore:  fileStore{uploads: map[string]*upload{}, scanLooks: 1},
		modals:     map[string]*view{},
		homes:      map[string]*view{},
		triggers:   map[string]*trigger{},
		responses:  map[string]*responseURL{},
		calls:      map[string]int{},
		limiters:   map[string]*rate.Limiter{},
		messageCap: defaultMessageCap,
		tickets:    map[string]bool{},
		acks:       map[string]chan []byte{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("POST /respond/{id}", s.serveResponseURL)
	mux.HandleFunc("POST /upload/{id}", s.serveUpload)
	mux.HandleFunc("GET /link/{ticket}", s.serveSocket)
	s.http = httptest.NewServer(mux)
	return s
}

// Close ends every connection.
func (s *Server) Close() {
	s.stop.Do(func() {
		close(s.closed)
		s.DropSockets()
		s.http.Close()
	})
}

// APIURL is the value for COUNTERSIGN_SLACK_API_URL.
func (s *Server) APIURL() string { return s.http.URL + "/api/" }

// SocketEnv is the environment that connects a binary to this workspace by Socket Mode.
func (s *Server) SocketEnv() []string {
	return []string{
		"COUNTERSIGN_SLACK_API_URL=" + s.APIURL(),
		"COUNTERSIGN_SLACK_BOT_TOKEN=" + BotToken,
		"COUNTERSIGN_SLACK_CHANNEL=" + Channel,
		"COUNTERSIGN_SLACK_APP_TOKEN=" + AppToken,
	}
}

// Violations lists what the app sent that no correct app sends, such as invalid blocks, and forgets it.
func (s *Server) Violations() []string {
	defer s.change()()
	violations := s.violations
	s.violations = nil
	return violations
}

// Advance moves Slack's clock, which ages triggers and response URLs and refills rate limits.
func (s *Server) Advance(d time.Duration) {
	defer s.change()()
	s.skew += d
}

// Wait blocks until done is true. It asks again after each change in the workspace.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// WaitMessage waits for a message, in any channel or thread, that contains all the given texts.
func (s *Server) WaitMessage(ctx context.Context, texts ...string) (Message, error) {
	return s.waitAmong(ctx, s.Messages, texts)
}

func (s *Server) waitAmong(ctx context.Context, list func() []Message, texts []string) (Message, error) {
	var found Message
	err := s.Wait(ctx, func() bool {
		for _, m := range slices.Backward(list()) {
			if m.Has(texts...) {
				found = m
				return true
			}
		}
		return false
	})
	if err != nil {
		var seen strings.Builder
		for _, m := range list() {
			fmt.Fprintf(&seen, "\n--- %s %s\n%.1500s", m.Channel, m.TS, m.Text)
		}
		return found, fmt.Errorf("no Slack message has %.200q: %w%s", texts, err, seen.String())
	}
	return found, nil
}

// change locks the state. The function that it returns unlocks it and wakes every Wait.
func (s *Server) change() func() {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *Server) read() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew) }

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}

func (s *Server) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}
