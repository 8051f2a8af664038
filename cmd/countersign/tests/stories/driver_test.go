// Package stories tells the same stories on every chat platform and transport: a real engine
// and a real adapter, against that platform's strict fake.
package stories

import (
	"log/slog"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/platform"
)

// A driver plays one platform over one transport. Its fake outlives restarts of the adapter,
// and fails the test if the adapter breaks one of the platform's rules.
type driver interface {
	platform() platform.Platform
	// keepsFormsOpen reports whether a form can stay open with a problem shown at its field.
	keepsFormsOpen() bool
	// connect builds a new adapter, as a process does that has just started, and sends later
	// clicks to it. The caller runs Listen.
	connect(conversation bot.Conversation, log *slog.Logger) bot.Surface
	// addUser puts someone into the workspace, with an ID in the platform's own form.
	addUser(name string, fullMember bool, groups ...string) (id string)
	addGroup(name string) (id string)
	// addChannel makes a further channel that the bot may post in.
	addChannel(name string) (id string)

	// messages lists the bot's messages on a route as they stand now, oldest first, replies
	// included. The zero route is the default channel.
	messages(route review.Route) []message
	// click presses a button of a public or private message, and waits for the whole response.
	// It first waits for the adapter to be connected.
	click(userID string, on message, b button) response
	// fill submits a form with some fields filled in. The others stay as they were shown.
	fill(userID string, f form, values typed) response
	// command runs the slash command, with text such as "" or "dm on".
	command(userID, text string) response

	deleteMessage(m message)
	// fail makes posts and edits fail in one way from now on.
	fail(f fault)
	// withOldPermissions leaves the bot only the scopes and permissions that the first release asked for.
	withOldPermissions()
}

// typed holds the text or the picked labels of some fields, by their labels.
type typed = map[string][]string

// A message is what a person sees.
type message struct {
	id string
	// text is all that is shown but button labels, in order, with markup and escapes undone.
	text    string
	buttons []button
	// pinged lists the IDs of the users and groups whom it ever notified, and "everyone" for a broadcast.
	pinged []string
	// links lists the URLs behind text that markup made a link of.
	links []string
	// replyTo is the id of the message that it stands under.
	replyTo string
	edits   int
	// thread is the id of the message in whose thread it is. inChannel says that it shows in the channel itself.
	thread    string
	inChannel bool
	// blocks counts Slack's blocks, or the components in Discord's container. push is what a phone's notification says.
	blocks int
	push   string
	files  []file
	// handle is the driver's own.
	handle any
}

type button struct {
	label, control string
	// beside is the text of the section that the button belongs to. It is empty in a plain row.
	beside string
	// inMenu marks an entry of the menu, which is clicked like any button.
	inMenu bool
}

type file struct {
	name string
	data []byte
}

type field struct {
	label, hint string
	required    bool
	// options and initial hold labels, or the text that is filled in.
	options, initial []string
}

type form struct {
	text   string
	fields []field
	handle any
}

// A response is what only the user who acted gets to see. It is empty after a bare acknowledgement.
type response struct {
	private *message
	form    *form
	// fieldError is shown in a form that stays open.
	fieldError string
	// problems are those errors by the labels of their fields.
	problems map[string]string
}

type fault int

const (
	healthy fault = iota
	// outage answers 503 and stores nothing.
	outage
	// rateLimited answers the next call with 429 and a wait of retryAfter, and is then healthy.
	rateLimited
	// lostReply stores the next post but answers 500, and is then healthy.
	lostReply
	// notInChannel refuses as the platform does when the bot has no access to the channel.
	notInChannel
)

const retryAfter = time.Second

// A transport is one way in which a platform's clicks reach us.
type transport struct {
	name  string
	start func(t *testing.T) driver
}
