package upkeep_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPrivateWorkStaysSoThroughRetentionAndARestore(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		check := func(k *testkit.Kit) {
			t.Helper()
			for reader, want := range map[*identity.Actor]bool{&r.Ana: true, &r.Ben: false} {
				for name, list := range map[string]any{
					"reviews":       testkit.Got(k.List(ctx, *reader, review.Filter{})).Items,
					"events":        testkit.Got(k.Activity(ctx, *reader, feed.ActivityFilter{Kind: ledger.EventCarried.Kind(), Window: 12 * month})).Items,
					"notifications": testkit.Got(k.Notifications(ctx, *reader, "", review.Paging{})).Items,
					"notes":         testkit.Got(k.Artifacts(ctx, *reader, "", review.Paging{}, false)).Items,
				} {
					testkit.Equal(t, "whether "+reader.Name()+" finds it among the "+name, strings.Contains(string(testkit.Got(json.Marshal(list))), "severance"), want)
				}
			}
			testkit.Finds(t, k.Keeper, "")
		}
		r.UsePolicy("rules: [{name: pay, match: {command: 'pay *'}, effect: ask, expires: 8000h, approvers: {team: sre}}]")
		testkit.Got(r.PutArtifact(ctx, r.Hermes, "note", "n", review.ArtifactContent{Title: "On severance", Private: true}))
		r.OK(r.Try(r.Di, r.Asked(r.Hermes, review.Request{Question: "Offer severance?", Team: "sre", LinkedType: "note", LinkedID: "n"}).ID, "yes"))
		// This one has public events and a public reminder from before it became private.
		pay := testkit.Shell("pay severance")
		r.Hold(r.Hermes, pay)
		r.Clock.Advance(6 * month)
		r.OK(r.Sweep(ctx))
		pay.Private = true
		r.Hold(r.Hermes, pay)
		age(t, r)
		check(r.Kit)
		backup := testkit.BackupOf(t, r.Keeper)
		storagetest.Each(t, func(t *testing.T, database storage.Config) {
			r.OK(restore(t, database, testkit.Secret, backup))
			check(testkit.On(t, database))
		})
	})
}
