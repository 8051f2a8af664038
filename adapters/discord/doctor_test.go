package discord

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
)

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setting string
		spoil   func(*Config)
	}{
		{"BOT_TOKEN", func(c *Config) { c.Token = " " }},
		{"BOT_TOKEN", func(c *Config) { c.Token = discordtest.Token + "\nX: y" }},
		{"GUILD", func(c *Config) { c.Guild = "" }},
		{"CHANNEL", func(c *Config) { c.Channel = "#approvals" }},
		{"PUBLIC_KEY", func(c *Config) { c.PublicKey = "abcd" }},
		{"API_URL", func(c *Config) { c.APIURL = "discord.com/api" }},
	} {
		config := Config{Token: discordtest.Token, Guild: "1", Channel: "2"}
		c.spoil(&config)
		_, err := New(config, nil, nil)
		if err == nil || !strings.HasPrefix(err.Error(), "COUNTERSIGN_DISCORD_"+c.setting+" ") || strings.Contains(err.Error(), "\n") {
			t.Fatalf("%s: got %v", c.setting, err)
		}
		leaksNothing(t, err.Error())
	}
}

func TestSettingsAsPeoplePasteThem(t *testing.T) {
	r := newRig(t)
	r.config = Config{Token: " Bot " + discordtest.Token + "\r", Guild: discordtest.GuildID + " ", Channel: "\t" + discordtest.ChannelID,
		APIURL: strings.TrimSuffix(r.fake.URL(), "/")}
	same(t, "labels", r.question().Labels(), []string{"yes", "no"})
}

func failed(checks []bot.Check) []bot.Check { return slices.DeleteFunc(checks, bot.Check.OK) }

func TestDoctorPassesAGoodSetUpAndChangesNothing(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.listen(r.surface())
		before := len(r.fake.Requests())
		checks := r.surface().Doctor(r.ctx, []string{r.fake.AddChannel(), discordtest.ChannelID})
		same(t, "checks", len(checks), 6)
		same(t, "failed", failed(checks), []bot.Check{})
		for _, request := range r.fake.Requests()[before:] {
			same(t, request+" only reads", strings.HasPrefix(request, "GET "), true)
		}
	})
}

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	t.Parallel()
	deny := func(p discordtest.Permission) func(*rig) {
		return func(r *rig) { r.fake.Deny(discordtest.ChannelID, p) }
	}
	oldInvitation := func(r *rig) { r.fake.Grant(117760) }
	overHTTP := func(r *rig) {
		r.config.PublicKey = r.fake.PublicKey()
		r.listen(r.surface())
	}
	for name, c := range map[string]struct {
		cause        func(*rig)
		problem, fix string
		warning      bool
	}{
		"token":            {func(r *rig) { r.config.Token = "wrong" }, "refused the bot token", "COUNTERSIGN_DISCORD_BOT_TOKEN", false},
		"not invited":      {func(r *rig) { r.config.Guild = "42" }, "not in Discord server 42", "client_id=" + discordtest.AppID + "&scope=bot%20applications.commands&permissions=309237763072", false},
		"channel":          {func(r *rig) { r.config.Channel = "42" }, "no channel 42", "COUNTERSIGN_DISCORD_CHANNEL", false},
		"direct channel":   {func(r *rig) { r.config.Channel = r.ada.DirectChannel }, "not a text channel", "Copy ID", false},
		"thread":           {func(r *rig) { oldInvitation(r); r.config.Channel = r.fake.AddThread(discordtest.ChannelID) }, "lacks Send Messages in Threads there", "Permissions", false},
		"hidden channel":   {deny(discordtest.ViewChannel), "no access", "View Channel", false},
		"read-only":        {deny(discordtest.SendMessages | discordtest.AttachFiles), "Send Messages, Attach Files", "Permissions", false},
		"old invitation":   {oldInvitation, "With Create Public Threads and Send Messages in Threads, each session would get a thread", "Permissions", true},
		"mute everywhere":  {deny(discordtest.SendMessages | discordtest.SendInThreads), "lacks Send Messages there. Every card", "Permissions", false},
		"no history":       {deny(discordtest.ReadHistory), "Read Message History", "Permissions", true},
		"no endpoint":      {func(r *rig) { r.config.PublicKey = r.fake.PublicKey() }, "no Interactions Endpoint URL", "/discord/interactions", false},
		"endpoint is left": {func(r *rig) { overHTTP(r); r.config.PublicKey = "" }, "no click comes over the Gateway", "Clear it", false},
		"another key":      {func(r *rig) { overHTTP(r); r.config.PublicKey = strings.Repeat("ab", 32) }, "not this application's key", "Public Key", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			same(t, "registration", r.surface().registerCommand(r.ctx), nil)
			c.cause(r)
			found := failed(r.surface().Doctor(r.ctx, nil))
			if len(found) != 1 || !strings.Contains(found[0].Problem, c.problem) || !strings.Contains(found[0].Fix, c.fix) || found[0].Warning != c.warning {
				t.Errorf("got %+v", found)
			}
		})
	}
}

func TestDoctorBeforeTheFirstStartOnlyWarns(t *testing.T) {
	r := newRig(t)
	found := failed(r.surface().Doctor(r.ctx, nil))
	if len(found) != 1 || found[0].Name != "Discord command" || !found[0].Warning {
		t.Errorf("got %+v", found)
	}
}
