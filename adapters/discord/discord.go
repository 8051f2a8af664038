// Package discord draws cards as Components V2 messages and passes clicks, forms and the slash command to the bot,
// over the Gateway or a signed HTTP endpoint.
//
// discordgo carries the requests. The payload types are our own, because v0.28.1 can't decode any
// message or interaction that holds a V2 component.
package discord

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/identity"
)

const (
	defaultAPIURL = "https://discord.com/api/"
	// defaultPace keeps under the five messages in five seconds that a channel usually takes.
	defaultPace = 1100 * time.Millisecond

	fixToken = "Reset the token under Bot in the Discord Developer Portal, and put it in COUNTERSIGN_DISCORD_BOT_TOKEN."
	fixID    = "Turn on Developer Mode in Discord's advanced settings, right-click the %s and choose Copy ID."
	fixKey   = "Copy the Public Key from General Information in the Discord Developer Portal."
)

// Config holds the COUNTERSIGN_DISCORD_* settings.
type Config struct {
	Token, Guild, Channel string
	// PublicKey, in hex, switches from the Gateway to signed HTTP.
	PublicKey string
	// APIURL is Discord's own when empty.
	APIURL string
	// Pace is the least time between two attempts on one channel. Zero picks one that suits Discord.
	Pace time.Duration
}

// Surface is the bot in one Discord server. With a public key, mount it at POST /discord/interactions.
type Surface struct {
	config       Config
	key          ed25519.PublicKey // nil on the Gateway
	api          *api
	conversation bot.Conversation
	log          *slog.Logger
	timing       timing
	work         *work
	refused      *refusals

	mu sync.Mutex
	// connection and setUp are what is wrong with the Gateway and with the slash command, or nil.
	connection, setUp *delivery.Failure
}

type timing struct {
	// patience is how long a reply may take before we ask for more than Discord's three seconds.
	patience time.Duration
	// handshake bounds the opening of a Gateway connection.
	handshake time.Duration
	// retries follow a failure to connect or to set up.
	retries backoff.Pauses
}

// New checks the settings and makes no network call. The conversation may be nil if only Doctor is used.
func New(config Config, conversation bot.Conversation, log *slog.Logger) (*Surface, error) {
	config = config.tidied()
	key, keyErr := parseKey(config.PublicKey)
	if err := errors.Join(config.check(), keyErr); err != nil {
		return nil, err
	}
	s := &Surface{
		config:       config,
		key:          key,
		api:          newAPI(config.APIURL, config.Token),
		conversation: conversation,
		log:          cmp.Or(log, slog.Default()).With("surface", Name),
		timing:       timing{patience: 2 * time.Second, handshake: 20 * time.Second, retries: backoff.Pauses{First: 250 * time.Millisecond, Longest: 30 * time.Second}},
		work:         newWork(),
		refused:      newRefusals(),
	}
	if key == nil {
		s.connection = &delivery.Failure{Problem: "Not connected to Discord's Gateway yet."}
	}
	return s, nil
}

func (c Config) tidied() Config {
	return Config{
		Token:     strings.TrimPrefix(strings.TrimSpace(c.Token), "Bot "),
		Guild:     strings.TrimSpace(c.Guild),
		Channel:   strings.TrimSpace(c.Channel),
		PublicKey: strings.TrimSpace(c.PublicKey),
		APIURL:    strings.TrimRight(cmp.Or(strings.TrimSpace(c.APIURL), defaultAPIURL), "/") + "/",
		Pace:      cmp.Or(c.Pace, defaultPace),
	}
}

func (c Config) check() error {
	var problems []error
	refuse := func(setting, problem, fix string) {
		problems = append(problems, fmt.Errorf("COUNTERSIGN_DISCORD_%s %s. %s", setting, problem, fix))
	}
	if c.Token == "" || strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		refuse("BOT_TOKEN", "is missing or is not a token", "Copy it from Bot in the Discord Developer Portal.")
	}
	if !isSnowflake(c.Guild) {
		refuse("GUILD", "must be the server's numeric ID", fmt.Sprintf(fixID, "server"))
	}
	if !isSnowflake(c.Channel) {
		refuse("CHANNEL", "must be a channel's numeric ID", fmt.Sprintf(fixID, "channel"))
	}
	if u, err := url.Parse(c.APIURL); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		refuse("API_URL", "must be an http or https URL", "Leave it unset for "+defaultAPIURL+".")
	}
	return errors.Join(problems...)
}

// parseKey checks the length too, since verifying with a key of any other length panics.
func parseKey(text string) (ed25519.PublicKey, error) {
	if text == "" {
		return nil, nil
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("COUNTERSIGN_DISCORD_PUBLIC_KEY must be 64 hex digits. %s", fixKey)
	}
	return key, nil
}

func isSnowflake(id string) bool {
	_, err := strconv.ParseUint(id, 10, 63)
	return err == nil && (id[0] != '0' || id == "0")
}

// Name implements bot.Surface.
func (s *Surface) Name() identity.Via { return Name }

// Pace implements bot.Surface.
func (s *Surface) Pace() time.Duration { return s.config.Pace }

// Health implements bot.Surface.
func (s *Surface) Health() bot.Check {
	s.mu.Lock()
	defer s.mu.Unlock()
	check := bot.Check{Name: Name}
	if failure := cmp.Or(s.connection, s.setUp); failure != nil {
		check.Problem, check.Fix = failure.Problem, failure.Fix
		check.Warning = s.connection == nil && failure.Fix != fixToken
	}
	return check
}

// note records one side of Health, and logs it when it changes.
func (s *Surface) note(side **delivery.Failure, failure *delivery.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure != nil && (*side == nil || (*side).Problem != failure.Problem) {
		s.log.Warn("Discord is not fully working", "problem", failure.Problem, "fix", failure.Fix)
	}
	*side = failure
}
