package delivery_test

import (
	"context"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
)

func askWithPlan(r *bottest.Rig) string {
	return r.Ask(review.Request{Question: "Apply?", Attachments: []attachment.File{{Name: "plan.txt", MediaType: attachment.Text, Data: []byte("x")}}}).ID
}

func TestACardGoesWithoutFilesThatNeverGetAcross(t *testing.T) {
	for name, upload := range map[string]func(context.Context, delivery.Message) error{
		"failing": func(context.Context, delivery.Message) error { return errDown },
		"hanging": hang,
	} {
		t.Run(name, func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Chat.On(func(ctx context.Context, m delivery.Message) error {
					if len(m.Card.Attachments) > 0 {
						return upload(ctx, m)
					}
					return ctx.Err()
				})
				id := askWithPlan(r)
				r.Run(r.Bot, nil)
				bottest.Elapse(3 * time.Minute)
				r.Says(&last(r.Calls(4)).Card, "The attachments are in the full view")
				r.Answer(id, "yes")
				bottest.Elapse(time.Minute)
				wantNothingOwed(r)
			})
		})
	}
}

func TestAnOutageCostsACardNoFiles(t *testing.T) {
	for name, fault := range map[string]error{"down": errDown, "rate limit": &delivery.Failure{Problem: "Slow down.", RetryAfter: time.Second}} {
		t.Run(name, func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Chat.FailWith(fault)
				askWithPlan(r)
				r.Run(r.Bot, nil)
				bottest.Elapse(3 * time.Minute)
				r.Chat.On(nil)
				bottest.Elapse(time.Minute)
				if wantNothingOwed(r); len(r.Latest().Attachments) != 1 {
					r.Error("the card went without its file")
				}
			})
		})
	}
}
