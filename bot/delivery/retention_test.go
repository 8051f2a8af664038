package delivery_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func noEscalations(c *review.Config) { c.EscalateAfter = []time.Duration{1000 * time.Hour} }

func pruneWhatIsDone(r *bottest.Rig) {
	r.Helper()
	bottest.Elapse(time.Minute)
	r.Kit.Clock.Advance(2 * upkeep.MinRetention)
	if pruned := testkit.Must(r.Kit.Prune(r.Context(), upkeep.MinRetention))(r); pruned.Reviews+pruned.Notifications != 1 {
		r.Fatalf("retention removed %+v", pruned)
	}
	bottest.Elapse(time.Minute)
}

func TestAHeadOutlivesWhatBeganIt(t *testing.T) {
	for name, begin := range map[string]func(*bottest.Rig){
		"a review": func(r *bottest.Rig) { r.Answer(askIn(r, "s1", "First?").ID, "yes") },
		"a notification": func(r *bottest.Rig) {
			testkit.Must(r.Kit.Notify(r.Context(), r.Hermes.Actor, review.Notice{Title: "Started", Session: "s1"}))(r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Run(r.Bot, nil)
				begin(r)
				bottest.Elapse(time.Minute)
				id := askIn(r, "s1", "Second?").ID
				pruneWhatIsDone(r)
				r.Says(r.Press(&last(heads(r.Chat.Seen())).Card, "List what waits").Card, "Second?")
				r.Answer(id, "yes")
				bottest.Elapse(time.Minute)
				r.Says(&last(heads(r.Chat.Seen())).Card, "nothing waits")
			}, noEscalations)
		})
	}
}

func TestABurstOutlivesItsLastReview(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		ids := askMany(r, 40, "")
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Answer(ids[39], "yes")
		pruneWhatIsDone(r)
		r.Answer(ids[0], "yes")
		r.Says(r.Latest(), "38 wait")
	}, noEscalations)
}
