package upkeep_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// alwaysAllow gives a standing grant that releases one action. It returns the review that it was given on, and that action's.
func alwaysAllow(r testkit.Cast) (granted *review.Review, releasedID string) {
	r.UsePolicy(askAlways)
	releasedID = r.Hold(r.Hermes, testkit.Shell("tracker show"))
	return r.Vote(r.Ana, r.Hold(r.Hermes, testkit.Shell("tracker list")), review.Ballot{Choice: "approve", Grant: review.GrantAlways, Wide: true}), releasedID
}

func TestAStandingGrantInUseOutlivesRetention(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		granted, released := alwaysAllow(r)
		r.OK(r.EndSession(ctx, r.Hermes, "", testkit.Laptop.ID))
		prune := func() {
			r.Clock.Advance(10 * upkeep.MinRetention)
			testkit.Got(r.Prune(ctx, upkeep.MinRetention))
			testkit.Finds(t, r.Keeper, "")
		}
		for range 4 {
			prune()
			r.Expect(r.Hermes, testkit.Shell("tracker count"), review.Allow, "standing grant")
		}
		testkit.Refused(t, testkit.ErrOf(r.Get(ctx, r.Ana, released)), refuse.CodeNotFound, released)
		r.UsePolicy("planning: standard")
		testkit.Equal(t, "the uses", testkit.Got(r.RevokeGrant(ctx, r.Ben, granted.Held.GrantID)).Uses, 5)
		r.Hold(r.Hermes, testkit.Shell("tracker count"))
		prune()
		testkit.Refused(t, testkit.ErrOf(r.RevokeGrant(ctx, r.Ben, granted.Held.GrantID)), refuse.CodeNotFound, "no grant")
	})
}

func TestARestoreOrANewSecretEndsAStandingGrantAndItsReleases(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		_, released := alwaysAllow(r)
		copied, secret := storagetest.SQLite(t), testkit.Secret+"-and-then-another"
		r.OK(restore(t, copied, testkit.Secret, testkit.BackupOf(t, r.Keeper)))
		testkit.Got(r.RotateSecret(t.Context(), operator, secret, false))
		for _, kit := range []*testkit.Kit{testkit.On(t, copied), testkit.On(t, r.Database, func(c *review.Config) { c.Secret = secret })} {
			testkit.Equal(t, "the grants", len(testkit.Got(kit.Grants(t.Context(), operator, "", ""))), 0)
			testkit.Equal(t, "the release is void", testkit.Got(kit.Get(t.Context(), r.Ana, released)).Held.Void != "", true)
			kit.Hold(r.Hermes, testkit.Shell("tracker show"))
			testkit.Finds(t, kit.Keeper, "")
		}
	})
}
