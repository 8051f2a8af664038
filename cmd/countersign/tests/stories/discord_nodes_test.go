package stories

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// Every node on the Gateway gets every click. The person must hear once, from the node that decided.
func TestDiscordNodesShareTheGateway(t *testing.T) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var running sync.WaitGroup
		stop := func() {
			cancel()
			running.Wait()
		}
		defer stop()
		d := newDiscordDriver(t, false)
		wait := func(done func() bool) {
			t.Helper()
			if err := d.fake.Wait(ctx, done); err != nil {
				t.Fatal(err)
			}
		}
		for _, node := range []*testkit.Kit{kit, kit.Node(), kit.Node()} {
			b := bot.New(node.Engine, bot.Config{})
			surface := d.connect(b, slog.New(slog.DiscardHandler))
			running.Go(func() { b.Run(ctx, nil, surface) })
		}
		wait(func() bool { return d.fake.Connections() == 3 })
		ada := d.user(d.addUser("ada", true))
		kit.Person(identity.Person{Name: "ada", Accounts: platform.IDs{"discord": ada.ID}})
		agent := kit.Agent("hermes", "ada")
		cards := func() []discordtest.Message { return d.fake.Messages(discordtest.ChannelID) }

		var clicks []*discordtest.Interaction
		for n := range 5 {
			testkit.Must(kit.Ask(ctx, agent.Actor, review.Request{Question: "Deploy?"}))(t)
			wait(func() bool { return len(cards()) > n && len(cards()[n].Labels()) > 0 })
			clicks = append(clicks, testkit.Must(ada.Click(ctx, cards()[n], "yes"))(t))
		}
		wait(func() bool {
			return !slices.ContainsFunc(cards(), func(card discordtest.Message) bool { return slices.Contains(card.Labels(), "yes") })
		})
		stop()

		if len(cards()) != len(clicks) {
			t.Errorf("%d questions made %d cards", len(clicks), len(cards()))
		}
		for _, click := range clicks {
			// A deferral is left out of the count: any node that is slow may ask for more time.
			replies := click.Replies()
			if len(replies) != 1 || !strings.Contains(replies[0].Text, "Your answer is recorded") || click.Responses() != 1 && !click.Deferred() {
				t.Errorf("%d responses gave the replies %+v", click.Responses(), replies)
			}
		}
	}, func(config *review.Config) { config.Surfaces = []identity.Via{"discord"} })
}
