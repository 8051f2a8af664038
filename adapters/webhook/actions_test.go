package webhook_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func shell(command string) client.ActionRequest {
	return client.ActionRequest{
		Action:  client.Action{Kind: client.ActionShell, Command: command},
		Session: client.SessionInfo{ID: "s1", Turn: "1", Device: "laptop", Workspace: "/srv/app"},
	}
}

func TestAHeldActionIsAllowedOnce(t *testing.T) {
	s := newSite(t)
	s.send(s.hermes, "POST actions", `{"action": {"kind": "shell", "command": "git status"}}`).
		is(http.StatusOK, "decision", `"allow"`, "rule", `"status"`, "review_id", "null", "permit", "null")
	s.send(s.hermes, "POST actions", `{"action": {"kind": "shell", "command": "rm -rf /"}}`).is(http.StatusOK, "decision", `"deny"`, "code", `"DENIED_BY_RULE"`, "rule", `"no-wipes"`)

	const deploy = `{"action": {"kind": "shell", "command": "terraform apply", "cwd": "/srv/infra"},
		"session": {"id": "s1", "turn": "3", "device": "laptop", "workspace": "/srv/infra", "intent": "roll out the new queue",
		            "os_user": "deploy", "started_as": "claude", "mode": "execute", "forked_from": null}}`
	s.conforms(*s.doc.Paths["/api/v1/actions"]["post"].RequestBody, "application/json", []byte(deploy))
	held := s.send(s.hermes, "POST actions?wait=1ms", deploy).is(http.StatusOK, "decision", `"pending"`, "code", `"PENDING"`, "permit", "null")
	id := held.text("review_id")
	equal(t, "url", held.text("url"), s.URLs().Review(id))
	equal(t, "the review that a retry joins", s.send(s.hermes, "POST actions", deploy).text("review_id"), id)
	s.send(s.ada, "POST reviews/"+id+"/answer", `{"choice": "approve", "comment": "Go."}`).is(http.StatusOK, "kind", `"action"`)

	won := s.send(s.hermes, "POST actions", deploy, "Idempotency-Key", "k").is(http.StatusOK, "decision", `"allow"`, "code", `"ALLOWED"`, "comment", `"Go."`)
	equal(t, "the repeated reply", s.send(s.hermes, "POST actions", deploy, "Idempotency-Key", "k").Body.String(), won.Body.String())
	again := s.send(s.hermes, "POST actions", deploy).is(http.StatusOK, "decision", `"pending"`).text("review_id")
	s.send(s.ada, "POST reviews/"+again+"/answer", `{"choice": "deny"}`).is(http.StatusOK)
	s.send(s.hermes, "POST actions", deploy).is(http.StatusOK, "decision", `"deny"`, "code", `"DENIED_BY_PERSON"`, "reason", `"This was denied by ada"`)
}

func TestEveryFieldOfAnActionReachesPeopleAndThePermit(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent := s.as(s.hermes)
	jwks := testkit.Must(agent.JWKS(ctx))(t)
	for _, a := range []client.Action{
		{Kind: "shell", Command: "./deploy", Cwd: "/srv", TargetVersion: "v1", Explanation: "why", Needs: []string{"host"}},
		{Kind: "http", Method: "PUT", URL: "https://example.com/a", Headers: map[string]string{"X-Empty": ""}, Body: `{"b":1,"a":2}`, ExactBody: true},
		{Kind: "http", Method: "PUT", URL: "https://example.com/b", Body: "/w==", BodyEncoding: "base64"},
		{Kind: "tool", Tool: "pay", Server: "bank", ReadOnlyHint: true, Input: json.RawMessage(`{"id":12345678901234567891,"sum":1.50e0}`)},
		{Kind: "tool", Tool: "empty", Input: json.RawMessage(`{}`)},
		{Kind: "edit", Path: "/a", Current: "x\n", Proposed: "y\n", CurrentProperties: map[string]string{"p": "1"}, ProposedProperties: map[string]string{"p": "2"}},
	} {
		request := client.ActionRequest{Action: a, Session: client.SessionInfo{Device: "laptop", Workspace: "/srv"}}
		verdict := testkit.Must(agent.Authorize(ctx, request, func(pending *client.Verdict) {
			shown := testkit.Must(s.as(s.ada).Answer(ctx, pending.ReviewID, client.Answer{Choice: "approve"}))(t)
			if diff := cmp.Diff(&a, shown.Action); diff != "" {
				t.Errorf("people were shown another action:\n%s", diff)
			}
		}))(t)
		attempt := client.Attempt{Agent: "hermes", Device: "laptop", Workspace: "/srv", Action: a}
		permit := testkit.Must(client.VerifyPermit(verdict.Permit, jwks, attempt, s.Now()))(t)
		if !verdict.Allowed() || permit.ID != verdict.ReviewID || !slices.Equal(permit.Approvers, []string{"ada"}) {
			t.Errorf("%+v gave %+v", verdict, permit)
		}
		if _, err := client.VerifyPermit(verdict.Permit, jwks, attempt, s.Now().Add(time.Hour)); err == nil {
			t.Error("a permit holds after an hour")
		}
		for _, other := range []func(*client.Attempt){
			func(a *client.Attempt) { a.Agent = "other" }, func(a *client.Attempt) { a.Device = "" },
			func(a *client.Attempt) { a.Workspace = "/" }, func(a *client.Attempt) { a.Action.TargetVersion = "v2" },
		} {
			changed := attempt
			other(&changed)
			if _, err := client.VerifyPermit(verdict.Permit, jwks, changed, s.Now()); err == nil {
				t.Errorf("the permit holds for %+v", changed)
			}
		}
	}
}

func TestOneDigitMakesAnotherActionAndKeyOrderDoesNot(t *testing.T) {
	s := newSite(t)
	held := func(input string) string {
		return s.send(s.hermes, "POST actions", `{"action": {"kind": "tool", "tool": "pay", "input": `+input+`}}`).text("review_id")
	}
	first := held(`{"id": 12345678901234567891, "to": "a"}`)
	equal(t, "the review with keys reordered", held(`{"to":"a","id":12345678901234567891}`), first)
	if held(`{"id": 12345678901234567892, "to": "a"}`) == first {
		t.Error("another ID joined the first review")
	}
}

func TestAQuorumShowsOnTheReviewAndSecretsDoNot(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	secret := "planted" + "-0123456789abcdef"
	id := testkit.Must(s.as(s.hermes).Act(ctx, client.ActionRequest{Action: client.Action{
		Kind: "http", Method: "POST", URL: "https://api.example.com/refunds", Headers: map[string]string{"Authorization": "Bearer " + secret},
	}}, 0))(t).ReviewID
	r := testkit.Must(s.as(s.bob).Answer(ctx, id, client.Answer{Choice: "approve"}))(t)
	if !r.Open() || r.Hold.StillNeeded != 1 || r.Votes[0].By != "bob" || r.Hold.Approvers[0] != (client.Approvers{Rule: "refunds", Team: "finance", Count: 2}) {
		t.Errorf("after one vote: %+v, %+v", r, r.Hold)
	}
	body := s.send(s.ada, "GET reviews/"+id, "").Body.String()
	if strings.Contains(body, secret) || strings.Contains(body, testkit.Must(s.Get(ctx, identity.Operator(), id))(t).Held.Digest) {
		t.Errorf("the review holds a secret or its hash: %s", body)
	}
}

func TestAGrantLastsUntilItIsRevokedOrItsSessionGoes(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent, ada := s.as(s.hermes), s.as(s.ada)
	fetch := shell("curl https://example.com/data")
	for name, end := range map[string]func(grantID string) error{
		"revoked": func(id string) error { _, err := ada.RevokeGrant(ctx, id); return err },
		"ended":   func(string) error { return agent.EndSession(ctx, "s1") },
		"deleted": func(string) error { s.send(s.hermes, "DELETE sessions/s1", "").is(http.StatusNoContent); return nil },
	} {
		r := testkit.Must(ada.Answer(ctx, testkit.Must(agent.Act(ctx, fetch, 0))(t).ReviewID, client.Answer{Choice: "approve", Grant: "1h"}))(t)
		for range 3 {
			equal(t, "the decision under a grant", testkit.Must(agent.Act(ctx, fetch, 0))(t).Decision, client.DecisionAllow)
		}
		grants := testkit.Must(ada.Grants(ctx, "hermes", "s1"))(t).Items
		if len(grants) != 1 || grants[0].ID != r.Hold.GrantID || grants[0].Scope != r.Hold.GrantScope || grants[0].Span != "1h" || grants[0].By != "ada" {
			t.Fatalf("grants: %+v, for %+v", grants, r.Hold)
		}
		if err := end(grants[0].ID); err != nil {
			t.Fatal(err)
		}
		equal(t, "the decision once "+name, testkit.Must(agent.Act(ctx, fetch, 0))(t).Decision, client.DecisionPending)
	}
}

func TestApproveAllVotesOnWhatWasListed(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent, ada := s.as(s.hermes), s.as(s.ada)
	id := testkit.Must(agent.Act(ctx, shell("mkdir /opt/a"), 0))(t).ReviewID
	testkit.Must(agent.Act(ctx, shell("mkdir /opt/b"), 0))(t)
	approvals := client.Approvals{Comment: "Fine."}
	for _, r := range testkit.Must(ada.Compatible(ctx, id))(t).Items {
		approvals.Reviews = append(approvals.Reviews, client.Seen{ID: r.ID, Version: r.Version})
	}
	unseen := testkit.Must(agent.Act(ctx, shell("mkdir /opt/c"), 0))(t).ReviewID
	approved := testkit.Must(ada.ApproveAll(ctx, id, approvals))(t).Items
	if len(approved) != 2 || !approved[1].Approved() || approved[1].AnswerComment != "Fine." {
		t.Errorf("approved: %+v", approved)
	}
	pending := testkit.Must(agent.Session(ctx, "s1"))(t).Pending
	if len(pending) != 1 || pending[0].ID != unseen {
		t.Errorf("still pending: %+v", pending)
	}
}

func TestOnlyAHarnessVouches(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	plain, harness := s.as(s.hermes), s.as(s.Key(identity.KeySpec{Agent: "hermes", Harness: true}))
	info := client.SessionInfo{ID: "a/b ü", Intent: "tidy up", Mode: client.ModeInvestigate, OSUser: "deploy", StartedAs: "claude", Device: "d", Workspace: "/w", Turn: "2", ForkedFrom: "s0"}
	equal(t, "a plain key's vouching", testkit.Must(plain.PutSession(ctx, info))(t).IntentVouched, false)
	session := testkit.Must(harness.PutSession(ctx, info))(t)
	equal(t, "a harness key's vouching", session.IntentVouched, true)
	equal(t, "the session", session.SessionInfo, info)
	s.send(s.hermes, "PUT sessions/a", `{"id": "b"}`).refused(http.StatusUnprocessableEntity, "INVALID_REQUEST", "path")
	s.send(s.hermes, "PUT sessions/a", "").is(http.StatusOK, "id", `"a"`)

	call := shell("git status")
	report := client.CallReport{Session: call.Session, Action: call.Action, CallID: "c1", Outcome: client.CallError, Detail: "exit status 3"}
	equal(t, "a plain key's report", client.CodeOf(plain.ReportCall(ctx, report)), client.CodeNotEligible)
	if err := harness.ReportCall(ctx, report); err != nil {
		t.Fatal(err)
	}
	events := testkit.Must(s.as(s.ada).Activity(ctx, client.ActivityFilter{Kind: "tool_call", Session: "s1"}))(t).Items
	if len(events) != 1 || events[0].Outcome != "error" || events[0].Detail != "exit status 3" || *events[0].Call != (client.Call{ID: "c1", HostReported: true}) {
		t.Errorf("events: %+v", events)
	}
}

func TestASessionCanStopWaiting(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent, request := s.as(s.hermes), shell("./deploy")
	id := testkit.Must(agent.Act(ctx, request, 0))(t).ReviewID
	if err := agent.StopWaiting(ctx, id, request.Session); err != nil {
		t.Fatal(err)
	}
	if r := testkit.Must(agent.Get(ctx, id, 0))(t); !r.Open() || !r.Hold.Waiters[0].Left {
		t.Errorf("%+v, %+v", r, r.Hold)
	}
}
