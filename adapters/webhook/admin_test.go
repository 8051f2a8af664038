package webhook_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAKeyIsShownOnceAndEndsAtOnce(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	admin := s.as(s.ada)
	s.send(s.bob, "POST keys", `{"name": "ci", "service": true}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
	s.send(s.hermes, "POST keys", `{"name": "ci"}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
	plain := testkit.Caller{Bearer: s.send(s.ada, "POST keys", `{"name": "ci", "owner": "bob"}`).is(http.StatusCreated, "owner", `"bob"`).text("key")}
	harness := testkit.Caller{Bearer: testkit.Must(admin.CreateKey(ctx, client.KeyRequest{Name: "ci", Harness: true}))(t).Secret}
	s.send(harness, "GET me", "").is(http.StatusOK, "kind", `"agent"`, "name", `"ci"`, "harness", "true")
	s.send(s.ada, "PUT keys/ci/owner", `{"service": true}`).is(http.StatusOK, "result", `"applied"`)

	s.send(s.ada, "DELETE keys/ci?harness_only=true", "").is(http.StatusNoContent)
	s.send(harness, "GET me", "").refused(http.StatusUnauthorized, "UNAUTHORIZED", "revoked")
	s.send(plain, "GET me", "").is(http.StatusOK)
	s.send(s.ada, "DELETE keys/ci", "").is(http.StatusNoContent)
	s.send(plain, "GET me", "").refused(http.StatusUnauthorized, "UNAUTHORIZED")

	keys := as[client.Page[client.Key]](s.send(s.ada, "GET keys", "")).Items
	equal(t, "the number of keys", len(keys), 3)
	for _, key := range keys {
		if ci := key.Name == "ci"; key.Secret != "" || key.RevokedAt.IsZero() == ci || key.Service != ci {
			t.Errorf("listed: %+v", key)
		}
	}
}

func TestASecondAdminConfirmsChangesToPeople(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	added := as[client.Applied](s.send(s.ada, "POST people", `{"name": "Dee Dee", "teams": ["SRE"], "email": "dee@example.com"}`))
	if p := added.Person; added.Result != client.ChangeApplied || p.Teams[0] != "sre" || p.Email != "dee@example.com" {
		t.Errorf("added: %+v", added)
	}
	edited := as[client.Applied](s.send(s.ada, "PATCH people/Dee%20Dee", `{"teams": [], "email": ""}`)).Person
	if len(edited.Teams) != 0 || edited.Email != "" {
		t.Errorf("empty values did not clear: %+v", edited)
	}
	s.send(s.ada, "PATCH people/bob", `{"admin": true}`).is(http.StatusOK, "result", `"applied"`)
	s.send(s.ada, "PATCH people/bob", `{"admin": true}`).is(http.StatusOK, "result", `"unchanged"`)

	removal := as[client.Applied](s.send(s.ada, "DELETE people/Dee%20Dee", ""))
	equal(t, "the removal", removal.Result, client.ChangePending)
	equal(t, "the diff under review", removal.Review.Change.Diff, removal.Diff)
	equal(t, "the people meanwhile", len(as[client.Page[client.Person]](s.send(s.ada, "GET people", "")).Items), 4)
	testkit.Must(s.as(s.bob).Answer(ctx, removal.Review.ID, client.Answer{Choice: "approve"}))(t)

	cursor := s.send(s.cy, "GET people?limit=2", "").text("next_cursor")
	rest := s.send(s.cy, "GET people?limit=2&cursor="+cursor, "").is(http.StatusOK, "next_cursor", "null").Body.String()
	if strings.Count(rest, `"name"`) != 1 || !strings.Contains(rest, `"name":"cy"`) {
		t.Errorf("the second page: %s", rest)
	}
}

func TestAPolicyIsTriedAppliedAndTested(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	admin := s.as(s.ada)
	testkit.Must(s.as(s.hermes).Act(ctx, shell("mkdir /opt/a"), 0))(t)
	const looser = testPolicy + "  - {name: folders, match: {kind: shell, command: \"mkdir *\"}, effect: allow}\n"

	change := testkit.Must(admin.DryRunPolicy(ctx, looser))(t)
	if !strings.Contains(change.Diff, "+  - {name: folders") || !strings.Contains(change.Impact, "1 fewer prompt") {
		t.Errorf("the dry run: %+v", change)
	}
	s.send(s.ada, "PUT policy", `{"source": "default: ask\nrulez: []"}`).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", "rulez")
	s.send(s.bob, "PUT policy", `{"source": "default: allow"}`).refused(http.StatusForbidden, "NOT_ELIGIBLE")
	s.send(s.hermes, "GET policy", "").refused(http.StatusForbidden, "NOT_ELIGIBLE")
	equal(t, "the policy in force", testkit.Must(admin.Policy(ctx, 0))(t).Source, testPolicy)

	equal(t, "the new version", testkit.Must(admin.ApplyPolicy(ctx, looser))(t).Policy.Version, 3)
	equal(t, "the earlier version", testkit.Must(admin.Policy(ctx, 2))(t).Source, testPolicy)
	if history := testkit.Must(admin.PolicyHistory(ctx))(t).Items; len(history) != 3 || history[0].By != "ada" || history[0].Source != "" {
		t.Errorf("the history: %+v", history)
	}
	test := testkit.Must(admin.TestRule(ctx, "refunds"))(t)
	if test.Hold.TestBy != "ada" || test.Hold.StillNeeded != 2 || test.Agent != "" {
		t.Errorf("the test: %+v", test.Hold)
	}
}
