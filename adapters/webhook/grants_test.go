package webhook_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAWideStandingGrantIsGivenListedAndRevoked(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		s, ctx := siteOn(t, kit), t.Context()
		agent, ada := s.as(s.hermes), s.as(s.ada)
		later := shell("tracker show")
		later.Session.ID = "s2"
		id, waiting := testkit.Must(agent.Act(ctx, shell("tracker list"), 0))(t).ReviewID, testkit.Must(agent.Act(ctx, later, 0))(t).ReviewID
		offer := testkit.Must(ada.Get(ctx, id, 0))(t).Hold
		equal(t, "the offer", fmt.Sprintf("%s %t", offer.WideScope, offer.MayStand), "any `tracker` command true")

		answer := "POST reviews/" + id + "/answer"
		s.send(s.ada, answer, `{"choice": "approve", "scope": "wide"}`).refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest, "scope goes with grant")
		s.send(s.ada, answer, `{"choice": "approve", "grant": "1h", "scope": "all"}`).refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest, "exact", "wide")
		s.send(s.bob, answer, `{"choice": "approve", "grant": "always"}`).refused(http.StatusForbidden, client.CodeNotEligible, "ada")
		given := as[client.Review](s.send(s.ada, answer, `{"choice": "approve", "grant": "always", "scope": "wide"}`)).Hold
		equal(t, "what was given", fmt.Sprintf("%s %t %d", given.GrantSpan, given.GrantWide, given.ReleasedOthers), "always true 1")

		released := testkit.Must(agent.Get(ctx, waiting, 0))(t)
		equal(t, "approved, with no vote", released.Approved() && len(released.Votes) == 0, true)
		equal(t, "whose grant", released.Hold.ReleasedBy[0], client.ReleasingGrant{ID: given.GrantID, By: "ada", Scope: offer.WideScope, Span: client.GrantAlways, ReviewID: id})
		equal(t, "the decision", testkit.Must(agent.Act(ctx, later, 0))(t).Decision, client.DecisionAllow)

		g := testkit.Must(ada.Grants(ctx, "hermes", ""))(t).Items[0]
		equal(t, "the grant", fmt.Sprintf("%s %t %d %s", g.Scope, g.Wide, g.Uses, g.LapsesAt.Sub(g.LastUsedAt)), offer.WideScope+" true 1 720h0m0s")
		testkit.Must(s.as(s.bob).RevokeGrant(ctx, g.ID))(t)
		equal(t, "the decision once it is revoked", testkit.Must(agent.Act(ctx, later, 0))(t).Decision, client.DecisionPending)
	})
}

func TestASessionsWaitEndsWhenAGrantCoversItAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ctx, start := newSite(t), t.Context(), time.Now()
		agent, theirs := s.as(s.hermes), shell("tracker show")
		theirs.Session.ID = "s2"
		shared := testkit.Must(agent.Act(ctx, theirs, 0))(t).ReviewID
		testkit.Must(agent.Act(ctx, shell("tracker show"), 0))(t)
		waited := make(chan *client.Review)
		go func() { waited <- testkit.Got(agent.WaitAs(ctx, shared, "s1")) }()
		synctest.Wait()
		id := testkit.Must(agent.Act(ctx, shell("tracker list"), 0))(t).ReviewID
		testkit.Must(s.as(s.ada).Answer(ctx, id, client.Answer{Choice: "approve", Grant: "thread", Scope: client.ScopeWide}))(t)
		equal(t, "the review is still open, and the wait was short", (<-waited).Open() && time.Since(start) < time.Second, true)
		equal(t, "the decision", testkit.Must(agent.Act(ctx, shell("tracker show"), 0))(t).Decision, client.DecisionAllow)
		equal(t, "the other session's review", testkit.Must(agent.Act(ctx, theirs, 0))(t).ReviewID, shared)
	})
}
