package upkeep_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestABudgetOutlastsARotationAndARestore(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, old testkit.Cast) {
		deploy := testkit.Shell("deploy web")
		old.UsePolicy(`rules: [{name: deploys, match: {command: "deploy *"}, effect: allow, limit: {max: 2, per: 24h, by: action.command}}]`)
		old.Expect(old.Hermes, deploy, review.Allow, "")
		testkit.Got(old.RotateSecret(t.Context(), operator, otherSecret, false))

		r := on(old, testkit.On(t, old.Database, underOtherSecret))
		r.Expect(r.Hermes, deploy, review.Allow, "")
		r.Approve(r.Expect(r.Hermes, deploy, review.Pending, "2 so far").ReviewID, r.Ana)
		r.Expect(r.Hermes, deploy, review.Allow, "Approved by ana")
		testkit.Equal(t, "the budgets listed", len(testkit.Got(r.Budgets(t.Context(), r.Ana, ""))), 1)

		saved, backup := testkit.Got(r.Checkpoint(t.Context(), operator)), testkit.BackupOf(t, r.Keeper)
		storagetest.Each(t, func(t *testing.T, database storage.Config) {
			r.OK(restore(t, database, otherSecret, backup))
			restored := on(r, testkit.On(t, database, underOtherSecret))
			restored.Expect(restored.Hermes, deploy, review.Pending, "3 so far")
			testkit.Finds(t, restored.Keeper, "", saved)
		})
	})
}
