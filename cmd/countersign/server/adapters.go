package server

import (
	"cmp"
	"log/slog"

	"github.com/countersign-bot/countersign/adapters/callback"
	"github.com/countersign-bot/countersign/adapters/model"
	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/review"
)

// Model is the model behind Auto Review. It is nil when none of its settings is given.
func (s Settings) Model() (*model.Model, error) {
	config := model.Config{Provider: s.ModelProvider, Name: s.ModelName, URL: s.ModelURL, Key: s.ModelKey}
	if config == (model.Config{}) {
		return nil, nil
	}
	return model.New(config)
}

func (s Settings) oidc() web.OIDC {
	return web.OIDC{Issuer: s.OIDCIssuer, ClientID: s.OIDCClientID, ClientSecret: s.OIDCClientSecret, ExtraScopes: s.OIDCScopes}
}

// serverConfig is the engine's configuration with all that the adapters add. It checks their settings, and calls nobody.
func (s Settings) serverConfig(log *slog.Logger) (review.Config, error) {
	config := s.engineConfig(log)
	for _, p := range s.chats {
		if _, err := p.connect(nil, log); err != nil {
			return config, err
		}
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
