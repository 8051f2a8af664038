package stories

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/platform"
)

const slackPatience = 20 * time.Second

func TestSlack(t *testing.T) {
	tell(t, transport{"socket", slackOverSocket}, transport{"http", slackOverHTTP})
}

type slackDriver struct {
	t       *testing.T
	fake    *slacktest.Server
	config  slack.Config
	surface atomic.Pointer[slack.Surface]
	serial  atomic.Int64
	heal    []func()
}

func slackOverSocket(t *testing.T) driver {
	d := newSlackDriver(t)
	d.config.AppToken = slacktest.AppToken
	return d
}

func slackOverHTTP(t *testing.T) driver {
	d := newSlackDriver(t)
	d.config.SigningSecret = slacktest.SigningSecret
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.surface.Load().ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	d.fake.DeliverTo(server.URL)
	return d
}

func newSlackDriver(t *testing.T) *slackDriver {
	fake := slacktest.New(t)
	fake.LiftRateLimits()
	return &slackDriver{t: t, fake: fake, config: slack.Config{
		BotToken: slacktest.BotToken, Channel: slacktest.Channel, APIURL: fake.APIURL(), Pace: time.Millisecond,
	}}
}

// ok reports with Error, since stories also act from other goroutines.
func (d *slackDriver) ok(err error) bool {
	d.t.Helper()
	if err != nil {
		d.t.Error(err)
	}
	return err == nil
}

func (d *slackDriver) platform() platform.Platform { return slack.Adapter().Platform }

func (d *slackDriver) keepsFormsOpen() bool { return true }

func (d *slackDriver) connect(conversation bot.Conversation, log *slog.Logger) bot.Surface {
	surface, err := slack.New(d.config, conversation, log)
	if err != nil {
		d.t.Fatal(err)
	}
	d.fake.DropSockets()
	d.surface.Store(surface)
	return surface
}

func (d *slackDriver) newID(prefix string) string {
	return fmt.Sprintf("%s%08d", prefix, d.serial.Add(1))
}

func (d *slackDriver) addUser(name string, fullMember bool, groups ...string) string {
	return d.fake.AddUser(slacktest.User{ID: d.newID("U"), Name: name, Guest: !fullMember}, groups...).ID
}

func (d *slackDriver) addGroup(string) string {
	id := d.newID("S")
	d.fake.SetGroup(id)
	return id
}

func (d *slackDriver) addChannel(name string) string {
	id := d.newID("C")
	d.fake.AddChannel(slacktest.Conversation{ID: id, Name: name})
	return id
}

func (d *slackDriver) messages(route review.Route) []message {
	channel := cmp.Or(route.Channel, slacktest.Channel)
	if route.User != "" {
		channel = slacktest.DirectChannel(route.User)
	}
	var messages []message
	for _, m := range d.fake.Messages() {
		if m.Channel == channel {
			messages = append(messages, *slackMessage(m))
		}
	}
	return messages
}

func slackMessage(m slacktest.Message) *message {
	seen := &message{
		id: m.TS, text: m.Text, replyTo: m.Thread, edits: m.Edits, handle: m,
		thread: m.Thread, inChannel: m.Thread == "" || m.Broadcast, blocks: m.BlockCount, push: m.Notification,
	}
	for _, b := range m.Buttons {
		seen.buttons = append(seen.buttons, button{label: b.Label, control: slackControl(b), beside: b.Beside, inMenu: b.InMenu})
	}
	for _, f := range m.Files {
		seen.files = append(seen.files, file{name: f.Name, data: f.Data})
	}
	for _, id := range m.Pinged {
		if id == "here" || id == "channel" {
			id = "everyone"
		}
		seen.pinged = append(seen.pinged, id)
	}
	for _, link := range m.Links {
		seen.links = append(seen.links, link.URL)
	}
	return seen
}

func slackModal(modal slacktest.View) response {
	if len(modal.Inputs) == 0 {
		return response{private: slackMessage(slacktest.Message{Screen: modal.Screen})}
	}
	shown := &form{text: modal.Title + "\n" + modal.Text}
	for _, input := range modal.Inputs {
		shown.fields = append(shown.fields, field{label: input.Label, hint: input.Hint, required: !input.Optional, options: input.Options, initial: input.Values})
	}
	return response{form: shown}
}

func slackControl(b slacktest.Button) string { return cmp.Or(b.Value, b.ActionID) }

// person waits until a click would reach the adapter.
func (d *slackDriver) person(userID string) *slacktest.Person {
	if d.config.AppToken != "" {
		ctx, cancel := context.WithTimeout(d.t.Context(), slackPatience)
		defer cancel()
		d.ok(d.fake.WaitSockets(ctx, 1))
	}
	return d.fake.As(userID)
}

func (d *slackDriver) click(userID string, on message, b button) response {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), slackPatience)
	defer cancel()
	buttons := on.handle.(slacktest.Message).Buttons
	pressed := buttons[slices.IndexFunc(buttons, func(other slacktest.Button) bool { return slackControl(other) == b.control })]
	reaction, err := d.person(userID).PressAndWait(ctx, pressed)
	switch {
	case !d.ok(err):
		return response{}
	case reaction.Modal != nil:
		return slackModal(*reaction.Modal)
	}
	return response{private: slackMessage(*reaction.Private)}
}

func (d *slackDriver) fill(userID string, _ form, values map[string][]string) response {
	d.t.Helper()
	person := d.person(userID)
	for label, entered := range values {
		if !d.ok(person.Fill(label, entered...)) {
			return response{}
		}
	}
	return d.send(person)
}

func (d *slackDriver) withOldPermissions() { d.fake.RemoveScopes("files:write") }

func (d *slackDriver) send(person *slacktest.Person) response {
	d.t.Helper()
	if !d.ok(person.Submit()) {
		return response{}
	}
	switch modal, open := person.Modal(); {
	case !open:
		return response{}
	case len(modal.Errors) > 0:
		return response{fieldError: strings.Join(modal.Errors, "\n"), problems: modal.Problems}
	default:
		return slackModal(modal)
	}
}

func (d *slackDriver) command(userID, text string) response {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), slackPatience)
	defer cancel()
	person := d.person(userID)
	before := len(person.Private())
	if !d.ok(person.Command(text)) || !d.ok(d.fake.Wait(ctx, func() bool { return len(person.Private()) > before })) {
		return response{}
	}
	return response{private: slackMessage(person.Private()[before])}
}

func (d *slackDriver) deleteMessage(m message) { d.fake.Delete(m.handle.(slacktest.Message)) }

func (d *slackDriver) fail(f fault) {
	for _, heal := range d.heal {
		heal()
	}
	d.heal = nil
	switch f {
	case outage:
		d.inject(slacktest.Fault{Method: "chat.", Status: http.StatusServiceUnavailable})
	case rateLimited:
		d.inject(slacktest.Fault{Method: "chat.", Times: 1, Status: http.StatusTooManyRequests, RetryAfter: retryAfter})
	case lostReply:
		d.inject(slacktest.Fault{Method: "chat.postMessage", Times: 1, Stored: true, Status: http.StatusInternalServerError})
	case notInChannel:
		d.inject(slacktest.Fault{Method: "chat.", Error: "not_in_channel"})
	}
}

func (d *slackDriver) inject(f slacktest.Fault) { d.heal = append(d.heal, d.fake.Inject(f)) }
