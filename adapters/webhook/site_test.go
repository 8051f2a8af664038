package webhook_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const testPolicy = `
default: ask
rules:
  - {name: status, match: {kind: shell, command: "git status*"}, effect: allow}
  - {name: no-wipes, match: {kind: shell, command: "rm -rf *"}, effect: deny, reason: Move it to the trash instead.}
  - {name: refunds, match: {kind: http, method: POST, host: api.example.com}, effect: ask, approvers: {team: finance, count: 2}}
`

// site is the API on a real engine. Every reply that a test gets is checked against the OpenAPI document.
type site struct {
	*testkit.Kit
	t   *testing.T
	api *webhook.API
	doc document
	// ada is the admin and owns hermes. bob and cy are of finance.
	ada, bob, cy, hermes testkit.Caller
}

func newSite(t *testing.T, options ...func(*review.Config)) *site {
	t.Helper()
	return siteOn(t, testkit.New(t, options...))
}

func siteOn(t *testing.T, kit *testkit.Kit) *site {
	t.Helper()
	s := &site{Kit: kit, t: t, api: webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed, Pairings: kit.Pairings})}
	s.ada = kit.Person(identity.Person{Name: "ada", Admin: true})
	s.bob = kit.Person(identity.Person{Name: "bob", Teams: []string{"finance"}})
	s.cy = kit.Person(identity.Person{Name: "cy", Teams: []string{"finance"}})
	if kit.Enabled(review.FeatureNamedKeys) {
		s.hermes = kit.Agent("hermes", "ada")
	}
	kit.UsePolicy(testPolicy)
	served := httptest.NewRecorder()
	s.api.ServeHTTP(served, httptest.NewRequest(http.MethodGet, "/api/openapi.json", nil))
	if err := json.Unmarshal(bytes.ReplaceAll(served.Body.Bytes(), []byte("#/components/schemas/"), []byte("#/$defs/")), &s.doc); err != nil {
		t.Fatal(err)
	}
	return s
}

type document struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

type operation struct {
	Security    []map[string][]string
	Parameters  []struct{ Name, In string }
	RequestBody *payload
	Responses   map[string]payload
}

type payload struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

func (s *site) serve(r *http.Request) *httptest.ResponseRecorder {
	s.t.Helper()
	reply := httptest.NewRecorder()
	s.api.ServeHTTP(reply, r)
	method, path, _ := strings.Cut(r.Pattern, " ")
	op, routed := s.doc.Paths[path][strings.ToLower(method)]
	if !routed {
		op = s.doc.Paths["/healthz"]["get"]
	}
	status := strconv.Itoa(reply.Code)
	if reply.Code >= http.StatusBadRequest {
		status = "default"
	}
	documented, ok := op.Responses[status]
	if !ok {
		s.t.Errorf("%s: the status %d is not documented", r.Pattern, reply.Code)
	}
	if reply.Code != http.StatusNoContent {
		s.conforms(documented, reply.Header().Get("Content-Type"), reply.Body.Bytes())
	}
	return reply
}

func (s *site) conforms(documented payload, mediaType string, body []byte) {
	s.t.Helper()
	mediaType, _, _ = strings.Cut(mediaType, ";")
	content, ok := documented.Content[mediaType]
	if !ok {
		s.t.Errorf("the content type %q is not documented, for %s", mediaType, body)
	}
	if !strings.HasSuffix(mediaType, "json") || !ok {
		return
	}
	schema := content.Schema.CloneSchemas()
	schema.Defs = maps.Clone(s.doc.Components.Schemas)
	var value any
	resolved, err := schema.Resolve(nil)
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		s.t.Errorf("this is not as documented: %v\n%.2000s", err, body)
	}
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	return s.serve(r.Clone(r.Context())).Result(), nil
}

func (s *site) as(who testkit.Caller) *client.Client {
	c := client.New("http://countersign.test", who.Bearer)
	c.HTTP = &http.Client{Transport: s}
	return c
}

// reply is a response as a program sees it that knows nothing of our Go types.
type reply struct {
	*httptest.ResponseRecorder
	t      *testing.T
	fields map[string]json.RawMessage
}

// send takes a request such as "POST reviews", where a relative path is under /api/v1.
func (s *site) send(who testkit.Caller, request, body string, headers ...string) reply {
	s.t.Helper()
	return s.stream(who, request, strings.NewReader(body), headers...)
}

func (s *site) stream(who testkit.Caller, request string, body io.Reader, headers ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/api/v1/" + path
	}
	r := httptest.NewRequestWithContext(s.t.Context(), method, path, body)
	if who.Bearer != "" {
		r.Header.Set("Authorization", "Bearer "+who.Bearer)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	got := reply{ResponseRecorder: s.serve(r), t: s.t}
	if strings.HasSuffix(got.Header().Get("Content-Type"), "json") {
		if err := json.Unmarshal(got.Body.Bytes(), &got.fields); err != nil {
			s.t.Fatal(err)
		}
	}
	return got
}

// is checks the status, and pairs of a field's name and its JSON.
func (r reply) is(status int, pairs ...string) reply {
	r.t.Helper()
	if r.Code != status {
		r.t.Fatalf("status %d, want %d: %s", r.Code, status, r.Body)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := string(r.fields[pairs[i]]); got != pairs[i+1] {
			r.t.Errorf("%s is %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
	return r
}

func (r reply) refused(status int, code string, detail ...string) reply {
	r.t.Helper()
	r.is(status, "code", strconv.Quote(code), "status", strconv.Itoa(status))
	for _, part := range detail {
		if !strings.Contains(r.text("detail"), part) {
			r.t.Errorf("the detail %q lacks %q", r.text("detail"), part)
		}
	}
	return r
}

func (r reply) text(field string) string {
	r.t.Helper()
	var text string
	if err := json.Unmarshal(r.fields[field], &text); err != nil {
		r.t.Fatalf("%s: %v, in %s", field, err, r.Body)
	}
	return text
}

// as reads a successful reply into one of the client's types, for routes that the client has no call for.
func as[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal(r.is(http.StatusOK).Body.Bytes(), &value); err != nil {
		r.t.Fatal(err)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
