// Package slack draws cards in Slack and passes clicks, submissions and commands to the
// conversation, over Socket Mode or signed HTTP.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/identity"
)

const (
	// defaultPace keeps one channel within Slack's 50 edits a minute.
	defaultPace = 1200 * time.Millisecond
	callTimeout = 10 * time.Second
)

// Config holds the COUNTERSIGN_SLACK_ settings.
type Config struct {
	BotToken string
	// AppToken turns on Socket Mode, and SigningSecret the HTTP routes. One of them is needed.
	AppToken, SigningSecret string
	// Channel is the ID of the default channel.
	Channel string
	// APIURL defaults to https://slack.com/api/.
	APIURL string
	// Pace is the least time between two attempts on one channel. It defaults to 1.2 seconds.
	Pace time.Duration
}

// Surface is a bot.Surface, and the http.Handler of the routes under /slack/.
type Surface struct {
	config Config
	apiURL *url.URL
	http   *http.Client
	api    *slack.Client
	// uploader is api with more time for a call.
	uploader     *slack.Client
	conversation bot.Conversation
	log          *slog.Logger
	directory    *directory
	health       health
	// busy is read-locked by each interaction in progress, so that shutdown can wait for them.
	busy sync.RWMutex
}

// New checks the settings without calling Slack. The conversation may be nil if only Doctor is used.
func New(config Config, conversation bot.Conversation, log *slog.Logger) (*Surface, error) {
	for _, setting := range []*string{&config.BotToken, &config.AppToken, &config.SigningSecret, &config.Channel, &config.APIURL} {
		*setting = strings.TrimSpace(*setting)
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	apiURL, err := url.Parse(strings.TrimRight(cmp.Or(config.APIURL, slack.APIURL), "/") + "/")
	if err != nil || apiURL.Host == "" || apiURL.Scheme != "https" && apiURL.Scheme != "http" {
		return nil, errors.New("COUNTERSIGN_SLACK_API_URL is no http or https URL: leave it out, or write it like https://slack.com/api/")
	}
	s := &Surface{config: config, apiURL: apiURL, conversation: conversation, log: log.With("surface", Name)}
	// Each channel is served at once. By default, all but two of their connections would be made anew for each call.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute}
	s.http = &http.Client{
		Timeout: callTimeout, Transport: transport,
		// A redirect would carry the token, which is in the body, to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s.api = slack.New(config.BotToken, slack.OptionAPIURL(apiURL.String()), slack.OptionHTTPClient(s.http))
	patient := *s.http
	patient.Timeout = uploadTimeout
	s.uploader = slack.New(config.BotToken, slack.OptionAPIURL(apiURL.String()), slack.OptionHTTPClient(&patient))
	s.directory = newDirectory(s.api)
	return s, nil
}

func (c Config) check() error {
	switch {
	case c.BotToken == "":
		return errors.New("COUNTERSIGN_SLACK_BOT_TOKEN is missing: set it to the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page")
	case strings.HasPrefix(c.BotToken, "xapp-"), strings.HasPrefix(c.BotToken, "xoxp-"):
		return errors.New("COUNTERSIGN_SLACK_BOT_TOKEN holds an app-level or user token: set it to the Bot User OAuth Token (xoxb-…)")
	case c.AppToken == "" && c.SigningSecret == "":
		return errors.New("COUNTERSIGN_SLACK_APP_TOKEN is missing, so no click would arrive: set it for Socket Mode, or set COUNTERSIGN_SLACK_SIGNING_SECRET for HTTP")
	case strings.HasPrefix(c.AppToken, "xox"):
		return errors.New("COUNTERSIGN_SLACK_APP_TOKEN holds a bot or user token: set it to an app-level token (xapp-…) from the app's Basic Information page")
	case c.Channel == "":
		return errors.New("COUNTERSIGN_SLACK_CHANNEL is missing: set it to " + whereChannelID)
	case !isChannelID(c.Channel):
		return fmt.Errorf("COUNTERSIGN_SLACK_CHANNEL is %.20q, which is no channel ID: set it to %s", c.Channel, whereChannelID)
	}
	return nil
}

const whereChannelID = "the channel's ID, such as C012AB3CD, which stands at the foot of the channel's details"

func isChannelID(id string) bool { return isID(id, "CGD") }

// isID reports whether id has the form of Slack's IDs, and starts with one of the initials.
func isID(id, initials string) bool {
	return strings.IndexAny(id, initials) == 0 && strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
}

// Name implements bot.Surface.
func (s *Surface) Name() identity.Via { return Name }

// Pace is the least time between two attempts on one channel.
func (s *Surface) Pace() time.Duration { return cmp.Or(s.config.Pace, defaultPace) }

// Listen keeps Socket Mode connected, if it is on, until ctx ends and the interactions in progress are over.
func (s *Surface) Listen(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { s.verifyToken(ctx) })
	if s.config.AppToken != "" {
		for slot := range socketCount {
			loops.Go(func() { s.keepSocket(ctx, slot) })
		}
	}
	<-ctx.Done()
	loops.Wait()
	s.drain()
	return nil
}

// spawn runs work that must outlive the request which brought it.
func (s *Surface) spawn(ctx context.Context, work func(context.Context)) {
	s.busy.RLock()
	go func() {
		defer s.busy.RUnlock()
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("An interaction failed", "panic", cause)
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		work(ctx)
	}()
}

func (s *Surface) drain() {
	s.busy.Lock()
	defer s.busy.Unlock()
}
