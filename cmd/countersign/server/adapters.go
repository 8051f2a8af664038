package server

import (
	"cmp"
	"log/slog"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/callback"
	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/model"
	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/policy"
)

// chatSurface is a surface that can also take clicks over HTTP.
type chatSurface interface {
	bot.Surface
	http.Handler
}

// platform is how a chat platform is wired in.
type platform struct {
	name review.Via
	// given is true if any of its settings is set. connect then names those that are missing.
	given bool
	// route is where it takes signed requests, if it is set up to.
	route       string
	teamChannel func(policy.Team) string
	connect     func(bot.Conversation, *slog.Logger) (chatSurface, error)
}

// platforms lists those that are set up.
func (s Settings) platforms() []platform {
	routeIf := func(setting, route string) string {
		if setting == "" {
			return ""
		}
		return route
	}
	var given []platform
	for _, p := range []platform{{
		name:        review.ViaSlack,
		given:       s.SlackBotToken+s.SlackAppToken+s.SlackSigningSecret+s.SlackChannel != "",
		route:       routeIf(s.SlackSigningSecret, "/slack/"),
		teamChannel: func(team policy.Team) string { return team.SlackChannel },
		connect: func(conversation bot.Conversation, log *slog.Logger) (chatSurface, error) {
			return slack.New(slack.Config{
				BotToken: s.SlackBotToken, AppToken: s.SlackAppToken, SigningSecret: s.SlackSigningSecret, Channel: s.SlackChannel, APIURL: s.SlackAPIURL,
			}, conversation, log)
		},
	}, {
		name:        review.ViaDiscord,
		given:       s.DiscordBotToken+s.DiscordGuild+s.DiscordChannel+s.DiscordPublicKey != "",
		route:       routeIf(s.DiscordPublicKey, "POST /discord/interactions"),
		teamChannel: func(team policy.Team) string { return team.DiscordChannel },
		connect: func(conversation bot.Conversation, log *slog.Logger) (chatSurface, error) {
			return discord.New(discord.Config{
				Token: s.DiscordBotToken, Guild: s.DiscordGuild, Channel: s.DiscordChannel, PublicKey: s.DiscordPublicKey, APIURL: s.DiscordAPIURL,
			}, conversation, log)
		},
	}} {
		if p.given {
			given = append(given, p)
		}
	}
	return given
}

// Model is the model behind Auto Review. It is nil when none of its settings is given.
func (s Settings) Model() (*model.Model, error) {
	config := model.Config{Provider: s.ModelProvider, Name: s.ModelName, URL: s.ModelURL, Key: s.ModelKey}
	if config == (model.Config{}) {
		return nil, nil
	}
	return model.New(config)
}

func (s Settings) oidc() web.OIDC {
	return web.OIDC{Issuer: s.OIDCIssuer, ClientID: s.OIDCClientID, ClientSecret: s.OIDCClientSecret}
}

// serverConfig is the engine's configuration with all that the adapters add. It checks their settings, and calls nobody.
func (s Settings) serverConfig(log *slog.Logger) (review.Config, error) {
	config := s.engineConfig(log)
	for _, p := range s.platforms() {
		if _, err := p.connect(nil, log); err != nil {
			return config, err
		}
		config.Surfaces = append(config.Surfaces, p.name)
	}
	hosts, err := callback.ParseHosts(s.CallbackHosts)
	if err := cmp.Or(err, s.oidc().Validate()); err != nil {
		return config, err
	}
	if len(s.CallbackHosts) > 0 {
		config.CheckCallback = hosts.Check
	}
	assistant, err := s.Model()
	if assistant != nil {
		if config.Assessor = assistant; s.ModelExplain {
			config.Explainer = assistant
		}
	}
	return config, err
}
