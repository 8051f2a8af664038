package discord

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// lastingRetry is the pause after a failure that needs an operator. Refused requests count toward a ban.
	lastingRetry = 2 * time.Minute
	setUpTimeout = 5 * time.Second

	invitePermissions = discordgo.PermissionViewChannel | discordgo.PermissionSendMessages | discordgo.PermissionEmbedLinks |
		discordgo.PermissionAttachFiles | discordgo.PermissionReadMessageHistory |
		discordgo.PermissionCreatePublicThreads | discordgo.PermissionSendMessagesInThreads
)

// Listen implements bot.Surface. What goes wrong shows in Health and the log, and never stops the server.
func (s *Surface) Listen(ctx context.Context) error {
	defer s.api.transport.CloseIdleConnections()
	defer s.work.stop()
	var background sync.WaitGroup
	defer background.Wait()
	// Buttons work without the command, so only the first try comes before connecting.
	if failure := s.registerCommand(ctx); failure != nil {
		background.Go(func() {
			for failures := 1; failure != nil && backoff.Sleep(ctx, s.retryAfter(failure, failures)) == nil; failures++ {
				failure = s.registerCommand(ctx)
			}
		})
	}
	if s.key == nil {
		s.superviseGateway(ctx)
	}
	<-ctx.Done()
	return nil
}

func (s *Surface) retryAfter(failure *delivery.Failure, failures int) time.Duration {
	if failure.Lasting {
		return lastingRetry
	}
	return max(failure.RetryAfter, s.timing.retries.After(failures))
}

type application struct {
	ID        string `json:"id"`
	VerifyKey string `json:"verify_key"`
	Endpoint  string `json:"interactions_endpoint_url"`
}

func (s *Surface) application(ctx context.Context) (application, error) {
	return fetch[application](ctx, s.api, route(http.MethodGet, "applications", "@me"))
}

func (s *Surface) commands(method string, app application) request {
	return route(method, "applications", app.ID, "guilds", s.config.Guild, "commands")
}

func (s *Surface) fixInvite(app application) string {
	return fmt.Sprintf("Check COUNTERSIGN_DISCORD_GUILD, and invite the bot: https://discord.com/oauth2/authorize?client_id=%s&scope=bot%%20applications.commands&permissions=%d&guild_id=%s",
		app.ID, invitePermissions, s.config.Guild)
}

// explainGuild is explain for a request about the server itself.
func (s *Surface) explainGuild(err error, app application) *delivery.Failure {
	if refusedWith(err, discordgo.ErrCodeUnknownGuild, discordgo.ErrCodeMissingAccess) {
		return lasting("The bot is not in Discord server "+s.config.Guild+", or was invited without slash commands.", s.fixInvite(app))
	}
	return explain(err, "server "+s.config.Guild)
}

// registerCommand creates or updates our one command, and leaves any others of the application alone.
func (s *Surface) registerCommand(ctx context.Context) *delivery.Failure {
	limited, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	app, err := s.application(limited)
	if err == nil {
		if problem := s.checkTransport(app); problem != nil {
			s.log.Warn("Clicks will not reach this server", "problem", problem.Problem, "fix", problem.Fix)
		}
		_, err = s.api.do(limited, withBody(s.commands(http.MethodPost, app), slashCommand()))
	}
	var failure *delivery.Failure
	if err != nil && ctx.Err() == nil {
		failure = s.explainGuild(err, app)
	}
	s.note(&s.setUp, failure)
	return failure
}
