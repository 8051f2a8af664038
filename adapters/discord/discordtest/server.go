// Package discordtest is a strict, stateful stand-in for Discord on a loopback port. It serves the REST API and the
// Gateway, delivers signed interactions over HTTP, refuses what Discord is documented to refuse, and lets a test act
// as a person in the server. Where Discord's behaviour is not documented, it takes the stricter reading.
package discordtest

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// The application, server and channel that every Server starts with.
const (
	Token     = "fake-discord" + ".bot" + ".token"
	AppID     = "1100000000000000001"
	BotID     = "1100000000000000002"
	GuildID   = "1100000000000000003"
	ChannelID = "1100000000000000004"

	botRoleID = "1100000000000000005"
	ownerID   = "1100000000000000006"
	firstID   = 1200000000000000000
)

// Permission is a set of Discord permission bits.
type Permission int64

// The permissions that the fake enforces.
const (
	ViewChannel   Permission = 1 << 10
	SendMessages  Permission = 1 << 11
	EmbedLinks    Permission = 1 << 14
	AttachFiles   Permission = 1 << 15
	ReadHistory   Permission = 1 << 16
	CreateThreads Permission = 1 << 35
	SendInThreads Permission = 1 << 38

	// WithoutThreads is what the first release's invitation asked for.
	WithoutThreads = ViewChannel | SendMessages | EmbedLinks | AttachFiles | ReadHistory
	invited        = WithoutThreads | CreateThreads | SendInThreads
)

// Server is one Discord application installed in one guild. It is safe for concurrent use.
type Server struct {
	http   *httptest.Server
	key    ed25519.PrivateKey
	closed chan struct{}
	stop   sync.Once

	mu           sync.Mutex
	changed      chan struct{}
	skew         time.Duration
	lastID       int64
	granted      Permission
	fileLimit    int
	uploads      int
	forbidden    int
	channels     map[string]*channel
	roles        map[string]role
	users        map[string]*User
	messages     map[string]*stored
	nonces       map[string]*stored
	interactions map[string]*Interaction // by token
	commands     []command
	endpoint     string
	gateway      gateway
	limits       limiter
	faults       []*Fault
	requests     []string
	violations   []string
}

type channel struct {
	id        string
	recipient *User    // set for a direct message
	parent    *channel // set for a thread
	denied    Permission
	messages  []*stored
	threads   []*channel // those started from its messages

	name             string
	archived, locked bool
}

type role struct {
	name        string
	mentionable bool
}

// New starts a Server that stops with the test, and fails the test if any violation is left untaken.
func New(t testing.TB) *Server {
	t.Helper()
	s := Start()
	t.Cleanup(func() {
		s.Close()
		for _, violation := range s.TakeViolations() {
			t.Errorf("Discord refused a request: %s", violation)
		}
	})
	return s
}

// Start starts a Server outside a test. The caller closes it.
func Start() *Server {
	s := &Server{
		key:          ed25519.NewKeyFromSeed([]byte("discordtest signs with this seed")),
		closed:       make(chan struct{}),
		changed:      make(chan struct{}),
		lastID:       firstID,
		granted:      invited,
		fileLimit:    maxFileBytes,
		channels:     map[string]*channel{ChannelID: {id: ChannelID}},
		roles:        map[string]role{},
		users:        map[string]*User{},
		messages:     map[string]*stored{},
		nonces:       map[string]*stored{},
		interactions: map[string]*Interaction{},
		gateway:      gateway{connections: map[*connection]bool{}, sessions: map[string]*session{}, heartbeat: 41250 * time.Millisecond},
		limits:       limiter{perChannel: 25, window: time.Second, windows: map[string]*window{}},
	}
	s.http = httptest.NewServer(s.routes())
	return s
}

// Close stops the server and frees every stalled request.
func (s *Server) Close() {
	s.stop.Do(func() {
		close(s.closed)
		s.DropConnections()
		s.http.Close()
	})
}

// URL is the value for DISCORD_API_URL.
func (s *Server) URL() string { return s.http.URL + "/api/" }

// PublicKey is the value for DISCORD_PUBLIC_KEY.
func (s *Server) PublicKey() string { return hex.EncodeToString(s.key[ed25519.SeedSize:]) }

// Env holds the settings that connect a Countersign binary over the Gateway. For signed HTTP, add
// COUNTERSIGN_DISCORD_PUBLIC_KEY and call SetEndpoint once the binary listens.
func (s *Server) Env() []string {
	return []string{
		"COUNTERSIGN_DISCORD_API_URL=" + s.URL(),
		"COUNTERSIGN_DISCORD_BOT_TOKEN=" + Token,
		"COUNTERSIGN_DISCORD_GUILD=" + GuildID,
		"COUNTERSIGN_DISCORD_CHANNEL=" + ChannelID,
	}
}

// AddChannel adds a text channel and returns its ID.
func (s *Server) AddChannel() string {
	defer s.write()()
	id := s.newID()
	s.channels[id] = &channel{id: id}
	return id
}

// AddRole adds a role and returns its ID.
func (s *Server) AddRole(name string, mentionable bool) string {
	defer s.write()()
	id := s.newID()
	s.roles[id] = role{name: name, mentionable: mentionable}
	return id
}

// Grant sets the permissions of the bot's role. It starts with those of the invitation, and @everyone has none.
func (s *Server) Grant(granted Permission) {
	defer s.write()()
	s.granted = granted
}

// Forbidden counts the answers of 403, of which too many get an address banned.
func (s *Server) Forbidden() int {
	defer s.read()()
	return s.forbidden
}

// Deny sets the permissions that a channel's overwrite takes from the bot. Zero gives them all back.
func (s *Server) Deny(channelID string, denied Permission) {
	defer s.write()()
	s.channels[channelID].denied = denied
}

// Advance moves Discord's clock, which ages nonces, interaction tokens and rate-limit windows.
func (s *Server) Advance(d time.Duration) {
	defer s.write()()
	s.skew += d
}

// Requests lists the REST requests so far, each as its method and route pattern without the version prefix.
func (s *Server) Requests() []string {
	defer s.read()()
	return append([]string(nil), s.requests...)
}

// TakeViolations returns and forgets the refusals that only a bug in the client can cause, such as an invalid body.
func (s *Server) TakeViolations() []string {
	defer s.write()()
	taken := s.violations
	s.violations = nil
	return taken
}

// Wait blocks until done reports true. It asks again after every change; done may call the Server's readers.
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
			return fmt.Errorf("waiting on the fake Discord: %w", ctx.Err())
		}
	}
}

func (s *Server) read() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// write locks the state; unlocking wakes every Wait.
func (s *Server) write() (unlock func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew) }

func (s *Server) newID() string {
	s.lastID++
	return strconv.FormatInt(s.lastID, 10)
}

func (s *Server) allows(c *channel, needed Permission) bool {
	switch {
	case c.recipient != nil:
		return true
	case c.parent == nil:
		return (s.granted&^c.denied)&needed == needed
	case needed == SendMessages:
		needed = SendInThreads
	}
	return s.allows(c.parent, needed)
}
