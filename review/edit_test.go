package review_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const refundRules = `
rules:
  - {name: huge, match: {tool: refund}, when: "action.input.cents > 100000", effect: deny}
  - {name: large, match: {tool: refund}, when: "action.input.cents > 50000", effect: ask, approvers: {team: sre}}
  - {name: refunds, match: {tool: refund}, when: "action.input.cents > 1000 && action.input.cents <= 50000", effect: ask, approvers: {team: finance, count: 2}}
  - {name: tiny, match: {tool: refund}, when: "action.input.cents <= 1000", effect: allow}
`

func refundOf(cents int, editable ...string) review.ActionRequest {
	in := fmt.Sprintf(`{"order":"A<1>","id":12345678901234567891,"cents":%d,"password":"hunter2-Xy7"}`, cents)
	return review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: "refund", Input: json.RawMessage(in)}, Session: laptop, Editable: editable}
}

func editing(field, value string) review.Ballot {
	return review.Ballot{Choice: "approve", Edits: form.Values{field: json.RawMessage(value)}}
}

func (r *rig) agree(who identity.Actor, id string) {
	r.t.Helper()
	r.vote(who, id, review.Ballot{Choice: "approve", Version: r.get(id).Version})
}

func TestAnEditedActionRunsOnceAsEdited(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		req := refundOf(12900, "cents")
		req.IdempotencyKey = "try-1"
		id := r.hold(req)
		r.approve(id, r.cy)
		edited := r.vote(r.ben, id, editing("cents", "10000"))
		equal(t, "who still counts", fmt.Sprint(edited.Approvers(), edited.Held.StillNeeded), "[ben] 1")
		equal(t, "a retry joins", r.hold(req), id)
		refused(t, r.try(r.cy, id, "approve"), refuse.CodeStale, "ben edited this action")
		r.agree(r.cy, id)

		v := r.expect(req, review.Allow, "as ben edited it (cents: 12900 → 10000)")
		want := refundOf(10000).Action
		equal(t, "what may run", string(v.Action.Input), string(want.Input))
		digestOf := func(a action.Action) string { return permit.Digest("hermes", laptop.Device, laptop.Workspace, a) }
		must(permit.Verify(v.Permit, r.JWKS(), "hermes", digestOf(want), r.Now()))
		equal(t, "the permit fits the original", errOf(permit.Verify(v.Permit, r.JWKS(), "hermes", digestOf(req.Action), r.Now())) == nil, false)
		again := r.expect(req, review.Allow, "")
		equal(t, "the repeat of a lost reply", again.Permit+string(again.Action.Input), v.Permit+string(want.Input))
		equal(t, "a second run waits anew", r.hold(refundOf(12900, "cents")) != id, true)

		kept := r.get(id).Held
		equal(t, "the record keeps both", strings.Contains(string(kept.Edit.Original.Input), "12900") && strings.Contains(string(kept.Action.Input), "10000"), true)
		events := must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{})).Items
		equal(t, "a secret is on record", strings.Contains(string(must(json.Marshal(events))), "hunter2"), false)
		finds(t, r.Keeper, "")
		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"to":10000', '"to":10001')`)
		finds(t, r.Keeper, "not what was shown")
	})
}

func TestAnEditThatDoesNotFitChangesNothing(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		id := r.hold(refundOf(12900, "cents", "password", "order", "absent"))
		r.approve(id, r.cy)
		before := fmt.Sprint(r.get(id).Shown(), r.get(id).Version, r.get(id).Votes)
		withGrant, denying := editing("cents", "5000"), editing("cents", "5000")
		withGrant.Grant, denying.Choice = review.GrantThread, "deny"
		for _, c := range []struct {
			ballot review.Ballot
			code   refuse.Code
			words  string
		}{
			{editing("cents", "200000"), refuse.CodeEditDenied, "huge"},
			{editing("id", "1"), refuse.CodeInvalidRequest, `offers "order", "cents"`},
			{editing("absent", "1"), refuse.CodeInvalidRequest, "can't be edited"},
			{editing("password", `"other"`), refuse.CodeInvalidRequest, "masked secret"},
			{editing("cents", `"100"`), refuse.CodeInvalidRequest, "stay a JSON number"},
			{editing("cents", `null`), refuse.CodeInvalidRequest, "stay a JSON number"},
			{editing("cents", `5000,"order":"B"`), refuse.CodeInvalidRequest, "one JSON value"},
			{editing("order", `"postgres://ann:Ab3xyz9Q@db/shop"`), refuse.CodeInvalidRequest, "secret"},
			{withGrant, refuse.CodeInvalidRequest, "no grant"},
			{denying, refuse.CodeInvalidRequest, "go with the choice approve"},
		} {
			refused(t, errOf(r.PreviewEdit(t.Context(), r.ben, id, c.ballot)), c.code, c.words)
			refused(t, errOf(r.Answer(t.Context(), r.ben, id, c.ballot)), c.code, c.words)
		}
		refused(t, errOf(r.Answer(t.Context(), r.di, id, editing("cents", "1"))), refuse.CodeNotEligible, "")
		refused(t, errOf(r.Answer(t.Context(), r.ana, id, editing("cents", "1"))), refuse.CodeNotEligible, "You started this agent")
		preview := must(r.PreviewEdit(t.Context(), r.ben, id, editing("cents", "60000")))
		equal(t, "the preview", fmt.Sprint(preview.Held.Edit.Changes, preview.Teams()), "[cents: 12900 → 60000] [sre]")
		equal(t, "the review", fmt.Sprint(r.get(id).Shown(), r.get(id).Version, r.get(id).Votes), before)
		equal(t, "edits on record", r.count(id, ledger.EventEdited), 0)

		refused(t, errOf(r.Answer(t.Context(), r.ben, r.hold(refundOf(13000)), editing("cents", "5000"))), refuse.CodeInvalidRequest, "offered no field")
		equal(t, "the same value is a plain approval", r.vote(r.ben, id, editing("cents", "12900")).Outcome(), review.Approved)
		equal(t, "an action comes back", r.expect(refundOf(12900), review.Allow, "").Action != nil, false)
	})
}

func TestAnEditMeetsTheRulesAfresh(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		raised := r.vote(r.ben, r.hold(refundOf(12900, "*")), editing("cents", "60000"))
		equal(t, "whom a larger refund waits for", fmt.Sprint(raised.Open(), raised.Teams(), raised.Approvers()), "true [sre] []")
		r.hold(refundOf(12900, "*"))
		r.agree(r.di, raised.ID)
		equal(t, "the rule", r.expect(refundOf(12900, "*"), review.Allow, "Approved by di").Rule, "large")

		r.vote(r.ben, r.hold(refundOf(14000, "*")), editing("cents", "500"))
		equal(t, "the rule", r.expect(refundOf(14000, "*"), review.Allow, "Approved by ben").Rule, "tiny")

		r.vote(r.ben, r.hold(refundOf(15000, "*")), editing("cents", "600"))
		r.UsePolicy(strings.Replace(refundRules, "effect: allow", "effect: deny", 1))
		r.hold(refundOf(15000, "*"))
		finds(t, r.Keeper, "")
	})
}

func TestOnlyACallerThatOffersTheFieldsIsHandedAnEdit(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	r.vote(r.ben, r.hold(refundOf(12900, "cents")), editing("cents", "500"))
	for _, offered := range [][]string{nil, {"order"}} {
		v := r.expect(refundOf(12900, offered...), review.Deny, "cents: 12900 → 500")
		equal(t, "the code", v.Code, review.VerdictChangesRequested)
	}
	r.expect(refundOf(12900, "cents"), review.Allow, "")
}

func TestALaterEditCanPutTheActionBack(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	id := r.hold(refundOf(12900, "cents"))
	back := editing("cents", "12900")
	back.Version = r.vote(r.ben, id, editing("cents", "10000")).Version
	equal(t, "who counts", fmt.Sprint(r.vote(r.cy, id, back).Approvers()), "[cy]")
	r.agree(r.ben, id)
	equal(t, "an action comes back", r.expect(refundOf(12900), review.Allow, "").Action != nil, false)
	finds(t, r.Keeper, "")
}

func TestAnEditedCommandGetsItsOwnWarningsAndNoGrant(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	req := shell("npm install left-pad")
	req.Editable = []string{"command"}
	id := r.hold(req)
	preview := must(r.PreviewEdit(t.Context(), r.ana, id, editing("command", `"rm -rf /srv/data"`)))
	equal(t, "a warning and no scope", preview.Held.Boundary != "" && preview.Held.Scope == nil, true)
	refused(t, errOf(r.Answer(t.Context(), r.ana, id, editing("command", `" "`))), refuse.CodeInvalidRequest, "required")
	r.vote(r.ana, id, editing("command", `"curl https://example.org/"`))
	v := r.expect(req, review.Allow, "")
	equal(t, "what may run, and its needs", v.Action.Command+" "+v.Needs, "curl https://example.org/ network:example.org")

	req.Editable = []string{"cwd"}
	refused(t, errOf(r.Submit(t.Context(), r.hermes, req)), refuse.CodeInvalidRequest, `editable names "cwd"`)
}

func TestAHostThatRunsTheOriginalIsFlagged(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		for i, ran := range []int{500, 12900} {
			req := refundOf(12900, "cents")
			req.CallID = fmt.Sprint("call-", i)
			id := r.hold(req)
			r.vote(r.ben, id, editing("cents", "500"))
			r.expect(req, review.Allow, "")
			r.ok(r.ReportCall(t.Context(), r.harness, review.CallReport{Action: refundOf(ran).Action, Session: laptop, CallID: req.CallID, Outcome: ledger.CallOK}))
			equal(t, fmt.Sprint("a run with ", ran, " is flagged"), r.get(id).RanUnapproved(), ran == 12900)
		}
	})
}

func TestAnEditedApprovalCanBeGivenBack(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	req := refundOf(12900, "cents")
	req.IdempotencyKey = "try-1"
	r.vote(r.ben, r.hold(req), editing("cents", "500"))
	r.expect(req, review.Allow, "")
	r.ok(r.GiveBack(t.Context(), r.hermes, "try-1"))
	equal(t, "the changes", fmt.Sprint(r.expect(refundOf(12900, "cents"), review.Allow, "").Changes), "[cents: 12900 → 500]")
}

func TestAnEditCannotReachARuleThatBarsAnUnknownStarter(t *testing.T) {
	r := newRig(t)
	const open = "rules:\n  - {name: refunds, match: {tool: refund}, effect: ask}\n"
	const barring = open + `  - {name: odd, match: {tool: refund}, when: "action.input.cents == 7", effect: ask, approvers: {team: finance}}`
	r.UsePolicy(barring)
	stray, req := r.Agent("stray", "").Actor, refundOf(12900, "cents")
	id := r.Hold(stray, req)
	refused(t, errOf(r.Answer(t.Context(), r.ben, id, editing("cents", "7"))), refuse.CodeEditDenied, "has no owner")

	r.UsePolicy(open)
	r.vote(r.ben, id, editing("cents", "7"))
	r.UsePolicy(barring)
	r.Expect(stray, req, review.Deny, "has no owner")
}

func TestAnOriginalThatPeopleCorrectedStaysWithPeople(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(askAlways)
		req := shell("curl https://example.org/all")
		req.Editable = []string{"command"}
		r.vote(r.ana, r.hold(req), editing("command", `"curl https://example.org/one"`))
		r.expect(req, review.Allow, "edited it")
		r.vote(r.ana, r.hold(shell("curl https://example.org/other")), review.Ballot{Choice: "approve", Grant: review.GrantThread})
		r.expect(shell("curl https://example.org/third"), review.Allow, "grant")
		equal(t, "a poll joins, and no grant covers it", r.hold(req), r.hold(req))
	})
}

func TestARuleThatComesToAllowTheOriginalDoesNotUndoItsEdit(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		approved, waiting := refundOf(12900, "cents"), refundOf(14000, "cents")
		r.vote(r.ben, r.hold(approved), editing("cents", "500"))
		id := r.vote(r.ben, r.hold(waiting), editing("cents", "10000")).ID
		r.UsePolicy("default: allow\n")
		equal(t, "what may run", fmt.Sprint(r.expect(approved, review.Allow, "").Changes), "[cents: 12900 → 500]")
		equal(t, "the edit still waits", r.hold(waiting), id)
		r.expect(approved, review.Allow, "by default")
	})
}

func TestARepeatedTryMeetsTheRulesAsEdited(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	req := refundOf(12900, "cents")
	req.IdempotencyKey = "try-1"
	r.vote(r.ben, r.hold(req), editing("cents", "500"))
	r.expect(req, review.Allow, "")
	r.UsePolicy(strings.Replace(refundRules, "effect: allow", "effect: deny", 1))
	r.expect(req, review.Deny, "as it was edited")
}

func TestTooManyEditsAreRefusedAtOnce(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	b := editing("cents", "500")
	for i := range review.MaxEditable {
		b.Edits[fmt.Sprint(i)] = json.RawMessage("1")
	}
	refused(t, errOf(r.Answer(t.Context(), r.ben, r.hold(refundOf(12900, "cents")), b)), refuse.CodeInvalidRequest, "the limit is 100")
}

func TestOfTwoEditorsOneWins(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		id, editors := r.hold(refundOf(12900, "cents")), []identity.Actor{r.ben, r.cy}
		codes := together(r, 2, func(node *testkit.Kit, i int) refuse.Code {
			return refuse.CodeOf(errOf(node.Answer(t.Context(), editors[i], id, editing("cents", fmt.Sprint(5000+i)))))
		})
		equal(t, "refusals", fmt.Sprint(codes), fmt.Sprint(map[refuse.Code]int{"": 1, refuse.CodeStale: 1}))
		equal(t, "approvals still needed", r.get(id).Held.StillNeeded, 1)
		finds(t, r.Keeper, "")
	})
}

func TestAnEditThatRacesWithRetriesRunsOnceAsEdited(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(refundRules)
		req := refundOf(12900, "cents")
		id := r.hold(req)
		retry := func(node *testkit.Kit) string {
			v := must(node.Submit(t.Context(), r.hermes, req))
			return fmt.Sprintf("%s%v", v.Decision, v.Changes)
		}
		replies := together(r, 8, func(node *testkit.Kit, i int) string {
			if i == 0 {
				node.Vote(r.ben, id, editing("cents", "500"))
			}
			return retry(node)
		})
		equal(t, fmt.Sprint(replies), replies["allow[cents: 12900 → 500]"] == 1 && replies["pending[]"] == 7, true)
	})
}

func TestFeedbackOnAnEditedActionSaysWhatItIsAbout(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(refundRules)
	req := refundOf(12900, "cents")
	id := r.vote(r.ben, r.hold(req), editing("cents", "10000")).ID
	r.vote(r.cy, id, review.Ballot{Choice: "feedback", Comment: "Half of that."})
	r.expect(req, review.Deny, "cy sent this back with feedback, as ben edited it (cents: 12900 → 10000): Half of that.")
}

func TestAnEditThatOutgrowsTheRawActionEndsItsApproval(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	in := fmt.Sprintf(`{"pad":%q,"note":"a","password":%q}`, strings.Repeat("a ", (action.MaxBytes-600)/2), strings.Repeat("Xy7k", 100))
	req := review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: "save", Input: json.RawMessage(in)}, Editable: []string{"note"}}
	id := r.hold(req)
	r.vote(r.ana, id, editing("note", `"`+strings.Repeat("b ", 150)+`"`))
	r.expect(req, review.Deny, "can't run as it was edited")
	equal(t, "the approval can be spent", r.get(id).Spendable(), false)
}
