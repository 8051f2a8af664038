package upkeep_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkPruneBehindAnOpenQuestion reports what is left of the answered reviews that came after an unanswered one.
func BenchmarkPruneBehindAnOpenQuestion(b *testing.B) {
	for _, answered := range []int{500, 5000} {
		b.Run(fmt.Sprint(answered), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				ctx, kit := b.Context(), testkit.New(b)
				ana, hermes := kit.Person(identity.Person{Name: "ana"}).Actor, kit.Agent("hermes", "").Actor
				for i := range answered + 1 {
					if r := testkit.Must(kit.Ask(ctx, hermes, review.Request{Question: "Go?"}))(b); i > 0 {
						testkit.Must(kit.Answer(ctx, ana, r.ID, review.Ballot{Choice: "yes"}))(b)
					}
				}
				kit.Clock.Advance(2 * upkeep.MinRetention)
				before := storage.Statements()
				b.StartTimer()
				testkit.Must(kit.Prune(ctx, upkeep.MinRetention))(b)
				b.StopTimer()
				b.ReportMetric(float64(storage.Statements()-before), "statements")
				b.ReportMetric(float64(testkit.Must(kit.Verify(ctx, identity.Operator(), nil))(b).Events), "events-left")
				b.StartTimer()
			}
		})
	}
}
