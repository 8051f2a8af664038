package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
)

// Settings are the server's and the operator commands'. config.example.env explains each.
// The tags hold whole names, since envconfig would otherwise fall back to bare ones such as DATABASE_URL.
type Settings struct {
	Listen      string     `envconfig:"COUNTERSIGN_LISTEN" default:"127.0.0.1:8484"`
	PublicURL   string     `envconfig:"COUNTERSIGN_PUBLIC_URL"`
	DataDir     string     `envconfig:"COUNTERSIGN_DATA_DIR"`
	DatabaseURL string     `envconfig:"COUNTERSIGN_DATABASE_URL"`
	Connections poolSize   `envconfig:"COUNTERSIGN_DATABASE_CONNECTIONS"`
	PollOnly    bool       `envconfig:"COUNTERSIGN_POLL_ONLY"`
	Secret      string     `envconfig:"COUNTERSIGN_SECRET"`
	LogLevel    slog.Level `envconfig:"COUNTERSIGN_LOG_LEVEL" default:"info"`
	Disable     list       `envconfig:"COUNTERSIGN_DISABLE"`

	OpenQuestions bool `envconfig:"COUNTERSIGN_OPEN_QUESTIONS"`

	EscalateAfter periods `envconfig:"COUNTERSIGN_ESCALATE_AFTER" default:"24h,72h"`
	SweepInterval period  `envconfig:"COUNTERSIGN_SWEEP_INTERVAL" default:"1m"`
	ActionTTL     period  `envconfig:"COUNTERSIGN_ACTION_TTL" default:"24h"`
	PermitTTL     period  `envconfig:"COUNTERSIGN_PERMIT_TTL" default:"15m"`
	Retention     period  `envconfig:"COUNTERSIGN_RETENTION"`

	AgentRate      uint32 `envconfig:"COUNTERSIGN_AGENT_RATE" default:"500"`
	MaxOpenReviews uint32 `envconfig:"COUNTERSIGN_MAX_OPEN_REVIEWS" default:"1000"`
	MaxWaits       uint32 `envconfig:"COUNTERSIGN_MAX_WAITS" default:"2000"`

	GateListen       string `envconfig:"COUNTERSIGN_GATE_LISTEN"`
	GateAllowPrivate list   `envconfig:"COUNTERSIGN_GATE_ALLOW_PRIVATE"`
	GateWait         period `envconfig:"COUNTERSIGN_GATE_WAIT" default:"10s"`

	CallbackHosts list   `envconfig:"COUNTERSIGN_CALLBACK_HOSTS"`
	MetricsToken  string `envconfig:"COUNTERSIGN_METRICS_TOKEN"`

	ModelProvider string `envconfig:"COUNTERSIGN_MODEL_PROVIDER"`
	ModelName     string `envconfig:"COUNTERSIGN_MODEL_NAME"`
	ModelURL      string `envconfig:"COUNTERSIGN_MODEL_URL"`
	ModelKey      string `envconfig:"COUNTERSIGN_MODEL_KEY"`
	ModelTimeout  period `envconfig:"COUNTERSIGN_MODEL_TIMEOUT" default:"20s"`
	ModelExplain  bool   `envconfig:"COUNTERSIGN_MODEL_EXPLAIN"`

	OIDCIssuer       string `envconfig:"COUNTERSIGN_OIDC_ISSUER"`
	OIDCClientID     string `envconfig:"COUNTERSIGN_OIDC_CLIENT_ID"`
	OIDCClientSecret string `envconfig:"COUNTERSIGN_OIDC_CLIENT_SECRET"`
	OIDCScopes       string `envconfig:"COUNTERSIGN_OIDC_SCOPES"`

	// secretsFile is the --env-file, if that holds a secret.
	secretsFile string
	// gateCredentials come from the COUNTERSIGN_GATE_CREDENTIAL_ variables, whose names no tag can list.
	gateCredentials []credential.Credential
	// chats have settings of their own, which their adapters declare.
	chats []chat
}

// LoadSettings reads the environment, and checks what it finds.
func LoadSettings() (Settings, error) {
	s := Settings{chats: chatsInEnvironment()}
	err := envconfig.Process("", &s)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		return s, fmt.Errorf("%s is %q. Set it to %s", bad.KeyName, bad.Value, valueHints[bad.TypeName])
	} else if err != nil {
		return s, err
	}
	if s.DataDir == "" {
		config, err := os.UserConfigDir()
		if err != nil && s.DatabaseURL == "" {
			return s, fmt.Errorf("COUNTERSIGN_DATA_DIR is needed, since there is no config folder to default to (%w). Set it to a folder for the database", err)
		}
		s.DataDir = filepath.Join(config, "countersign")
	}
	if s.DataDir, err = filepath.Abs(s.DataDir); err != nil {
		return s, fmt.Errorf("COUNTERSIGN_DATA_DIR: %w", err)
	}
	if s.gateCredentials, err = credential.FromEnvironment(os.Environ()); err != nil {
		return s, err
	}
	return s, s.check()
}

func (s Settings) check() error {
	if _, _, err := net.SplitHostPort(s.Listen); err != nil {
		return fmt.Errorf("COUNTERSIGN_LISTEN is %q. Set it to HOST:PORT, such as 127.0.0.1:8484, or :8484 for every interface", s.Listen)
	}
	if u, err := url.Parse(s.PublicURL); s.PublicURL != "" &&
		(err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "") {
		return errors.New("COUNTERSIGN_PUBLIC_URL is not a plain address. Set it to the one that people open, with no path, such as https://countersign.example.com")
	}
	for _, name := range s.Disable {
		if !slices.Contains(review.Features(), review.Feature(name)) {
			return fmt.Errorf("COUNTERSIGN_DISABLE names %q. Use any of %v, separated by commas", name, review.Features())
		}
	}
	switch {
	case s.DatabaseURL != "" && s.Secret == "":
		return errors.New("COUNTERSIGN_SECRET is required with COUNTERSIGN_DATABASE_URL, since all nodes must share it. Make one with `openssl rand -hex 32`")
	case s.Secret != "" && len([]rune(s.Secret)) < ledger.MinSecretLength:
		return fmt.Errorf("COUNTERSIGN_SECRET is too short: it needs %d characters or more. Make one with `openssl rand -hex 32`", ledger.MinSecretLength)
	case s.Retention > 0 && time.Duration(s.Retention) < upkeep.MinRetention:
		return errors.New("COUNTERSIGN_RETENTION is below 24h. Give it in hours, such as 2160h for 90 days, or leave it out to keep everything")
	case s.PollOnly && s.DatabaseURL == "":
		return errors.New("COUNTERSIGN_POLL_ONLY is for PostgreSQL behind PgBouncer. Set COUNTERSIGN_DATABASE_URL too, or leave it out")
	case s.ModelExplain && s.ModelProvider == "":
		return errors.New("COUNTERSIGN_MODEL_EXPLAIN needs a model. Set COUNTERSIGN_MODEL_PROVIDER and COUNTERSIGN_MODEL_NAME, or leave it out")
	}
	return s.checkGate()
}

// publicURL is the address that links use. Unless it is set, it follows from where the server listens.
func (s Settings) publicURL() string {
	host, port, _ := net.SplitHostPort(s.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return strings.TrimRight(cmp.Or(s.PublicURL, "http://"+net.JoinHostPort(host, port)), "/")
}

func (s Settings) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.LogLevel}))
}

// SettingNames lists every variable that we read.
func SettingNames() []string {
	names := []string{EnvPrefix + "URL", EnvPrefix + "KEY", EnvPrefix + "TOKEN", EnvPrefix + "GATE_URL", EnvPrefix + "HARNESS_KEY"}
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.IsExported() {
			names = append(names, field.Tag.Get("envconfig"))
		}
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, credential.SettingPrefix) {
			names = append(names, name)
		}
	}
	return append(names, chatSettingNames()...)
}

// unknownSettings lists the variables with our prefix that nothing reads, which are likely misspelt.
func unknownSettings() []string {
	var unknown []string
	known := SettingNames()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, EnvPrefix) && !slices.Contains(known, name) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// DatabaseName says which database is used, with no password.
func (s Settings) DatabaseName() string {
	if s.DatabaseURL != "" {
		return "PostgreSQL"
	}
	return "SQLite in " + s.DataDir
}
