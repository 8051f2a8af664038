package stories

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/platform"
)

func TestDiscord(t *testing.T) {
	tell(t, transport{"gateway", discordOverGateway}, transport{"http", discordOverHTTP})
}

type discordDriver struct {
	t        *testing.T
	fake     *discordtest.Server
	overHTTP bool
	surface  atomic.Pointer[discord.Surface]

	mu    sync.Mutex
	users map[string]*discordtest.User
	heal  func()
	// older is how many Identifies came before the newest adapter.
	older int
}

func discordOverGateway(t *testing.T) driver { return newDiscordDriver(t, false) }

func discordOverHTTP(t *testing.T) driver { return newDiscordDriver(t, true) }

func newDiscordDriver(t *testing.T, overHTTP bool) *discordDriver {
	return &discordDriver{t: t, fake: discordtest.New(t), overHTTP: overHTTP, users: map[string]*discordtest.User{}, heal: func() {}}
}

func (d *discordDriver) platform() platform.Platform { return discord.Adapter().Platform }

func (d *discordDriver) keepsFormsOpen() bool { return false }

func (d *discordDriver) connect(conversation bot.Conversation, log *slog.Logger) bot.Surface {
	config := discord.Config{Token: discordtest.Token, Guild: discordtest.GuildID, Channel: discordtest.ChannelID,
		APIURL: d.fake.URL(), Pace: time.Millisecond}
	if d.overHTTP {
		config.PublicKey = d.fake.PublicKey()
	}
	surface, err := discord.New(config, conversation, log)
	if err != nil {
		d.t.Fatal(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.older = d.fake.Identifies()
	if d.surface.Swap(surface) == nil && d.overHTTP {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.surface.Load().ServeHTTP(w, r) }))
		d.t.Cleanup(endpoint.Close)
		if err := d.fake.SetEndpoint(d.t.Context(), endpoint.URL); err != nil {
			d.t.Fatal(err)
		}
	}
	return surface
}

func (d *discordDriver) addUser(name string, fullMember bool, groups ...string) string {
	u := d.fake.AddUser(discordtest.Profile{Name: name, Guest: !fullMember, Roles: groups})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users[u.ID] = u
	return u.ID
}

func (d *discordDriver) user(id string) *discordtest.User {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.users[id]
}

func (d *discordDriver) addGroup(name string) string { return d.fake.AddRole(name, true) }

func (d *discordDriver) addChannel(string) string { return d.fake.AddChannel() }

func (d *discordDriver) messages(route review.Route) []message {
	channel := cmp.Or(route.Channel, discordtest.ChannelID)
	if route.User != "" {
		channel = d.user(route.User).DirectChannel
	}
	var messages []message
	for _, m := range d.fake.Messages(channel) {
		messages = append(messages, discordMessage(m))
	}
	return messages
}

var discordCardLink = regexp.MustCompile(`https://discord\.com/channels/\d+/\d+/(\d+)`)

func discordMessage(m discordtest.Message) message {
	seen := message{id: m.ID, text: m.Text, pinged: m.Pinged, links: m.Links, replyTo: m.ReplyTo, edits: m.Edits,
		blocks: m.Blocks, push: m.Push, thread: m.Thread, inChannel: !m.Private && m.Thread == "", handle: m}
	// A reply can't cross from a channel into a thread, so a link stands in for it.
	if link := discordCardLink.FindStringSubmatch(m.Text); link != nil && m.ReplyTo == "" {
		seen.replyTo = link[1]
	}
	for _, b := range m.Buttons {
		seen.buttons = append(seen.buttons, button{label: b.Label, control: cmp.Or(b.Option, b.CustomID), beside: b.Beside, inMenu: b.Option != ""})
	}
	for _, f := range m.Files {
		seen.files = append(seen.files, file{name: f.Name, data: []byte(f.Content)})
	}
	return seen
}

func (d *discordDriver) click(userID string, on message, b button) response {
	m, pressed := on.handle.(discordtest.Message), discordtest.Button{Label: b.label, CustomID: b.control}
	if at := slices.IndexFunc(m.Buttons, func(entry discordtest.Button) bool { return entry.Option == b.control }); at >= 0 && b.inMenu {
		pressed = m.Buttons[at]
	}
	return d.interact(func(ctx context.Context) (*discordtest.Interaction, error) {
		return d.user(userID).Press(ctx, m, pressed)
	})
}

func (d *discordDriver) fill(_ string, f form, values map[string][]string) response {
	return d.interact(func(ctx context.Context) (*discordtest.Interaction, error) {
		return f.handle.(*discordtest.Modal).Fill(ctx, values)
	})
}

func (d *discordDriver) withOldPermissions() { d.fake.Grant(discordtest.WithoutThreads) }

func (d *discordDriver) command(userID, text string) response {
	return d.interact(func(ctx context.Context) (*discordtest.Interaction, error) {
		return d.user(userID).Command(ctx, discordtest.ChannelID, strings.TrimSpace("/"+bot.CommandName+" "+text))
	})
}

func (d *discordDriver) listening() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.fake.Commands(), bot.CommandName) && (d.overHTTP || d.fake.Identifies() > d.older)
}

// interact reports with Errorf, since stories click from many goroutines.
func (d *discordDriver) interact(act func(context.Context) (*discordtest.Interaction, error)) response {
	ctx, cancel := context.WithTimeout(d.t.Context(), 30*time.Second)
	defer cancel()
	if err := d.fake.Wait(ctx, d.listening); err != nil {
		d.t.Errorf("the adapter never listened: %v", err)
		return response{}
	}
	i, err := act(ctx)
	if refused, ok := errors.AsType[*discordtest.FieldError](err); ok {
		return response{fieldError: refused.Err.Error(), problems: map[string]string{refused.Label: refused.Err.Error()}}
	}
	if err == nil {
		err = d.fake.Wait(ctx, func() bool { return i.Modal() != nil || len(i.Replies()) > 0 })
	}
	if err != nil {
		d.t.Errorf("the interaction failed: %v", err)
		return response{}
	}
	if m := i.Modal(); m != nil {
		return response{form: discordForm(m)}
	}
	reply := i.Replies()[0]
	if !reply.Private {
		d.t.Errorf("everyone can see the reply %q", reply.Text)
	}
	return response{private: new(discordMessage(reply))}
}

func discordForm(m *discordtest.Modal) *form {
	seen := &form{text: m.Text, handle: m}
	for _, f := range m.Fields {
		seen.fields = append(seen.fields, field{label: f.Label, hint: f.Hint, required: f.Required, options: f.Options, initial: f.Initial})
	}
	return seen
}

func (d *discordDriver) deleteMessage(m message) { d.fake.Delete(m.id) }

func (d *discordDriver) fail(f fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heal()
	switch f {
	case healthy:
		d.heal = func() {}
	case outage:
		d.heal = d.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: "/channels/"})
	case rateLimited:
		d.heal = d.fake.Inject(discordtest.Fault{Kind: discordtest.RateLimit, Route: "/channels/", Times: 1, RetryAfter: retryAfter})
	case lostReply:
		d.heal = d.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, Route: discordtest.RoutePost, Times: 1})
	case notInChannel:
		d.fake.Deny(discordtest.ChannelID, discordtest.ViewChannel)
		d.heal = func() { d.fake.Deny(discordtest.ChannelID, 0) }
	}
}
