package slack_test

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
)

func TestBadSettingsAreNamed(t *testing.T) {
	for says, spoil := range map[string]func(*slack.Config){
		"SLACK_BOT_TOKEN is missing":  func(c *slack.Config) { c.BotToken = " " },
		"SLACK_BOT_TOKEN holds":       func(c *slack.Config) { c.BotToken, c.AppToken = c.AppToken, c.BotToken },
		"SLACK_APP_TOKEN holds":       func(c *slack.Config) { c.AppToken = c.BotToken },
		"SLACK_SIGNING_SECRET":        func(c *slack.Config) { c.AppToken = "" },
		"SLACK_CHANNEL is missing":    func(c *slack.Config) { c.Channel = "" },
		`SLACK_CHANNEL is "#reviews"`: func(c *slack.Config) { c.Channel = "#reviews" },
		`SLACK_CHANNEL is "Cards1"`:   func(c *slack.Config) { c.Channel = "Cards1" },
		"SLACK_API_URL":               func(c *slack.Config) { c.APIURL = "slack.example/api" },
	} {
		config := slack.Config{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, Channel: slacktest.Channel}
		spoil(&config)
		_, err := slack.New(config, nil, slog.Default())
		if err == nil || !strings.Contains(err.Error(), "COUNTERSIGN_"+says) || strings.Contains(err.Error(), "loopback") {
			t.Errorf("want an error that says %s, got %v", says, err)
		}
	}
}

func TestSettingsMayHaveStraySpaces(t *testing.T) {
	r := newRig(t)
	r.config.BotToken, r.config.Channel = r.config.BotToken+"\r\n", " "+r.config.Channel
	r.config.APIURL = strings.TrimSuffix(r.config.APIURL, "/")
	r.restart()
	if m := r.post(*remark("Hello")); m.Channel != slacktest.Channel {
		t.Errorf("posted in %s", m.Channel)
	}
}

func (r *rig) findings(channels ...string) []bot.Check {
	return slices.DeleteFunc(r.surface.Doctor(r.ctx, channels), bot.Check.OK)
}

func TestDoctorPassesASoundSetupAndTouchesNothing(t *testing.T) {
	r := newRig(t)
	if checks := r.surface.Doctor(r.ctx, []string{slacktest.Channel}); len(checks) != 4 || len(r.findings()) > 0 {
		t.Errorf("checks = %+v", checks)
	}
	if r.fake.Sockets() > 0 || len(r.fake.Messages()) > 0 {
		t.Error("doctor connected or posted")
	}
}

func TestDoctorGivesTheFix(t *testing.T) {
	channel := func(c slacktest.Conversation) func(*rig) {
		c.ID = "C0SRE"
		return func(r *rig) { r.fake.AddChannel(c) }
	}
	for name, c := range map[string]struct {
		spoil       func(*rig)
		check, says string
		warning     bool
	}{
		"bot token":       {func(r *rig) { r.config.BotToken += "x" }, "bot token", "COUNTERSIGN_SLACK_BOT_TOKEN", false},
		"app token":       {func(r *rig) { r.config.AppToken += "x" }, "app-level token", "connections:write", false},
		"socket mode off": {func(r *rig) { r.fake.SetSocketMode(false) }, "app-level token", "Turn it on under Socket Mode", false},
		"socket mode off, with HTTP": {func(r *rig) {
			r.fake.SetSocketMode(false)
			r.config.SigningSecret = slacktest.SigningSecret
		}, "app-level token", "leave out COUNTERSIGN_SLACK_APP_TOKEN", true},
		"required scope":         {func(r *rig) { r.fake.RemoveScopes("chat:write") }, "scopes", "chat:write", false},
		"optional scope":         {func(r *rig) { r.fake.RemoveScopes("users:read.email") }, "scopes", "linked by email", true},
		"first release's scopes": {func(r *rig) { r.fake.RemoveScopes("files:write") }, "scopes", "lacks files:write, so an agent's screenshots", true},
		"not invited":            {channel(slacktest.Conversation{BotOutside: true}), "C0SRE", "/invite", false},
		"private":                {channel(slacktest.Conversation{BotOutside: true, Private: true}), "C0SRE", "/invite", false},
		"archived":               {channel(slacktest.Conversation{Archived: true}), "C0SRE", "Unarchive", false},
		"shared":                 {channel(slacktest.Conversation{Shared: true}), "C0SRE", "another organisation", true},
		"unreachable":            {func(r *rig) { r.fake.Inject(slacktest.Fault{Method: "auth.test", Hangup: true}) }, "bot token", "reach Slack", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake.AddChannel(slacktest.Conversation{ID: "C0SRE"})
			c.spoil(r)
			r.restart()
			got := r.findings("C0SRE")
			if len(got) != 1 || !strings.Contains(got[0].Name, c.check) || !strings.Contains(got[0].Problem+got[0].Fix, c.says) || got[0].Fix == "" || got[0].Warning != c.warning {
				t.Errorf("findings = %+v", got)
			}
		})
	}
}

type manifest struct {
	Features struct {
		Commands []struct {
			Command, URL string
			Hint         string `yaml:"usage_hint"`
		} `yaml:"slash_commands"`
	}
	OAuth struct {
		Scopes struct{ Bot []string }
	} `yaml:"oauth_config"`
	Settings struct {
		Socket bool `yaml:"socket_mode_enabled"`
		Events struct {
			URL string   `yaml:"request_url"`
			Bot []string `yaml:"bot_events"`
		} `yaml:"event_subscriptions"`
		Interactivity struct {
			URL string `yaml:"request_url"`
		}
	}
}

// The fake grants slacktest.Scopes, so every other test shows that the manifests ask for enough.
func TestManifestsMatchTheAdapter(t *testing.T) {
	const base = "https://countersign.example.com/slack/"
	for name, urls := range map[string][3]string{"socket": {}, "http": {base + "commands", base + "events", base + "interactions"}} {
		source, err := os.ReadFile("../../docs/slack/manifest-" + name + ".yaml")
		var m manifest
		if err == nil {
			err = yaml.Unmarshal(source, &m)
		}
		if err != nil {
			t.Fatal(err)
		}
		command, settings := m.Features.Commands[0], m.Settings
		if !slices.Equal(m.OAuth.Scopes.Bot, slacktest.Scopes()) || !slices.Equal(settings.Events.Bot, []string{"app_home_opened"}) ||
			command.Command != "/"+bot.CommandName || settings.Socket != (name == "socket") ||
			urls != [3]string{command.URL, settings.Events.URL, settings.Interactivity.URL} {
			t.Errorf("%s: %+v", name, m)
		}
		for _, sub := range bot.Subcommands() {
			if !strings.Contains(command.Hint, sub.Name) {
				t.Errorf("%s: the usage hint lacks %q", name, sub.Name)
			}
		}
	}
}
