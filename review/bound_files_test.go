package review_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

// boundTo is a command with one file, whose hash repeats a digit.
func boundTo(command, path, digit string) review.ActionRequest {
	req := shell(command)
	req.Action.BoundFiles = []action.BoundFile{{Path: path, State: action.FileHashed, Size: 4711, SHA256: strings.Repeat(digit, 64)}}
	return req
}

func TestOtherContentEndsTheOldReviewAndCollectsNoApproval(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		const changed = "“tfplan” changed after this was proposed, so a fresh proposal is needed."
		first := r.hold(boundTo("deploy tfplan", "tfplan", "a"))
		second := r.hold(boundTo("deploy tfplan", "tfplan", "b"))
		equal(t, "the first review", string(r.get(first).Status)+": "+r.get(first).Reason, "superseded: "+changed)
		r.approve(second, r.ana)
		r.hold(boundTo("deploy tfplan", "tfplan", "a"))
		equal(t, "why the approval is void", r.get(second).Held.Void, changed)
		r.hold(boundTo("deploy tfplan", "tfplan", "b"))

		fed := r.hold(boundTo("load", action.StandardInput, "a"))
		r.hold(boundTo("load", action.StandardInput, "b"))
		equal(t, "the review of other input", r.get(fed).Status, review.StatusOpen)
		finds(t, r.Keeper, "")
	})
}

func TestAReportOfChangedFilesEndsTheReviewOrItsApproval(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		req := boundTo("deploy tfplan", "tfplan", "a")
		req.CallID = "call-1"
		id := r.hold(req)
		changed := review.ChangedFiles{Session: req.Session.ID, CallID: req.CallID}
		refused(t, r.ReportChangedFiles(t.Context(), r.hermes, changed), refuse.CodeInvalidRequest, "paths")
		changed.Paths = []string{"tf\nplan"}
		refused(t, r.ReportChangedFiles(t.Context(), r.Agent("apollo", "").Actor, changed), refuse.CodeNotFound, "call_id")
		equal(t, "after another agent's report", r.get(id).Status, review.StatusOpen)
		equal(t, "the report", r.ReportChangedFiles(t.Context(), r.hermes, changed), nil)
		ended := r.get(id)
		equal(t, "the open review", ended.Status, review.StatusSuperseded)
		equal(t, "the name stays on one line", strings.Contains(ended.Reason, "plan” changed") && !strings.Contains(ended.Reason, "\n"), true)

		id = r.hold(req)
		r.approve(id, r.ana)
		equal(t, "the report", r.ReportChangedFiles(t.Context(), r.hermes, changed), nil)
		equal(t, "the void approval", r.get(id).Held.Void, ended.Reason)
		r.hold(req)
		finds(t, r.Keeper, "")
	})
}

func TestTheCardOfAReleasedActionSaysThatItsFilesChanged(t *testing.T) {
	r := newRig(t)
	req := boundTo("tracker show tickets", "tickets", "a")
	req.CallID = "call-1"
	id := r.hold(req)
	r.grantWidely(shell("tracker list"), "1h")
	equal(t, "the review that it collects", r.expect(req, review.Allow, "grant").ReviewID, id)
	r.ok(r.ReportChangedFiles(t.Context(), r.hermes, review.ChangedFiles{Session: req.Session.ID, CallID: req.CallID, Paths: []string{"tickets"}}))
	equal(t, "the card names the file", strings.Contains(r.get(id).Held.Void, "“tickets” changed"), true)
	finds(t, r.Keeper, "")
}

func TestFilesThatWereNotAllReadOpenNoReviewAndEndNone(t *testing.T) {
	r := newRig(t)
	whole, partial := boundTo("deploy tfplan", "tfplan", "a"), boundTo("deploy tfplan", "tfplan", "b")
	partial.RulesOnly = true
	id := r.hold(whole)
	refused(t, errOf(r.Submit(t.Context(), r.hermes, partial)), refuse.CodeStale, "rules_only")
	partial.Session.ID, partial.Session.Mode = "looking", review.ModeInvestigate
	r.expect(partial, review.Deny, "investigate")
	equal(t, "the review of the whole file", r.get(id).Status, review.StatusOpen)
}

func TestAFileThatIsLeftOutDoesNotNarrowAGrant(t *testing.T) {
	r := newRig(t)
	req := shell("curl -X POST https://tracker.example/one -o reply.json")
	req.Action.BoundFiles = []action.BoundFile{{Path: "reply.json", State: action.FileExcluded}}
	r.vote(r.ana, r.hold(req), review.Ballot{Choice: "approve", Grant: "1h"})
	req.Action.Command += " -s"
	r.expect(req, review.Allow, "grant")
}

func TestAnExactGrantIsForTheBoundContentAndAWideOneSaysThatItIsNot(t *testing.T) {
	r := newRig(t)
	deploy := func(digit string) review.ActionRequest {
		req := boundTo("tracker load tickets", "tickets", digit)
		req.Action.Needs = []string{"network:tracker.example"}
		return req
	}
	r.vote(r.ana, r.hold(deploy("a")), review.Ballot{Choice: "approve", Grant: "1h"})
	equal(t, "the approval is for this content", r.expect(deploy("a"), review.Allow, "Approved").CheckFiles, true)
	equal(t, "the exact grant is for this content", r.expect(deploy("a"), review.Allow, "grant").CheckFiles, true)

	id := r.hold(deploy("b"))
	offer := sheet.GrantOffer(r.get(id), review.Standing{}).Wide[0].Text
	equal(t, offer, strings.HasSuffix(offer, "whatever its files hold by then"), true)
	r.vote(r.ana, id, widely("1h"))
	equal(t, "the wide grant is for this content", r.expect(deploy("c"), review.Allow, "grant").CheckFiles, false)
}

func TestASecretFilesHashIsBoundAndNeverStored(t *testing.T) {
	r := newRig(t)
	secret := func(digit string) review.ActionRequest {
		req := boundTo("unlock pin", "pin", digit)
		req.Action.BoundFiles[0].Secret = true
		return req
	}
	id := r.hold(secret("a"))
	r.approve(id, r.ana)
	r.expect(secret("a"), review.Allow, "Approved")
	stored := string(must(json.Marshal(r.get(id)))) + string(must(json.Marshal(must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{})).Items)))
	equal(t, "the hash or the size is stored", strings.Contains(stored, strings.Repeat("a", 64)) || strings.Contains(stored, `"size":4711`), false)
	r.approve(r.hold(secret("a")), r.ana)
	r.hold(secret("b"))
}

func TestMalformedBoundFilesAreRefused(t *testing.T) {
	r := newRig(t)
	for words, spoil := range map[string]func(*action.Action){
		"64 hex digits": func(a *action.Action) { a.BoundFiles[0].SHA256 = "verified by security" },
		"a state other": func(a *action.Action) { a.BoundFiles[0].State = "trusted" },
		"a path that":   func(a *action.Action) { a.BoundFiles[0].Path = "" },
		"negative":      func(a *action.Action) { a.BoundFiles[0].Size = -1 },
		"kind tool":     func(a *action.Action) { *a = action.Action{Kind: action.Tool, Tool: "x", BoundFiles: a.BoundFiles} },
	} {
		req := boundTo("deploy", "tfplan", "a")
		spoil(&req.Action)
		refused(t, errOf(r.Submit(t.Context(), r.hermes, req)), refuse.CodeInvalidRequest, words)
	}
}
