package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// largestQuestion fills every field to its limit. Its seventh choice sends the work back.
func largestQuestion() client.ReviewRequest {
	fill := func(start string, length int) string {
		return string([]rune(start + strings.Repeat("é語&*`", length))[:length-1]) + "."
	}
	// The question and its context are read as Markdown.
	prose := strings.NewReplacer("*", "<", "`", ">").Replace
	q := client.ReviewRequest{Question: prose(fill("Question:", 2000)), Context: prose(fill("Context:", 2000)), ChoiceNotes: map[string]string{}}
	for i := range 10 {
		label := fill(fmt.Sprintf("Choice%d:", i), 120)
		q.Choices, q.ChoiceNotes[label] = append(q.Choices, label), fill(fmt.Sprintf("Consequence%d:", i), 200)
	}
	q.ChoiceOutcomes = map[string]string{q.Choices[6]: client.OutcomeChangesRequested}
	return q
}

// bothChats is a site on Slack and Discord at once.
type bothChats struct {
	slack   *slacktest.Server
	discord *discordtest.Server
}

func onBothChats(t *testing.T, site *harness.Site) (*harness.Site, bothChats) {
	chats := bothChats{slacktest.New(t), discordtest.New(t)}
	chats.slack.LiftRateLimits()
	return site.With(chats.slack.SocketEnv()...).With(chats.discord.Env()...), chats
}

// read gives all that each platform shows, and how many buttons they show between them but "Full view", which a closed card keeps.
func (c bothChats) read() (inSlack, inDiscord string, buttons int) {
	count := func(labels []string) int {
		return len(slices.DeleteFunc(labels, func(label string) bool { return label == "Full view" }))
	}
	for _, m := range c.slack.Messages() {
		inSlack, buttons = inSlack+m.Text, buttons+count(m.Labels())
	}
	for _, m := range c.discord.Messages(discordtest.ChannelID) {
		if m.Blocks > 0 { // Not an announcement, which is yet to become its card.
			inDiscord, buttons = inDiscord+m.Text, buttons+count(m.Labels())
		}
	}
	return inSlack, inDiscord, buttons
}

// show waits until both platforms show all the texts, and buttons or none. A long text may be split between lines.
func (c bothChats) show(t *testing.T, open bool, texts ...string) {
	t.Helper()
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	harness.Eventually(t, "both cards", func() bool {
		inSlack, inDiscord, buttons := c.read()
		return open == (buttons > 0) && !slices.ContainsFunc(texts, func(text string) bool {
			return !strings.Contains(squeeze(inSlack), squeeze(text)) || !strings.Contains(squeeze(inDiscord), squeeze(text))
		})
	})
}

func TestTheLargestQuestionOutlivesAKillAndIsSentBackFromItsOldCard(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		site, chats := onBothChats(t, site)
		ctx, ada, q := harness.Context(t), chats.discord.AddUser(discordtest.Profile{Name: "ada_on_discord"}), largestQuestion()
		site.Person("ada", "--discord", ada.ID)
		node := site.Serve()
		agent := node.Client(site.Key("hermes", "--owner", "ada"))
		asked := testkit.Must(agent.Ask(ctx, q))(t)
		var answered *client.Review
		var waitErr error
		var waiting sync.WaitGroup
		waiting.Go(func() { answered, waitErr = agent.Wait(ctx, asked.ID, nil) })

		whole := []string{q.Question, q.Context}
		for _, label := range q.Choices {
			whole = append(whole, label, q.ChoiceNotes[label])
		}
		chats.show(t, true, whole...)
		harness.Eventually(t, "the Gateway", func() bool { return chats.discord.Connections() > 0 })
		oldCards, slackParts, identifies := chats.discord.Messages(discordtest.ChannelID), len(chats.slack.Messages()), chats.discord.Identifies()
		node.Kill()
		node.Start()
		harness.Eventually(t, "the Gateway again", func() bool { return chats.discord.Identifies() > identifies })

		for _, card := range oldCards {
			for _, button := range card.Buttons {
				if strings.Contains(button.Beside, q.ChoiceNotes[q.Choices[6]]) {
					modal := testkit.Must(ada.Press(ctx, card, button))(t).Modal()
					testkit.Must(modal.Submit(ctx, "Split it in two.", ""))(t)
				}
			}
		}
		if waiting.Wait(); waitErr != nil {
			t.Fatal(waitErr)
		}
		if answered.AnswerChoice != q.Choices[6] || answered.Outcome != client.OutcomeChangesRequested || answered.AnswerComment != "Split it in two." ||
			answered.AnsweredBy != "ada" || !answered.AnsweredAt.After(asked.CreatedAt) {
			t.Fatalf("the agent got %+v", answered)
		}
		chats.show(t, false, "ada", "Split it in two.", "Choice6:")
		if got := len(chats.slack.Messages()); got > slackParts {
			t.Errorf("the Slack card had %d parts before the kill, and has %d", slackParts, got)
		}
	})
}

func TestFiftySimultaneousClicksYieldOneAnswer(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		site, chats := onBothChats(t, site)
		ctx := harness.Context(t)
		ada, bob := chats.slack.AddUser(slacktest.User{ID: "U0ADA", Name: "ada"}), chats.discord.AddUser(discordtest.Profile{Name: "bob"})
		token := site.Person("ada", "--slack", ada.ID)
		site.Person("bob", "--discord", bob.ID)
		node := site.Serve()
		agent := node.Client(site.Key("hermes"))
		id := testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "Which way?", Choices: []string{"left", "right"}}))(t).ID
		chats.show(t, true, "Which way?")
		harness.Eventually(t, "both connections", func() bool { return chats.slack.Sockets() > 0 && chats.discord.Connections() > 0 })

		slackCard, discordCard := chats.slack.Messages()[0], chats.discord.Messages(discordtest.ChannelID)[0]
		var clicks sync.WaitGroup
		for i := range 50 {
			clicks.Go(func() {
				var err error
				if i%2 == 0 {
					err = ada.Click(slackCard.Screen, "left")
				} else {
					_, err = bob.Click(ctx, discordCard, "right")
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		clicks.Wait()
		r := testkit.Must(agent.Wait(ctx, id, nil))(t)
		if len(r.Votes) != 1 || !slices.Contains([]string{"ada left", "bob right"}, r.AnsweredBy+" "+r.AnswerChoice) {
			t.Fatalf("got %+v", r)
		}
		chats.show(t, false, r.AnsweredBy, r.AnswerChoice)
		recorded := map[string]int{}
		for _, event := range testkit.Must(node.Client(token).Activity(ctx, client.ActivityFilter{Kind: "answer", Paging: client.Paging{Limit: 100}}))(t).Items {
			recorded[event.Type]++
		}
		if recorded["review.answered"] != 1 {
			t.Fatalf("on record: %v", recorded)
		}
	})
}
