package identity_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestALinkSignsInOnce(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		link := func() string {
			_, token, _ := strings.Cut(testkit.Got(r.IssueLink(t.Context(), identity.Operator(), "ben")), "/signin/")
			return token
		}
		token, late := link(), link()
		testkit.Refused(t, testkit.ErrOf(r.AuthenticateSession(t.Context(), token)), refuse.CodeUnauthorized, "")
		testkit.Equal(t, "whose it is", testkit.Got(r.PeekLink(t.Context(), token)), "ben")
		cookies := testkit.Together(r.Kit, 8, func(node *testkit.Kit, _ int) string {
			cookie, _ := node.RedeemLink(t.Context(), token, "")
			return cookie
		})
		testkit.Equal(t, "refused tries", cookies[""], 7)
		delete(cookies, "")
		for cookie := range cookies {
			r.OK(r.SignOut(t.Context(), cookie))
			testkit.Refused(t, testkit.ErrOf(r.AuthenticateSession(t.Context(), cookie)), refuse.CodeUnauthorized, "")
		}
		r.Clock.Advance(identity.LinkTTL)
		testkit.Refused(t, testkit.ErrOf(r.RedeemLink(t.Context(), late, "")), refuse.CodeUnauthorized, "expired")
	})
}

func TestATokenIsForItsOwnPersonToMakeAndRevoke(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	testkit.Refused(t, testkit.ErrOf(r.IssueToken(ctx, r.Ana, "ben")), refuse.CodeNotEligible, "The operator can")
	testkit.Refused(t, testkit.ErrOf(r.IssueToken(ctx, identity.Server(), "ben")), refuse.CodeNotEligible, "The operator can")
	token := testkit.Got(r.IssueToken(ctx, identity.Operator(), "ben"))
	for _, other := range []identity.Actor{r.Cy, r.Hermes, {}} {
		testkit.Refused(t, r.RevokeCredentials(ctx, other, "ben", ""), refuse.CodeNotEligible, "Only an admin")
	}
	r.OK(r.RevokeCredentials(ctx, testkit.Got(r.Authenticate(ctx, token)), "Ben", ""))
	testkit.Refused(t, testkit.ErrOf(r.Authenticate(ctx, token)), refuse.CodeUnauthorized, "revoked")
	last := testkit.Got(r.Activity(ctx, r.Ana, feed.ActivityFilter{Kind: ledger.EventsAdmin})).Items[0]
	testkit.Equal(t, "the event", last.Actor+" by "+last.Via+": "+last.Summary, "ben by api: Revoked credentials of ben")
}
