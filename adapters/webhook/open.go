package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	jsonType     = "application/json"
	readyTimeout = 2 * time.Second
)

// openRoute is a GET that needs no key. It ignores its query, which caches and probes add to.
type openRoute struct {
	path, id, summary, mediaType string
	// reply is the type that the document describes.
	reply  reflect.Type
	params []*huma.Param
	serve  func(*http.Request) ([]byte, error)
}

func (a *API) routeOpen() {
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(a.huma.OpenAPI()) })
	object, text := reflect.TypeFor[map[string]json.RawMessage](), reflect.TypeFor[string]()
	for _, rt := range []openRoute{
		{"/healthz", "health", "Say that the process runs", jsonType, reflect.TypeFor[health](), nil,
			func(*http.Request) ([]byte, error) { return marshal(health{Status: "ok"}) }},
		{"/readyz", "readiness", "Say that the database answers, and that the server is not stopping", jsonType, reflect.TypeFor[health](), nil, a.ready},
		{"/api/capabilities", "capabilities", "Say what is mounted, and what is withheld", jsonType, reflect.TypeFor[client.Capabilities](), nil,
			func(*http.Request) ([]byte, error) { return marshal(a.capabilities()) }},
		{"/api/openapi.json", "openapi", "Describe this API", jsonType, object, nil,
			func(*http.Request) ([]byte, error) { return document() }},
		{"/.well-known/jwks.json", "jwks", "List the public keys that permits are checked against", jsonType, object, nil,
			func(*http.Request) ([]byte, error) { return a.engine.JWKS(), nil }},
		{"/badges/{file}", "badge", "Draw an artifact's state", "image/svg+xml", text,
			[]*huma.Param{{Name: "file", In: "path", Required: true, Description: "The end of the artifact's badge_url.", Schema: &huma.Schema{Type: huma.TypeString}}}, a.badge},
	} {
		a.handleOpen(rt)
	}
}

func (a *API) handleOpen(rt openRoute) {
	responses := a.refusals()
	responses["200"] = &huma.Response{Description: "OK", Content: a.content(rt.mediaType, rt.reply)}
	a.huma.OpenAPI().AddOperation(&huma.Operation{
		Method: http.MethodGet, Path: rt.path, OperationID: rt.id, Summary: rt.summary, Description: anyone,
		Tags: []string{"server"}, Parameters: rt.params, Responses: responses,
	})
	a.mux.HandleFunc("GET "+rt.path, func(w http.ResponseWriter, r *http.Request) {
		body, err := rt.serve(r)
		if err != nil {
			a.explain(r, err).write(w)
			return
		}
		w.Header().Set("Content-Type", rt.mediaType)
		_, _ = w.Write(body) // Only a caller who has left can make this fail.
	})
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) ready(r *http.Request) ([]byte, error) {
	select {
	case <-a.engine.Ending():
		return nil, refuse.With(refuse.CodeUnavailable, "The server is stopping. Try another node, or again shortly.")
	default:
	}
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if err := a.engine.Ready(ctx); err != nil {
		return nil, err
	}
	return marshal(health{Status: "ok"})
}

func (a *API) capabilities() client.Capabilities {
	var mounted Mounted
	if a.mounted != nil {
		mounted = a.mounted()
	}
	c := client.Capabilities{
		Version: a.version, AgentIdentity: client.AgentIdentity{Mode: client.IdentityNamedKeys},
		Reviews: a.engine.Enabled(review.FeatureReviews), Notifications: a.engine.Enabled(review.FeatureNotify),
		Surfaces:   map[string]bool{"web": false, "gate": false, "callback": false},
		AutoReview: mounted.AutoReview, MCP: mounted.MCP,
	}
	for _, p := range a.engine.Identity().Platforms() {
		c.Surfaces[p.Name] = false
	}
	maps.Copy(c.Surfaces, mounted.Surfaces)
	if !a.engine.Enabled(review.FeatureNamedKeys) {
		c.AgentIdentity.Mode = client.IdentitySingleKey
	}
	for _, feature := range review.Features() {
		if !a.engine.Enabled(feature) {
			c.Disabled = append(c.Disabled, string(feature))
		}
	}
	return c
}

// badgeImage holds none of an agent's text, so it shows nothing but the state to whoever has its URL.
const badgeImage = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="review: %[2]s">` +
	`<title>review: %[2]s</title><rect width="%[1]d" height="20" rx="3" fill="%[3]s"/>` +
	`<path d="M3 0h47v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#3d444d"/>` +
	`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">` +
	`<text x="25" y="14">review</text><text x="%[4]d" y="14">%[2]s</text></g></svg>`

func (a *API) badge(r *http.Request) ([]byte, error) {
	state, err := a.feed.Badge(r.Context(), strings.TrimSuffix(r.PathValue("file"), ".svg"))
	if err != nil {
		return nil, err
	}
	label, color := "not reviewed", "#59636e"
	switch state {
	case review.ArtifactUnderReview:
		label, color = "under review", "#9a6700"
	case review.ArtifactApproved:
		label, color = "approved", "#1a7f37"
	case review.ArtifactDenied:
		label, color = "denied", "#cf222e"
	case review.ArtifactChangesRequested:
		label, color = "changes requested", "#bc4c00"
	}
	const left, letter, padding = 50, 6, 16
	right := len(label)*letter + padding
	return fmt.Appendf(nil, badgeImage, left+right, label, color, left+right/2), nil
}
