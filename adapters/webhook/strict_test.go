package webhook_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestABodyHasOneReading(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ path, body, detail string }{
		{"reviews", ``, "empty"},
		{"reviews", `question=q`, "at byte 0"},
		{"reviews", `{"question": "q"`, "ends before"},
		{"reviews", `{"question": "q",}`, "at byte 16"},
		{"reviews", `{"nonsense": 1, "question": `, "ends before"},
		{"reviews", `{"question": "a", "question": "b"}`, `"question" is a duplicate`},
		{"reviews", `{"question": "a", "\u0071uestion": "b"}`, `"question" is a duplicate`},
		{"reviews", `{"question": "q"} {"question": "r"}`, "goes on after"},
		{"reviews", "{\"question\": \"caf\xe9\"}", "UTF-8"},
		{"reviews", `{"question": "\ud83d"}`, "at byte"},
		{"actions", `{"action": {"kind": "tool", "tool": "pay", "input": {"to": [{"a": 1, "a": 2}]}}}`, `"action.input.to.0.a" is a duplicate`},
	} {
		s.send(s.hermes, "POST "+c.path, c.body).refused(http.StatusBadRequest, "INVALID_JSON", c.detail)
	}
	for _, c := range []struct{ path, body, detail string }{
		{"reviews", `["q"]`, "must be a JSON object"},
		{"reviews", `{"Question": "q"}`, `Unknown field "Question". The fields here are: kind, question,`},
		{"reviews", `{"question": "q", "agent": "admin"}`, `"agent"`},
		{"reviews", `{"question": "q", "IdempotencyKey": "k"}`, `"IdempotencyKey"`},
		{"reviews", `{"question": "q", "session": {"intent_vouched": true}}`, `"session.intent_vouched". The fields here are: id, turn,`},
		{"reviews", `{"question": "q", "session": "s1"}`, `"session" must be an object with any of the fields id,`},
		{"reviews", `{"question": 7}`, `"question" must be a string`},
		{"reviews", `{"question": "q", "plan": []}`, `"plan" must be an object`},
		{"reviews", `{"question": "q", "choices": "a,b"}`, `"choices" must be a list, of which each item is a string`},
		{"reviews", `{"question": "q", "choice_notes": {"yes": 1}}`, `"choice_notes.yes" must be a string`},
		{"reviews/x/answer", `{"version": 1.5}`, `"version" must be a whole number`},
		{"actions", `{"action": {"kind": "shell", "command": "ls", "Command": "rm x"}}`, `"action.Command"`},
		{"actions", `{"action": {"kind": "shell", "command": "ls"}, "outcome": "ok"}`, `"outcome"`},
		{"keys", `{"name": "x", "servce": true}`, "name, owner, service, harness, replace"},
	} {
		s.send(s.hermes, "POST "+c.path, c.body).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", c.detail)
	}
}

func TestABodyIsTakenAsToolsSendIt(t *testing.T) {
	s := newSite(t)
	for _, contentType := range []string{"", "application/x-www-form-urlencoded", "text/plain", "application/json; charset=utf-8"} {
		s.send(s.hermes, "POST reviews", "\uFEFF {\r\n\"question\": \"q\", \"context\": null}\r\n", "Content-Type", contentType, "Accept", "text/html").
			is(http.StatusCreated, "question", `"q"`)
	}
	s.send(testkit.Caller{}, "GET me", "", "Authorization", "bearer  "+s.hermes.Bearer).is(http.StatusOK, "name", `"hermes"`)
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	s := newSite(t)
	tool := func(input string) string { return `{"action": {"kind": "tool", "tool": "t", "input": ` + input + `}}` }
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	s.send(s.hermes, "POST notifications", strings.Repeat(" ", 1<<20+1)).refused(http.StatusRequestEntityTooLarge, "TOO_LARGE", "1 MiB")
	s.send(s.hermes, "POST actions", tool(nested(500))).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", "levels")
	s.send(s.hermes, "POST actions", tool(nested(100000))).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", "levels")
	s.send(s.hermes, "POST actions", tool(nested(20))).is(http.StatusOK, "decision", `"pending"`)

	body := &endless{}
	s.stream(s.hermes, "POST notifications", body).refused(http.StatusRequestEntityTooLarge, "TOO_LARGE")
	equal(t, "the bytes read of an endless body", body.read, 1<<20+1)
	s.stream(s.hermes, "POST reviews", io.MultiReader(strings.NewReader(`{"question": "q"}`), iotest.ErrReader(io.ErrUnexpectedEOF))).
		refused(http.StatusBadRequest, "INVALID_JSON", "did not arrive whole")
	if got := s.send(s.hermes, "POST reviews", `{"`+strings.Repeat("x", 100000)+`": 1}`); got.Body.Len() > 1000 {
		t.Errorf("a refusal repeats %d bytes of the request", got.Body.Len())
	}
}

func TestEveryRouteAuthenticatesBeforeItReads(t *testing.T) {
	s := newSite(t)
	guarded := 0
	for path, operations := range s.doc.Paths {
		for method, op := range operations {
			equal(t, "the security of "+path, len(op.Security) > 0, strings.HasPrefix(path, "/api/v1/"))
			if len(op.Security) == 0 {
				continue
			}
			guarded++
			request := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x") + "?limit=many"
			for _, header := range []string{"", "Bearer", "Bearer " + s.hermes.Bearer + "x", "Bearer " + s.ada.Bearer + "x", "Basic " + s.hermes.Bearer} {
				body := &endless{}
				got := s.stream(testkit.Caller{}, request, body, "Authorization", header).refused(http.StatusUnauthorized, "UNAUTHORIZED")
				equal(t, "the bytes read for "+request, body.read, 0)
				equal(t, "the challenge", got.Header().Get("WWW-Authenticate"), `Bearer realm="countersign"`)
			}
		}
	}
	if guarded < 30 {
		t.Errorf("the document has only %d guarded routes", guarded)
	}
}

func TestEveryWrongAddressGetsAProblem(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		s := siteOn(t, kit)
		s.send(s.ada, "GET /api/v2/reviews", "").refused(http.StatusNotFound, "NOT_FOUND", "openapi.json")
		s.send(s.ada, "GET reviews/", "").refused(http.StatusNotFound, "NOT_FOUND")
		s.send(s.ada, "GET reviews/nope", "").refused(http.StatusNotFound, "NOT_FOUND")
		wrong := s.send(s.ada, "GET reviews/x/answer", "").refused(http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED")
		equal(t, "Allow", wrong.Header().Get("Allow"), "POST")
		for path, detail := range map[string]string{
			"reviews/x?wiat=30s": `"wiat". This route takes: wait.`, "reviews/x?wait=30": "with a unit", "reviews/x?wait=-1s": "negative",
			"reviews?limit=ten": "limit", "reviews?limit=201": "200", "reviews?status=done": "status", "reviews?cursor=x": "cursor",
			"reviews?for_me=maybe": "for_me", "people?limit=-1": "limit", "people?cursor=x": "cursor", "me?x=1": "takes: none",
			"activity?since=yesterday": "since", "activity?until=24h": "until",
			"reviews/%00": "NUL", "reviews/%ff": "UTF-8", "reviews?agent=%00": "NUL", "reviews?agent=%ff": "UTF-8", "reviews?text=100%": "encoded",
		} {
			s.send(s.ada, "GET "+path, "").refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", detail)
		}
	})
}

// failingStore is a real store whose writes can be made to fail.
type failingStore struct {
	review.Store
	fail func() error
}

func (s *failingStore) Write(ctx context.Context, fn func(review.Tx) error) error {
	if s.fail != nil {
		return s.fail()
	}
	return s.Store.Write(ctx, fn)
}

func TestAFailureOfOursIsLoggedAndNeverAnAllow(t *testing.T) {
	s := newSite(t)
	store := &failingStore{Store: storagetest.Open(t, s.Database)}
	var log bytes.Buffer
	engine := testkit.Must(review.Open(t.Context(), store, review.Config{Secret: testkit.Secret}))(t)
	s.api = webhook.New(webhook.Config{Engine: engine, Feed: s.Feed, Log: slog.New(slog.NewTextHandler(&log, nil))})
	const allowed = `{"action": {"kind": "shell", "command": "git status --planted"}}`

	for _, fail := range []func() error{func() error { return errors.New("disk is full") }, func() error { panic("disk is full") }} {
		log.Reset()
		store.fail = fail
		got := s.send(s.hermes, "POST actions", allowed).refused(http.StatusServiceUnavailable, "UNAVAILABLE")
		equal(t, "Retry-After", got.Header().Get("Retry-After"), "1")
		if strings.Contains(got.Body.String(), "disk") || !strings.Contains(log.String(), "disk is full") || !strings.Contains(log.String(), "POST /api/v1/actions") {
			t.Errorf("the cause belongs in the log alone:\n%s\n%s", got.Body, &log)
		}
		if strings.Contains(log.String(), s.hermes.Bearer) || strings.Contains(log.String(), "planted") {
			t.Errorf("the log holds the request: %s", &log)
		}
	}
	store.fail = nil
	s.send(s.hermes, "POST actions", allowed).is(http.StatusOK, "decision", `"allow"`)
}
