package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/review/permit"
)

// Feature is something that an operator can withhold.
type Feature string

// The features.
const (
	FeatureReviews   Feature = "reviews"
	FeatureNotify    Feature = "notify"
	FeatureNamedKeys Feature = "named-keys"
	FeatureWeb       Feature = "web"
)

// Features lists all that can be withheld.
func Features() []Feature {
	return []Feature{FeatureReviews, FeatureNotify, FeatureNamedKeys, FeatureWeb}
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
	// Surfaces are the chat platforms that get cards.
	Surfaces []Via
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

	// OnClosed is told of each review that this node closes. It must not block.
	OnClosed func(*Review)
	Now      func() time.Time
	Logger   *slog.Logger
}

// Engine holds every rule of the product. Each method checks its actor itself, and fails with
// an *Error for anything that the caller can mend.
type Engine struct {
	store  Store
	config Config
	keys   keyring
	signer *permit.Signer

	policy      atomic.Pointer[policyInForce]
	hub         *hub
	rates       rates
	unsealed    chan struct{}
	outdated    chan struct{}
	followed    int64
	explaining  chan struct{}
	background  sync.WaitGroup
	backfilled  atomic.Bool
	policySwept atomic.Int64
	// standingSwept is when keys and votes were last swept.
	standingSwept atomic.Pointer[time.Time]
}

// Open checks that the secret is the database's own, and puts the starter policy in force
// where there is none. Call Run to serve; operator commands need not.
func Open(ctx context.Context, store Store, config Config) (*Engine, error) {
	e, err := newEngine(store, config)
	if err != nil {
		return nil, err
	}
	if err := e.write(ctx, server, (*commit).install); err != nil {
		return nil, err
	}
	if e.keys.retired, err = e.keys.readRetired(store.Reader(ctx)); err != nil {
		return nil, err
	}
	if e.followed, _, err = store.Reader(ctx).Chain().Progress(); err != nil {
		return nil, fmt.Errorf("read the record: %w", err)
	}
	return e, nil
}

func newEngine(store Store, config Config) (*Engine, error) {
	config.PublicURL = strings.TrimRight(config.PublicURL, "/")
	config.EscalateAfter = slices.Compact(slices.Sorted(slices.Values(config.EscalateAfter)))
	config.ActionTTL = cmp.Or(config.ActionTTL, 24*time.Hour)
	config.PermitTTL = cmp.Or(config.PermitTTL, 15*time.Minute)
	config.ModelTimeout = cmp.Or(config.ModelTimeout, 20*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	keys, err := deriveKeys(config.Secret)
	if err != nil {
		return nil, err
	}
	return &Engine{
		store: store, config: config, keys: keys, signer: permit.NewSigner(keys.permitSeed),
		hub: newHub(), unsealed: make(chan struct{}, 1), explaining: make(chan struct{}, maxExplanations),
		outdated: make(chan struct{}),
	}, nil
}

const settingSecretCheck = "secret_check"

// ErrOtherSecret means that the database was set up with another secret.
var ErrOtherSecret = errors.New("this database was set up with another secret")

func (c *commit) install() error {
	if err := c.Lock(adminLock); err != nil {
		return err
	}
	stored, err := c.Settings().Get(settingSecretCheck)
	switch {
	case errors.Is(err, ErrNoRow):
		if err := c.Settings().Set(settingSecretCheck, c.keys.check); err != nil {
			return err
		}
		return c.installStarterPolicy()
	case err != nil:
		return err
	case stored != c.keys.check:
		return ErrOtherSecret
	}
	return nil
}

// Now is the engine's time.
func (e *Engine) Now() time.Time { return e.config.Now().UTC().Truncate(time.Microsecond) }

// Ready fails while the database does not answer, and once the secret has been rotated.
func (e *Engine) Ready(ctx context.Context) error { return e.keys.inForce(e.store.Reader(ctx)) }

// Enabled reports whether the operator offers a feature.
func (e *Engine) Enabled(f Feature) bool { return !slices.Contains(e.config.Disabled, f) }

func (e *Engine) offers(f Feature) error {
	if e.Enabled(f) {
		return nil
	}
	return refuse(CodeFeatureNotAvailable, "This server withholds %q. Its operator can take that out of COUNTERSIGN_DISABLE.", f)
}

// JWKS is the key set that permits are checked against.
func (e *Engine) JWKS() []byte { return e.signer.JWKS() }

// CallbackKey is the key that signs callbacks. Receivers are given it; it reveals no other key.
func (e *Engine) CallbackKey() []byte { return e.keys.callback }

// PublicURL is the address that links use, with no slash at its end.
func (e *Engine) PublicURL() string { return e.config.PublicURL }

// ReviewURL is a review's page.
func (e *Engine) ReviewURL(id string) string { return e.config.PublicURL + "/reviews/" + id }

// ArtifactURL is an artifact's page.
func (e *Engine) ArtifactURL(artifactType, id string) string {
	return e.config.PublicURL + "/artifacts/" + artifactType + "/" + url.PathEscape(id)
}

// BadgeURL is the unguessable address of an artifact's badge.
func (e *Engine) BadgeURL(a *Artifact) string {
	return e.config.PublicURL + "/badges/" + a.BadgeToken + ".svg"
}
