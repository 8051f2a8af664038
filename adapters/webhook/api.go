// Package webhook is the HTTP API. It translates between the wire types of package client and
// the engine, which makes every decision.
package webhook

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Config is what the API needs. All but Engine and Feed is optional.
type Config struct {
	Engine  *review.Engine
	Feed    *feed.Feed
	Version string
	Log     *slog.Logger
	// Mounted is asked on each request for the capabilities.
	Mounted func() Mounted
	Files   client.ServerFiles
	// Pairings lets a command get a key by a sign-in in the browser.
	Pairings *pairing.Desk
	// Capacity is the node's, which other adapters share.
	Capacity *intake.Capacity
}

// Mounted is what works right now, beside the API.
type Mounted struct {
	// Surfaces holds each chat platform, web, gate and callback. One that is left out is not mounted.
	Surfaces   map[string]bool
	AutoReview bool
	MCP        client.MCP
}

// API serves the routes. It gives each reply its time once that is ready, since a wait outlasts the server's deadline.
type API struct {
	engine   *review.Engine
	feed     *feed.Feed
	wire     wire
	log      *slog.Logger
	version  string
	mounted  func() Mounted
	files    client.ServerFiles
	capacity *intake.Capacity

	mux  *http.ServeMux
	huma huma.API
	parking
}

// New registers every route.
func New(config Config) *API {
	a := &API{
		engine: config.Engine, feed: config.Feed, wire: wire{config.Engine}, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		version: cmp.Or(config.Version, "dev"), mounted: config.Mounted, files: config.Files, mux: http.NewServeMux(),
		capacity: cmp.Or(config.Capacity, intake.NewCapacity()),
	}
	a.huma = humago.New(a.mux, huma.Config{
		OpenAPI:       a.newDocument(),
		Formats:       map[string]huma.Format{"application/json": {Marshal: Encode}, "json": {Marshal: Encode}},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{rewordParameters},
	})
	a.routeReviews()
	a.routeQueue()
	a.routeAttachments()
	a.routeActions()
	a.routeSessions()
	a.routeBudgets()
	a.routeGrants()
	a.routePauses()
	a.routeNotifications()
	a.routeArtifacts()
	a.routeActivity()
	a.routePolicy()
	a.routePeople()
	a.routeKeys()
	a.routePairings(config.Pairings)
	a.routeOpen()
	a.finishDocument()
	a.mux.HandleFunc("/", a.noRoute)
	return a
}

// Mount gives the API its paths on a mux that it shares.
func (a *API) Mount(mux *http.ServeMux) {
	for _, pattern := range []string{"/api/", "/badges/", "/healthz", "/readyz", "/.well-known/jwks.json"} {
		mux.Handle(pattern, a)
	}
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer a.recoverPanic(w, r)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if !readable(r.URL) {
		newProblem(refuse.With(refuse.CodeInvalidRequest, "The URL is not well encoded. Percent-encode UTF-8 text, with no NUL in it.")).write(w)
		return
	}
	if r.URL.Query().Has("wait") && r.Method != http.MethodHead {
		w = &parkable{ResponseWriter: w}
	}
	a.mux.ServeHTTP(w, r)
}

// readable keeps from the database what it can't take as text.
func readable(u *url.URL) bool {
	query, err := url.QueryUnescape(u.RawQuery)
	return err == nil && utf8.ValidString(u.Path) && utf8.ValidString(query) &&
		!strings.ContainsRune(u.Path, 0) && !strings.ContainsRune(query, 0)
}

func (a *API) recoverPanic(w http.ResponseWriter, r *http.Request) {
	if cause := recover(); cause != nil {
		a.explain(r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())).write(w)
	}
}
