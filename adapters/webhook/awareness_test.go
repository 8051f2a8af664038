package webhook_test

import (
	"encoding/xml"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestNotificationsAreStoredAndLimited(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	for range review.NotificationsPerMinute {
		s.send(s.hermes, "POST notifications", `{"title": "Done", "body": "All of it.", "level": "warning"}`).
			is(http.StatusCreated, "title", `"Done"`, "body", `"All of it."`, "level", `"warning"`, "agent", `"hermes"`)
	}
	s.Clock.Advance(30 * time.Second)
	limited := s.send(s.hermes, "POST notifications", `{"title": "More"}`).refused(http.StatusTooManyRequests, "RATE_LIMITED")
	if wait, err := time.ParseDuration(limited.Header().Get("Retry-After") + "s"); err != nil || wait <= time.Second || wait > 30*time.Second {
		t.Errorf("Retry-After is %q", limited.Header().Get("Retry-After"))
	}
	digest := testkit.Must(s.as(s.hermes).Digest(ctx, client.NotificationRequest{Title: "Today", Session: client.SessionInfo{ID: "s1"}}))(t)
	page := testkit.Must(s.as(s.ada).Notifications(ctx, client.Paging{Limit: 1}))(t)
	if digest.Kind != "digest" || digest.Session != "s1" || page.Items[0].ID != digest.ID || page.Next() == "" {
		t.Errorf("%+v is not first in %+v", digest, page)
	}
}

func TestABadgeFollowsItsArtifact(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent := s.as(s.hermes)
	const id = "docs/<script>.md"
	put := testkit.Must(agent.PutArtifact(ctx, "document", id, client.ArtifactRequest{Title: "<script>", Body: "one"}))(t)
	shows := func(state, label string) {
		t.Helper()
		equal(t, "the state", testkit.Must(s.as(s.bob).Artifact(ctx, "document", id))(t).State, state)
		got := s.send(testkit.Caller{}, "GET "+strings.TrimPrefix(put.BadgeURL, s.URLs().Base)+"?v=1", "").is(http.StatusOK)
		var image struct {
			Title string `xml:"title"`
		}
		if err := xml.Unmarshal(got.Body.Bytes(), &image); err != nil || strings.Contains(got.Body.String(), "script") {
			t.Fatalf("%v: %s", err, got.Body)
		}
		equal(t, "the badge", image.Title, "review: "+label)
		equal(t, "its caching", got.Header().Get("Cache-Control"), "no-store")
	}
	shows("", "not reviewed")
	for _, step := range []struct{ choice, state, label string }{{"revise", "changes_requested", "changes requested"}, {"approve", "approved", "approved"}} {
		s.Clock.Advance(time.Second)
		r := testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "Good?", Choices: []string{"approve", "revise"}, LinkedType: "document", LinkedID: id}))(t)
		shows("under_review", "under review")
		testkit.Must(s.as(s.ada).Answer(ctx, r.ID, client.Answer{Choice: step.choice, Comment: "So."}))(t)
		shows(step.state, step.label)
	}
	testkit.Must(agent.PutArtifact(ctx, "document", id, client.ArtifactRequest{Title: "<script>", Body: "two"}))(t)
	shows("", "not reviewed")
	equal(t, "the listed version", as[client.Page[client.Artifact]](s.send(s.hermes, "GET artifacts", "")).Items[0].Version, 2)
	s.send(testkit.Caller{}, "GET /badges/guess.svg", "").refused(http.StatusNotFound, "NOT_FOUND")
}

func TestActivitySumsUpTheWholeWindow(t *testing.T) {
	s := newSite(t)
	s.send(s.hermes, "PUT artifacts/note/a", `{"title": "A"}`).is(http.StatusOK, "state", "null")
	s.send(s.hermes, "PUT artifacts/note/b", `{"title": "B", "url": "https://example.com/b"}`).is(http.StatusOK, "url", `"https://example.com/b"`)
	s.Clock.Advance(48 * time.Hour)
	s.send(s.hermes, "POST reviews", `{"question": "q"}`).is(http.StatusCreated)
	yesterday := s.Now().Add(-24 * time.Hour).Format(time.RFC3339)

	s.send(s.bob, "GET activity?limit=1", "").is(http.StatusOK, "summary", `"hermes wrote 2 notes and asked 1 question in the last 7 days"`)
	s.send(s.hermes, "GET activity", "").refused(http.StatusForbidden, "NOT_ELIGIBLE")
	for filter, want := range map[client.ActivityFilter]string{
		{}: "q B A", {Since: "24h"}: "q", {Since: yesterday}: "q", {Until: yesterday}: "B A", {Kind: "artifact"}: "B A", {Agent: "other"}: "",
	} {
		var got []string
		for _, event := range testkit.Must(s.as(s.bob).Activity(t.Context(), filter))(t).Items {
			got = append(got, event.Summary)
		}
		equal(t, "the events of "+filter.Since+filter.Until+filter.Kind+filter.Agent, strings.Join(got, " "), want)
	}
}

func TestCapabilitiesSayWhatIsMountedNow(t *testing.T) {
	s := newSite(t)
	slack := true
	s.api = webhook.New(webhook.Config{Engine: s.Engine, Feed: s.Feed, Version: "1.2.3", Mounted: func() webhook.Mounted {
		return webhook.Mounted{Surfaces: map[string]bool{"slack": slack}, MCP: client.MCP{Tools: []string{"notify"}}}
	}})
	s.send(testkit.Caller{}, "GET /api/capabilities", "").is(http.StatusOK, "version", `"1.2.3"`, "agentIdentity", `{"mode":"named-keys"}`,
		"notifications", "true", "mcp", `{"tools":["notify"],"gatedTools":[]}`, "disabled", "[]",
		"surfaces", `{"callback":false,"discord":false,"gate":false,"slack":true,"web":false}`)
	slack = false
	equal(t, "Slack, once it has failed", testkit.Must(s.as(testkit.Caller{}).Capabilities(t.Context()))(t).Surfaces["slack"], false)
}

func TestWhatIsWithheldIsNamedAndRefused(t *testing.T) {
	s := newSite(t, func(c *review.Config) { c.Disabled = review.Features() })
	instance := s.Agent(identity.InstanceAgent, "")
	s.send(testkit.Caller{}, "GET /api/capabilities", "").is(http.StatusOK, "agentIdentity", `{"mode":"single-key"}`,
		"notifications", "false", "reviews", "false", "disabled", `["reviews","notify","named-keys","web","own-keys"]`)
	s.send(instance, "POST reviews", `{"question": "q"}`).refused(http.StatusForbidden, "FEATURE_NOT_AVAILABLE")
	s.send(instance, "POST notifications", `{"title": "t"}`).refused(http.StatusForbidden, "FEATURE_NOT_AVAILABLE")
	s.send(s.ada, "POST keys", `{"name": "hermes"}`).refused(http.StatusForbidden, "FEATURE_NOT_AVAILABLE")
}

func TestAStoppingServerIsAliveButNotReady(t *testing.T) {
	s := newSite(t)
	s.send(testkit.Caller{}, "GET /readyz", "").is(http.StatusOK, "status", `"ok"`)
	s.EndWaits()
	s.send(testkit.Caller{}, "GET /readyz", "").refused(http.StatusServiceUnavailable, "UNAVAILABLE", "stopping")
	s.send(testkit.Caller{}, "GET /healthz", "").is(http.StatusOK, "status", `"ok"`)
}
