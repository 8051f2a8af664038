package review

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Feature is something that an operator can withhold.
type Feature string

// The features.
const (
	FeatureReviews   Feature = "reviews"
	FeatureNotify    Feature = "notify"
	FeatureNamedKeys Feature = "named-keys"
	FeatureOwnKeys   Feature = "own-keys"
	FeatureWeb       Feature = "web"
)

// Features lists all that can be withheld.
func Features() []Feature {
	return []Feature{FeatureReviews, FeatureNotify, FeatureNamedKeys, FeatureWeb, FeatureOwnKeys}
}

// Limits keep one agent from burying people or starving other agents. Zero means no limit.
type Limits struct {
	// Rate is in requests a second, on each node. Twice as many may come at once.
	Rate int
	// OpenReviews counts across all nodes.
	OpenReviews int
	// Waits counts on each node.
	Waits int
}

// Config is what an Engine needs besides its store.
type Config struct {
	// Secret is the root of all signing and hashing keys.
	Secret string
	// PublicURL is the address that links use.
	PublicURL string
	// DataDir is the folder that the starter policy keeps agents out of.
	DataDir string
	// Platforms are all the chat platforms that people and policies may name. Surfaces are those that get cards.
	Platforms platform.List
	Surfaces  []identity.Via
	// DefaultChannels names each surface's default channel, where nothing private goes even if the policy gives it to a team.
	DefaultChannels platform.IDs
	// SingleSignOn says that an identity provider is set up.
	SingleSignOn bool
	// EscalateAfter holds the ages at which an open review causes a warning.
	EscalateAfter        []time.Duration
	ActionTTL, PermitTTL time.Duration
	// OpenQuestions lets every full member of the channel answer plain questions.
	OpenQuestions bool
	Disabled      []Feature
	Limits        Limits
	// CheckCallback says why a callback URL is not allowed. Without it, none is.
	CheckCallback func(rawURL string) error

	// Without an Assessor, what Auto Review would weigh goes to people.
	Assessor     Assessor
	Explainer    Explainer
	ModelTimeout time.Duration

	// OnClosed is told of each review that this node closes: at least its ID, kind, status, answer, and when it was
	// created and closed. It must not block.
	OnClosed func(*Review)
	Now      func() time.Time
	Logger   *slog.Logger
}

// WithDefaults fills in what is unset, and puts the rest in normal form.
func (c Config) WithDefaults() Config {
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.EscalateAfter = slices.Compact(slices.Sorted(slices.Values(c.EscalateAfter)))
	c.ActionTTL = cmp.Or(c.ActionTTL, 24*time.Hour)
	c.PermitTTL = cmp.Or(c.PermitTTL, 15*time.Minute)
	c.ModelTimeout = cmp.Or(c.ModelTimeout, 20*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	clock := c.Now
	if clock == nil {
		clock = time.Now
	}
	// Times are stored in microseconds, and have to read back the same.
	c.Now = func() time.Time { return clock().UTC().Truncate(time.Microsecond) }
	return c
}

// Engine runs the life of a review. A method that takes an actor checks it, and fails with
// a *refuse.Error for anything that the caller can mend.
type Engine struct {
	store    Store
	config   Config
	keys     ledger.Keyring
	ledger   *ledger.Ledger
	identity *identity.Directory
	signer   *permit.Signer

	rulebook      *Rulebook
	hub           *hub
	watchers      watchers
	queued        chan Lane
	unsealed      chan struct{}
	outdated      chan struct{}
	followed      int64
	explaining    chan struct{}
	background    sync.WaitGroup
	backfilled    atomic.Bool
	peopleSwept   atomic.Pointer[string]
	policySwept   atomic.Int64
	standingSwept atomic.Bool
	releasesSwept atomic.Bool
	totalsSwept   atomic.Bool
	changedKeys   changedKeys
}

// Open checks that the secret is the database's own, and puts the starter policy in force
// where there is none. Call Run to serve; operator commands need not.
func Open(ctx context.Context, store Store, config Config) (*Engine, error) {
	keys, err := ledger.DeriveKeys(config.Secret)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		store: store, config: config.WithDefaults(), keys: keys, ledger: ledger.New(store.Ledger(), keys), signer: permit.NewSigner(keys.PermitSeed()),
		hub: newHub(), queued: make(chan Lane, queuedRoom), unsealed: make(chan struct{}, 1), explaining: make(chan struct{}, maxExplanations),
		outdated: make(chan struct{}),
	}
	e.identity, e.rulebook = e.newDirectory(), &Rulebook{store: store, platforms: e.config.Platforms}
	if err := e.write(ctx, server, (*commit).install); err != nil {
		return nil, err
	}
	if e.keys, err = keys.WithRetired(store.Reader(ctx).Settings()); err != nil {
		return nil, err
	}
	if e.followed, _, err = store.Reader(ctx).Chain().Progress(); err != nil {
		return nil, fmt.Errorf("read the record: %w", err)
	}
	return e, nil
}

func (c *commit) install() error {
	if err := c.Lock(identity.AdminLock); err != nil {
		return err
	}
	if isNew, err := c.keys.Install(c.Settings()); !isNew || err != nil {
		return err
	}
	return c.installStarterPolicy()
}

// Identity is the directory that tells who calls this engine.
func (e *Engine) Identity() *identity.Directory { return e.identity }

// Ledger is the record that this engine writes to.
func (e *Engine) Ledger() *ledger.Ledger { return e.ledger }

// Rulebook is the policy that this engine applies.
func (e *Engine) Rulebook() *Rulebook { return e.rulebook }

// URLs makes the addresses of this installation's pages.
func (e *Engine) URLs() URLs { return URLs{Base: e.config.PublicURL} }

// Now is the engine's time.
func (e *Engine) Now() time.Time { return e.config.Now() }

// Ready fails while the database does not answer, and once the secret has been rotated.
func (e *Engine) Ready(ctx context.Context) error {
	return e.keys.InForce(e.store.Reader(ctx).Settings())
}

// Outdated is closed when Run has ended because the secret was rotated. The node should stop.
func (e *Engine) Outdated() <-chan struct{} { return e.outdated }

// Enabled reports whether the operator offers a feature.
func (e *Engine) Enabled(f Feature) bool { return !slices.Contains(e.config.Disabled, f) }

func (e *Engine) offers(f Feature) error {
	if e.Enabled(f) {
		return nil
	}
	return refuse.With(refuse.CodeFeatureNotAvailable, "This server withholds %q. Its operator can take that out of COUNTERSIGN_DISABLE.", f)
}

// JWKS is the key set that permits are checked against.
func (e *Engine) JWKS() []byte { return e.signer.JWKS() }

// offersTo withholds reviews from agents alone, so that people can still clear the queue.
func (e *Engine) offersTo(actor identity.Actor) error {
	if actor.Key == nil {
		return nil
	}
	return e.offers(FeatureReviews)
}
