package webhook_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkCycle shows what HTTP adds to ask, answer and wait, beside the engine alone as the baseline.
func BenchmarkCycle(b *testing.B) {
	kit, ctx := testkit.New(b), b.Context()
	ada := kit.Person(identity.Person{Name: "ada"})
	hermes := kit.Agent("hermes", "ada")
	b.Run("engine", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			id := testkit.Must(kit.Ask(ctx, hermes.Actor, review.Request{Question: "Ship?"}))(b).ID
			testkit.Must(kit.Answer(ctx, ada.Actor, id, review.Ballot{Choice: "yes"}))(b)
			testkit.Must(kit.Wait(ctx, hermes.Actor, id, "", time.Minute))(b)
		}
	})
	b.Run("http", func(b *testing.B) {
		server := httptest.NewServer(webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed}))
		defer server.Close()
		agent, person := client.New(server.URL, hermes.Bearer), client.New(server.URL, ada.Bearer)
		b.ReportAllocs()
		for b.Loop() {
			id := testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "Ship?"}))(b).ID
			testkit.Must(person.Answer(ctx, id, client.Answer{Choice: "yes"}))(b)
			testkit.Must(agent.Get(ctx, id, time.Minute))(b)
		}
	})
}
