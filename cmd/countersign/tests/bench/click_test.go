package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkClick times a deciding click until the platform has its acknowledgement, while 32 agents cycle as fast as they can.
func BenchmarkClick(b *testing.B) {
	// Cards are paced in each channel, so they are spread over many.
	const channels, cardsEach = 40, 10
	onEach(b, func(b *testing.B, site *harness.Site) {
		ctx, slack, discord := b.Context(), slacktest.New(b), discordtest.New(b)
		slack.LiftRateLimits()
		inSlack, inDiscord := slack.AddUser(slacktest.User{ID: "U0ADA", Name: "ada"}), discord.AddUser(discordtest.Profile{Name: "ada"})
		flags, policy, discordChannels := []string{"--slack", inSlack.ID, "--discord", inDiscord.ID}, "teams:\n", []string{}
		for i := range channels {
			slackChannel := fmt.Sprintf("C0TEAM%03d", i)
			slack.AddChannel(slacktest.Conversation{ID: slackChannel})
			flags, discordChannels = append(flags, fmt.Sprint("--team=t", i)), append(discordChannels, discord.AddChannel())
			policy += fmt.Sprintf("  t%d: {slack_channel: %s, discord_channel: %q}\n", i, slackChannel, discordChannels[i])
		}
		r := start(b, site.With(slack.SocketEnv()...).With(discord.Env()...), flags...)
		testkit.Must(r.person.ApplyPolicy(ctx, policy))(b)
		asker := r.client(r.node, r.key("asker"))
		for i := range channels * cardsEach {
			testkit.Must(asker.Ask(ctx, client.ReviewRequest{Question: []string{"For Slack?", "For Discord?"}[i/channels%2], Team: fmt.Sprint("t", i%channels)}))(b)
		}
		var discordCards []discordtest.Message
		harness.Eventually(b, "the cards", func() bool {
			discordCards = nil
			for _, channel := range discordChannels {
				discordCards = append(discordCards, discord.Messages(channel)...)
			}
			discordCards = slices.DeleteFunc(discordCards, func(m discordtest.Message) bool { return len(m.Labels()) == 0 })
			return len(discordCards)+len(slack.Messages()) == 2*channels*cardsEach
		})
		slackCards := slack.Messages()

		stop, cycles := make(chan struct{}), r.cycles()
		var load sync.WaitGroup
		began := time.Now()
		load.Go(func() {
			b.ReportMetric(float64(repeat(b, agents, stop, cycles))/time.Since(began).Seconds(), "load-cycles/s")
		})
		timeClicks(b, "slack", slackCards, func(m slacktest.Message) bool { return strings.Contains(m.Text, "For Slack?") },
			func(m slacktest.Message) error { return inSlack.Click(m.Screen, "yes") })
		timeClicks(b, "discord", discordCards, func(m discordtest.Message) bool { return strings.Contains(m.Text, "For Discord?") },
			func(m discordtest.Message) error {
				_, err := inDiscord.Click(ctx, m, "yes")
				return err
			})
		close(stop)
		load.Wait()
		harness.Eventually(b, "every click to have decided", func() bool {
			return len(testkit.Must(asker.Reviews(ctx, client.ReviewFilter{Status: client.StatusOpen}))(b).Items) == 0
		})
	})
}

func timeClicks[Card any](b *testing.B, platform string, cards []Card, wanted func(Card) bool, click func(Card) error) {
	var times []time.Duration
	for _, card := range cards {
		if !wanted(card) {
			continue
		}
		began := time.Now()
		if err := click(card); err != nil {
			b.Error(err)
		}
		times = append(times, time.Since(began))
	}
	b.ReportMetric(milliseconds(quantile(times, 0.5)), platform+"-median-ms")
	b.ReportMetric(milliseconds(quantile(times, 0.99)), platform+"-p99-ms")
}
