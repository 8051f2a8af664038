package faults_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

const (
	viaAPI     = "api"
	viaSlack   = "slack"
	viaDiscord = "discord"

	// publicURL is in links alone. Nothing calls it.
	publicURL = "https://countersign.example.com"
)

var platforms = []string{viaSlack, viaDiscord}

// chat is both platforms, connected by Socket Mode and the Gateway.
type chat struct {
	slack   *slacktest.Server
	discord *discordtest.Server
	// channels are Discord's, which lists messages by channel.
	channels []string

	// unanswered has each person, channel and thread where a click in Slack got no reply. A later click there may get that one.
	unanswered sync.Map

	mu     sync.Mutex
	readAt time.Time
	recent map[place][]message
}

// place is where the cards of one review are on one platform.
type place struct{ platform, reviewID string }

// message is a message of either platform.
type message struct {
	place
	// thread is the id of the message in whose thread it is.
	id, thread string
	text       string
	labels     []string
	// click presses a button, and returns what the person is told.
	click func(ctx context.Context, p *person, label string) (string, error)
}

type person struct {
	name, token string
	slack       *slacktest.Person
	discord     *discordtest.User
}

func withChat(t *testing.T, site *harness.Site) (*harness.Site, *chat) {
	c := &chat{slack: slacktest.New(t), discord: discordtest.New(t), channels: []string{discordtest.ChannelID}}
	c.slack.LiftRateLimits()
	return site.With(c.slack.SocketEnv()...).With(c.discord.Env()...).With("COUNTERSIGN_PUBLIC_URL=" + publicURL), c
}

func (c *chat) register(site *harness.Site, name string, flags ...string) *person {
	p := &person{
		name:    name,
		slack:   c.slack.AddUser(slacktest.User{ID: "U0" + strings.ToUpper(name), Name: name}),
		discord: c.discord.AddUser(discordtest.Profile{Name: name}),
	}
	p.token = site.Person(name, append(flags, "--slack", p.slack.ID, "--discord", p.discord.ID)...)
	return p
}

// addTeam gives a team a channel on each platform, and returns its line for the policy.
func (c *chat) addTeam(team string) string {
	inSlack, inDiscord := "C0"+strings.ToUpper(team), c.discord.AddChannel()
	c.slack.AddChannel(slacktest.Conversation{ID: inSlack, Name: team})
	c.channels = append(c.channels, inDiscord)
	return fmt.Sprintf("  %s: {slack_channel: %s, discord_channel: %q}\n", team, inSlack, inDiscord)
}

func (c *chat) messages() []message {
	var all []message
	for _, m := range c.slack.Messages() {
		var controls string
		for _, b := range m.Buttons {
			controls += b.ActionID + " " + b.Value + " "
		}
		all = append(all, message{place{viaSlack, reviewID.FindString(controls)}, m.TS, m.Thread, m.Text, m.Labels(), c.clickInSlack(m)})
	}
	for _, channel := range c.channels {
		for _, m := range c.discord.Messages(channel) {
			var controls string
			for _, b := range m.Buttons {
				controls += b.CustomID + " " + b.Option + " "
			}
			all = append(all, message{place{viaDiscord, reviewID.FindString(controls)}, m.ID, m.Thread, m.Text, m.Labels(), c.clickInDiscord(m)})
		}
	}
	return all
}

var (
	reviewID = regexp.MustCompile(`rev_\w+`)
	// summaryOf finds how many cards a summary stands for.
	summaryOf = regexp.MustCompile(`(\d+) asks? closed before a card could be posted`)
	// headOf finds what a head says of its session, and that session's ID.
	headOf = regexp.MustCompile(`(?s)Session of \S+ · ([^\n]*).*\b(agent\d+-session\d+)`)
)

// summarized counts the reviews that one platform's summaries stand for.
func (c *chat) summarized(platform string) (total int) {
	for _, m := range c.messages() {
		if found := summaryOf.FindStringSubmatch(m.text); found != nil && m.platform == platform {
			n, _ := strconv.Atoi(found[1]) // The pattern admits digits alone.
			total += n
		}
	}
	return total
}

// cards sorts the messages that are no heads, warnings or summaries by their place.
func (c *chat) cards() map[place][]message {
	cards := map[place][]message{}
	for _, m := range c.messages() {
		if !headOf.MatchString(m.text) && !strings.Contains(m.text, "Still waiting for an answer") && !summaryOf.MatchString(m.text) {
			cards[m.place] = append(cards[m.place], m)
		}
	}
	return cards
}

// awaitCard returns a card once it is posted.
func (c *chat) awaitCard(ctx context.Context, at place) (message, bool) {
	return c.await(ctx, at, func(message) bool { return true })
}

// await returns the first message that fits, once one does. All who wait share one look at the platforms.
func (c *chat) await(ctx context.Context, at place, fits func(message) bool) (message, bool) {
	const glance = 100 * time.Millisecond
	for {
		c.mu.Lock()
		if time.Since(c.readAt) > glance {
			c.recent, c.readAt = c.cards(), time.Now()
		}
		found := c.recent[at]
		c.mu.Unlock()
		if i := slices.IndexFunc(found, fits); i >= 0 {
			return found[i], true
		}
		if !pause(ctx, glance/4) {
			return message{}, false
		}
	}
}

// saying counts one platform's messages that hold a text.
func (c *chat) saying(platform, text string) int {
	return len(slices.DeleteFunc(c.messages(), func(m message) bool { return m.platform != platform || !strings.Contains(m.text, text) }))
}

func (c *chat) clickInSlack(m slacktest.Message) func(context.Context, *person, string) (string, error) {
	return func(ctx context.Context, p *person, label string) (string, error) {
		button, err := m.Button(label)
		if err != nil {
			return "", err
		}
		reaction, err := p.slack.PressAndWait(ctx, button)
		at := [3]string{p.name, m.Channel, m.Thread}
		if reaction.Private == nil {
			c.unanswered.Store(at, true)
			return "", err
		}
		if _, doubtful := c.unanswered.Load(at); doubtful && reaction.Untied {
			return "", nil
		}
		return reaction.Private.Text, nil
	}
}

func (c *chat) clickInDiscord(m discordtest.Message) func(context.Context, *person, string) (string, error) {
	return func(ctx context.Context, p *person, label string) (string, error) {
		interaction, err := p.discord.Click(ctx, m, label)
		if err == nil {
			err = c.discord.Wait(ctx, func() bool { return len(interaction.Replies()) > 0 })
		}
		if err != nil {
			return "", err
		}
		return interaction.Replies()[0].Text, nil
	}
}

// resultIn reads the reply to a click.
func resultIn(reply string) result {
	for phrase, r := range map[string]result{
		"Your answer is recorded":        decided,
		"It still waits for more people": counted,
		"This was already answered":      tooLate,
		"This no longer waits":           tooLate,
		"You can't do that":              notEligible,
	} {
		if strings.Contains(reply, phrase) {
			return r
		}
	}
	return unknown
}
