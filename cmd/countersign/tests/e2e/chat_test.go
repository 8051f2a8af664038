package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const editedRefundPolicy = `rules:
  - {name: huge, match: {tool: refund}, when: action.input.cents > 100000, effect: deny, reason: Refunds stop at 1000 dollars.}
  - {name: refunds, match: {tool: refund}, effect: ask, approvers: {team: finance, count: 2}}
`

// slackCard waits for a message in Slack with a text and a button.
func slackCard(t *testing.T, slack *slacktest.Server, text, label string) (card slacktest.Message) {
	t.Helper()
	harness.Eventually(t, "a card in Slack with "+label, func() bool {
		return slack.Sockets() > 0 && slices.ContainsFunc(slack.Messages(), func(m slacktest.Message) bool {
			card = m
			return strings.Contains(m.Text, text) && slices.Contains(m.Labels(), label)
		})
	})
	return card
}

// editInSlack changes one field of a card's action, and gives the dialog as that leaves it.
func editInSlack(t *testing.T, who *slacktest.Person, card slacktest.Message, field, value string) slacktest.View {
	t.Helper()
	testkit.Must(who.PressAndWait(harness.Context(t), testkit.Must(card.Button("Edit"))(t)))(t)
	if err := who.Fill(field, value); err != nil {
		t.Fatal(err)
	}
	if err := who.Submit(); err != nil {
		t.Fatal(err)
	}
	dialog, _ := who.Modal()
	return dialog
}

func confirmInSlack(t *testing.T, who *slacktest.Person, difference slacktest.View) {
	t.Helper()
	testkit.Must(who.PressAndWait(harness.Context(t), testkit.Must(difference.Button("Approve with these changes"))(t)))(t)
}

func TestARefundEditedInSlackAndAgreedInDiscordRunsOnceAsEdited(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		site, chats := onBothChats(t, site)
		ben, cy := chats.slack.AddUser(slacktest.User{ID: "U0BEN", Name: "ben"}), chats.discord.AddUser(discordtest.Profile{Name: "cy"})
		ada := site.Person("ada", "--admin")
		site.Person("ben", "--team", "finance", "--slack", ben.ID)
		site.Person("cy", "--team", "finance", "--discord", cy.ID)
		node := site.Serve()
		node.As(ada).Run("policy", "apply", site.File("policy.yaml", editedRefundPolicy))
		shop := startWrappedShop(t, node.As(site.Key("hermes", "--owner", "ada", "--harness")))

		card := slackCard(t, chats.slack, "12900", "Edit")
		cliHas(t, strings.Join(editInSlack(t, ben, card, "cents", "129000").Errors, " "), "The rules deny", "Refunds stop at 1000 dollars.")
		difference := editInSlack(t, ben, card, "cents", "10000")
		cliHas(t, difference.Text, "12900 → 10000")
		confirmInSlack(t, ben, difference)

		var edited discordtest.Message
		harness.Eventually(t, "the edited card in Discord", func() bool {
			return chats.discord.Connections() > 0 && slices.ContainsFunc(chats.discord.Messages(discordtest.ChannelID), func(m discordtest.Message) bool {
				edited = m
				return strings.Contains(m.Text, "12900 → 10000") && slices.Contains(m.Labels(), "Approve")
			})
		})
		calls := filepath.Join(site.Home, "calls")
		if _, err := os.Stat(calls); err == nil {
			t.Fatal("the tool ran on one approval")
		}
		testkit.Must(cy.Click(harness.Context(t), edited, "Approve"))(t)
		shop.replies("ben edited this call", "from 12900 to 10000")
		if got := string(testkit.Must(os.ReadFile(calls))(t)); got != strings.Replace(wrappedRefund, "12900", "10000", 1)+"\n" {
			t.Errorf("the tool got %s", got)
		}
		site.Run("audit", "verify")
	})
}

func TestTheDemoAsksInTheChatThatItIsGiven(t *testing.T) {
	slack, discord := slacktest.New(t), discordtest.New(t)
	slack.LiftRateLimits()
	sam := slack.AddUser(slacktest.User{ID: "U0SAM", Name: "sam"})
	site := harness.New(t, "TMPDIR="+t.TempDir())
	cliEnded(t, site.Try("demo", "--slack", sam.ID), 2, "", "COUNTERSIGN_SLACK_BOT_TOKEN")
	site = site.With(slack.SocketEnv()...).With(discord.Env()...)
	cliEnded(t, site.Try("demo", "--slack", "@sam"), 2, "", "Copy member ID")

	demo := cliStart(t, site.Command("demo", "--slack", sam.ID))
	const changed = "kubectl scale deployment/billing-retries --replicas=1 -n production"
	confirmInSlack(t, sam, editInSlack(t, sam, slackCard(t, slack, "kubectl scale", "Edit"), "command", changed))
	testkit.Must(demo.stdout.Await(harness.Context(t), `(?s)run the demo with --discord.*edited command: `+changed))(t)
	if posted := discord.Messages(discordtest.ChannelID); len(posted) > 0 {
		t.Errorf("Discord, which was not named, got %d messages", len(posted))
	}
	if err := demo.cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	demo.result()
}
