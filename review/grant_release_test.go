package review_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAGrantReleasesTheWaitingActionsThatItCovers(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		calledBack, large := fetch("b"), fetch("c?"+strings.Repeat("x", 20<<10))
		calledBack.CallbackURL = "https://example.com/done"
		covered := []string{r.hold(calledBack), r.hold(large)}
		elsewhere := fetch("d")
		elsewhere.Session.Device = "desktop"
		others := []string{r.hold(elsewhere), r.hold(in("s2", fetch("e"))), r.hold(in("", fetch("f"))), r.hold(fetch("g && rm -rf build")), r.hold(shell("curl https://other.example.com"))}

		granted := r.grant(fetch("a"), "1h")
		equal(t, "how many it released", granted.ReleasedOthers, len(covered))
		for _, id := range others {
			equal(t, "still open: "+r.get(id).Question, r.get(id).Open(), true)
		}
		released := r.get(covered[0])
		by := released.Held.ReleasedBy[0]
		equal(t, "the release", fmt.Sprintf("%s %d %s %t", released.Outcome(), len(released.Votes), by.By, by.ID == granted.Held.GrantID), "approved 0 ana true")
		equal(t, "its callback", released.Deliveries[0].Kind, review.DeliverCallback)
		refused(t, r.try(r.ana, released.ID, "deny"), refuse.CodeNotOpen, "A grant from ana already released this")
		equal(t, "the uses", r.grants()[0].Uses, 2)

		v := r.expect(calledBack, review.Allow, "grant from ana")
		equal(t, "the verdict's review and permit", v.ReviewID+v.Permit, released.ID)
		equal(t, "collected", r.get(released.ID).Held.CollectedAt.IsZero(), false)
		equal(t, "the uses once it is collected", r.grants()[0].Uses, 2)
		equal(t, "the review of a second run", r.expect(calledBack, review.Allow, "grant from ana").ReviewID, "")
		equal(t, "the uses after that", r.grants()[0].Uses, 3)
		finds(t, r.Keeper, "")
		tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, '"by":"ana","scope"', '"by":"ben","scope"')`)
		finds(t, r.Keeper, "not what was shown")
	}, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
}

func TestAStandingGrantReleasesEverySessionsActions(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		sessions := []string{"s2", "s3", ""}
		shared, alone := r.hold(shell("tracker show")), r.hold(in("", shell("tracker count")))
		for _, session := range sessions {
			equal(t, "the review that is joined", r.hold(in(session, shell("tracker show"))), shared)
		}
		r.grantWidely(shell("tracker list"), review.GrantAlways)
		equal(t, "released", r.get(shared).Released() && r.get(alone).Released(), true)
		for _, session := range sessions {
			r.expect(in(session, shell("tracker show")), review.Allow, "standing grant")
		}
		equal(t, "the uses", r.grants()[0].Uses, 1+len(sessions))
	})
}

func TestGrantsReleaseTogetherWhatNeitherCoversAlone(t *testing.T) {
	r := newRig(t)
	id := r.hold(shell("tracker show && painter draw"))
	r.grantWidely(shell("tracker list"), review.GrantAlways)
	equal(t, "open after one", r.get(id).Open(), true)
	second := r.grantWidely(shell("painter list"), "1h")
	equal(t, "the grants that released it", len(r.get(id).Held.ReleasedBy), 2)
	must(r.RevokeGrant(t.Context(), r.ana, second))
	r.hold(shell("tracker show && painter draw"))
}

func TestWhatAPersonRefusedOrEditedIsNotReleased(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(`rules: [{name: team, match: {command: "tracker pay *"}, effect: ask, approvers: {team: finance, count: 2}}]`)
	r.ok(r.try(r.ana, r.hold(shell("tracker show 1")), "deny"))
	r.expect(shell("tracker show 1"), review.Deny, "ana")
	r.Clock.Advance(time.Hour)
	editable := shell("tracker show 2")
	editable.Editable = []string{"command"}
	waiting := []string{r.hold(shell("tracker show 1")), r.hold(shell("tracker pay 5")), r.hold(editable)}
	r.vote(r.ana, waiting[2], review.Ballot{Choice: "approve", Edits: form.Values{"command": []byte(`"tracker pay 2"`)}})
	r.grantWidely(shell("tracker list"), review.GrantAlways)
	for i, req := range []review.ActionRequest{shell("tracker show 1"), shell("tracker pay 5"), editable} {
		equal(t, "the review of a retry", r.hold(req), waiting[i])
	}
}

func TestAReleaseEndsWithItsGrant(t *testing.T) {
	for name, end := range map[string]func(r *rig, id string){
		"revoked":       func(r *rig, id string) { must(r.RevokeGrant(r.t.Context(), r.ben, id)) },
		"out of time":   func(r *rig, _ string) { r.Clock.Advance(15 * time.Minute) },
		"a new policy":  func(r *rig, _ string) { r.UsePolicy(askAlways) },
		"session ended": func(r *rig, _ string) { r.ok(r.EndSession(r.t.Context(), r.hermes, "", laptop.ID)) },
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				id := r.hold(fetch("b"))
				end(r, r.grant(fetch("a"), "15m").Held.GrantID)
				equal(t, "void before the agent is back", r.get(id).Held.Void != "", name != "out of time")
				equal(t, "asked afresh", r.hold(fetch("b")) != id, true)
				equal(t, "void", r.get(id).Held.Void != "", true)
				finds(t, r.Keeper, "")
			}, func(c *review.Config) { c.PermitTTL = time.Hour })
		})
	}
}

func TestAReleaseMeetsANewPolicy(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(askAlways)
	stays, needsTeam := r.hold(shell("tracker show")), r.hold(shell("tracker pay 5"))
	r.grantWidely(shell("tracker list"), review.GrantAlways)
	r.UsePolicy(`rules: [{name: team, match: {command: "tracker pay *"}, effect: ask, approvers: {team: finance, count: 2}}]`)
	equal(t, "what now needs a team is void", r.get(needsTeam).Held.Void != "", true)
	r.expect(shell("tracker pay 5"), review.Pending, "2 approvals")
	equal(t, "the other is collected", r.expect(shell("tracker show"), review.Allow, "standing grant").ReviewID, stays)
}

func TestAWaitResumesWithAnAllowWhileAnotherSessionStillWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		submit := func(node *testkit.Kit, req review.ActionRequest) <-chan review.Verdict {
			done := make(chan review.Verdict, 1)
			req.Wait = review.MaxWait
			go func() { done <- must(node.Submit(t.Context(), r.hermes, req)) }()
			synctest.Wait()
			return done
		}
		start, other := time.Now(), r.Node()
		alone, covered, uncovered := submit(other, fetch("b")), submit(other, fetch("c")), submit(r.Kit, in("s2", fetch("c")))
		shared := r.hold(fetch("c"))

		r.grant(fetch("a"), review.GrantThread)
		equal(t, "the decisions", (<-alone).Decision+(<-covered).Decision, review.Allow+review.Allow)
		r.expect(fetch("c"), review.Allow, "grant from ana")
		synctest.Wait()
		equal(t, "the other session's wait and review", fmt.Sprint(len(uncovered), r.get(shared).Open(), r.count(shared, ledger.EventWaiterReleased)), "0 true 1")
		equal(t, "the covered session's state", must(r.Session(t.Context(), r.ana, "hermes", laptop.ID)).State, review.StateRunning)

		r.grant(in("s2", fetch("d")), review.GrantThread)
		equal(t, "its decision under a grant of its own", (<-uncovered).Decision, review.Allow)
		equal(t, "released in good time", r.get(shared).Released() && time.Since(start) < time.Second, true)
	})
}

func TestAReleaseDoesNotPassToAnotherSession(t *testing.T) {
	r := newRig(t)
	id := r.hold(fetch("b"))
	r.grant(fetch("a"), review.GrantThread)
	theirs := r.hold(in("s2", fetch("b")))
	equal(t, "the release stands", theirs != id && r.get(id).Held.Void == "", true)
	r.expect(fetch("b"), review.Allow, "grant from ana")
	equal(t, "the other session's review is open", r.get(theirs).Open(), true)
}

func TestTheSweepOrARetryReleasesWhatOneAnswerLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.ok(r.Sweep(t.Context()))
	var ids []string
	for i := range review.MaxPageSize + 2 {
		ids = append(ids, r.hold(fetch(fmt.Sprint(i))))
	}
	equal(t, "released before the reply", r.grant(fetch("a"), "1h").ReleasedOthers, review.MaxPageSize)
	equal(t, "the review that a retry collects", r.expect(fetch("0"), review.Allow, "grant from ana").ReviewID, ids[0])
	equal(t, "open before the sweep", r.get(ids[1]).Open(), true)
	r.ok(r.Sweep(t.Context()))
	equal(t, "released", r.get(ids[0]).Released() && r.get(ids[1]).Released(), true)
	equal(t, "the uses", r.grants()[0].Uses, len(ids))
}

func TestNoActionIsLeftWaitingBesideAGrantThatCoversIt(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		id := r.hold(fetch("a"))
		together(r, 21, func(node *testkit.Kit, i int) bool {
			if i == 10 {
				return must(node.Answer(t.Context(), r.ana, id, review.Ballot{Choice: "approve", Grant: "1h"})).Open()
			}
			return must(node.Submit(t.Context(), r.hermes, fetch(fmt.Sprint(i)))).Decision == review.Allow
		})
		equal(t, "the open reviews", len(must(r.List(t.Context(), r.ana, review.Filter{Status: review.StatusOpen})).Items), 0)
		equal(t, "the uses", r.grants()[0].Uses, 20)
	})
}

func TestAReviewFromBeforeWideGrantsIsAnsweredAndReleased(t *testing.T) {
	r := newRig(t)
	first, second := r.hold(fetch("a")), r.hold(fetch("b"))
	tamper(t, r.Database, `UPDATE reviews SET doc = json_remove(doc, '$.held.wide_scope', '$.held.may_stand', '$.held.uncovered')`)
	refused(t, errOf(r.Answer(t.Context(), r.ana, first, widely("1h"))), refuse.CodeInvalidRequest, "no wide grant")
	r.vote(r.ana, first, review.Ballot{Choice: "approve", Grant: "1h"})
	equal(t, "the review that is collected", r.expect(fetch("b"), review.Allow, "grant from ana").ReviewID, second)
	finds(t, r.Keeper, "")
}
