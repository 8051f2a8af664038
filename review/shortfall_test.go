package review_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func TestAQuorumThatCannotBeMetSaysWhyUntilItCan(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		before func(*rig)
		kind   review.ShortfallKind
		cause  string
		mend   func(*rig)
	}{
		"too few": {
			policy: asking("approvers: {team: sre, count: 3}"), kind: review.TooFew, cause: "It needs 3 people of sre, and only 2 can answer.",
			mend: func(r *rig) { r.member("sam", "sre") },
		},
		"the owner is barred": {
			policy: asking("approvers: {team: finance, count: 3}"), kind: review.TooFew, cause: "ana owns the agent, and so does not count.",
			mend: func(r *rig) { r.UsePolicy(asking("approvers: {team: finance, count: 3}, self_approval: true")) },
		},
		"a key's maker is barred": {
			policy: asking("approvers: {team: sre, count: 2}"), kind: review.TooFew, cause: "di made a key of the agent",
			before: func(r *rig) {
				must(r.EditPerson(r.t.Context(), operator, "di", identity.PersonEdit{Admin: new(true)}))
				di := must(r.Authenticate(r.t.Context(), must(r.IssueToken(r.t.Context(), operator, "di"))))
				must(r.CreateKey(r.t.Context(), di, identity.KeySpec{Agent: "hermes", Harness: true, Replace: true}))
			},
			mend: func(r *rig) { r.setTeams("ben", "sre") },
		},
		"nobody counts twice": {
			policy: asking("approvers: {team: sre, count: 2}", "approvers: {team: finance, count: 2}"), kind: review.TooFew, cause: "4 different people, and only 3",
			mend: func(r *rig) { r.member("fay", "finance") },
		},
		"until a team is added": {
			policy: asking("approvers: {team: sre, count: 3}, escalate: {after: 1m, team: finance}"), kind: review.TooFew, cause: "only 2 can",
			mend: func(r *rig) { r.sweepAfter(time.Minute) },
		},
		"away": {
			policy: asking("approvers: {team: sre}"), kind: review.AllAway, cause: "cy and di are away.",
			before: func(r *rig) { r.away(r.cy, time.Hour, "ben"); r.away(r.di, 2*time.Hour, "") },
			mend:   func(r *rig) { r.sweepAfter(time.Hour) },
		},
		"a group in chat": {
			policy: "teams: {sre: {slack_group: S0SRE0001}}\n" + asking("approvers: {team: sre, count: 3}"), kind: review.Uncounted, cause: "only 2 can",
			mend: func(r *rig) { r.approve(r.hold(shell("deploy prod")), r.chat("slack", "U0BEN", "S0SRE0001")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.UsePolicy(c.policy)
			if c.before != nil {
				c.before(r)
			}
			held := r.get(r.hold(shell("deploy prod")))
			if s := held.Shortfall; s.Kind != c.kind || !strings.Contains(s.Cause, c.cause) || s.Fix == "" {
				t.Fatalf("the shortfall is %+v", s)
			}
			c.mend(r)
			mended := r.get(held.ID)
			equal(t, "the shortfall once mended", mended.Shortfall, review.Shortfall{})
			equal(t, "the card is drawn again", mended.Revision > held.Revision, true)
		})
	}
}

func TestATeamThatLosesItsLastMemberIsReportedAndBlocksNoEdit(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, source := t.Context(), asking("approvers: {team: sre}")
		r.UsePolicy(source)
		action, question := r.hold(shell("deploy prod")), r.ask(review.Request{Question: "Ship?", Team: "sre"}).ID
		equal(t, "the warnings while one is left", len(must(r.EditPerson(ctx, r.ana, "cy", identity.PersonEdit{Teams: &[]string{}})).Warnings), 0)

		const warning = `[Without di, the rule "r1" needs 1 to approve, but team "sre" has nobody registered. Add people or lower the count.]`
		equal(t, "the dry run of an edit", fmt.Sprint(must(r.PreviewPerson(ctx, r.ana, "di", &identity.PersonEdit{Teams: &[]string{"ops"}})).Warnings), warning)
		equal(t, "the dry run of a removal", fmt.Sprint(must(r.PreviewPerson(ctx, r.ana, "di", nil)).Warnings), warning)
		equal(t, "the removal", fmt.Sprint(must(r.RemovePerson(ctx, r.ana, "di")).Warnings), warning)

		for _, id := range []string{action, question, must(r.TestRule(ctx, r.ana, "r1")).ID} {
			equal(t, "what the review says", r.get(id).Shortfall.Cause, "It needs 1 person of sre, and nobody can answer.")
		}
		equal(t, "the gaps", len(must(r.Rulebook().Gaps(ctx, r.ana))), 1)
		later := must(r.ApplyPolicy(ctx, r.ana, []byte("# A comment.\n"+source)))
		equal(t, "a later edit warns", strings.Contains(fmt.Sprint(later.Warnings), "nobody registered"), true)
		refused(t, errOf(r.ApplyPolicy(ctx, r.ana, []byte(asking("approvers: {team: sree}")))), refuse.CodeInvalidRequest, "unknown team")
	})
}

func TestAWaitingChangeNeverEmptiesATeamUnannounced(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.UsePolicy(asking("approvers: {team: sre}"))
	zoe := r.Person(identity.Person{Name: "zoe", Admin: true}).Actor
	first, second := must(r.RemovePerson(ctx, r.ana, "cy")).Pending, must(r.RemovePerson(ctx, r.ana, "di")).Pending
	r.approve(first.ID, zoe)
	equal(t, "the second change", r.get(second.ID).Status, review.StatusSuperseded)
	again := must(r.RemovePerson(ctx, r.ana, "di")).Pending
	equal(t, "the warnings on its card", len(again.Change.Warnings), 1)
	r.approve(again.ID, zoe)
}

func TestAWaitingChangeEndsWhenItsWarningIsAboutTheWrongRule(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.UsePolicy(asking("approvers: {team: sre, count: 2}"))
	r.Person(identity.Person{Name: "zoe", Admin: true})
	removal := must(r.RemovePerson(ctx, r.ana, "cy")).Pending
	equal(t, "the warnings on its card", len(removal.Change.Warnings), 1)
	r.UsePolicy(asking("approvers: {team: sre}", "approvers: {team: finance, count: 3}"))
	equal(t, "the removal", r.get(removal.ID).Status, review.StatusSuperseded)
}
