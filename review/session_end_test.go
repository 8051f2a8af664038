package review_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestNoGrantIsOfferedForAnEndedSession(t *testing.T) {
	first, second := testkit.Shell("make docs"), testkit.Shell("make docs")
	second.Session.ID = "another"
	for name, end := range map[string]func(testkit.Cast) error{
		"while another session waits": func(r testkit.Cast) error {
			r.Hold(r.Hermes, second)
			return r.EndSession(t.Context(), r.Hermes, "", first.Session.ID)
		},
		"by a bystander":         func(r testkit.Cast) error { return r.EndSession(t.Context(), r.Di, "hermes", first.Session.ID) },
		"deleted by a bystander": func(r testkit.Cast) error { return r.DeleteSession(t.Context(), r.Di, "hermes", first.Session.ID) },
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t).Cast()
			r.UsePolicy("default: ask\n")
			id := r.Hold(r.Hermes, first)
			offered := func() bool {
				h := must(r.Get(t.Context(), r.Ana, id)).Held
				return h.Scope != nil || h.WideScope != nil || h.MayStand
			}
			r.OK(end(r))
			equal(t, "offered after the end", offered(), false)
			r.UsePolicy("default: ask\nplanning: standard\n")
			r.Hold(r.Hermes, second)
			equal(t, "offered after a new policy and another's retry", offered(), false)
			testkit.Refused(t, errOf(r.Answer(t.Context(), r.Ana, id, review.Ballot{Choice: review.ChoiceApprove, Grant: "1h"})), refuse.CodeInvalidRequest, "has ended")

			r.Hold(r.Hermes, first)
			equal(t, "offered once the session is back", offered(), true)
			r.Vote(r.Ana, id, review.Ballot{Choice: review.ChoiceApprove, Grant: "1h", Version: must(r.Get(t.Context(), r.Ana, id)).Version})
			equal(t, "findings", len(must(r.Verify(t.Context(), identity.Operator(), nil)).Findings), 0)
		})
	}
}
