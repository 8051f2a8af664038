package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
)

// Installation is an open database with its engine.
type Installation struct {
	*review.Engine
	Feed   *feed.Feed
	Upkeep *upkeep.Keeper
	db     *storage.DB
}

func (s Settings) database(log *slog.Logger) storage.Config {
	return storage.Config{URL: s.DatabaseURL, Dir: s.DataDir, PollOnly: s.PollOnly, Connections: int(s.Connections), Logger: log}
}

func (s Settings) openDatabase(ctx context.Context, log *slog.Logger) (*storage.DB, error) {
	db, err := storage.Open(ctx, s.database(log))
	if err != nil && s.DatabaseURL != "" {
		return nil, fmt.Errorf("COUNTERSIGN_DATABASE_URL: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("COUNTERSIGN_DATA_DIR: %w. It has to be a folder that this user can write to", err)
	}
	return db, nil
}

// engineConfig is the part of the engine's configuration that needs no adapter.
func (s Settings) engineConfig(log *slog.Logger) review.Config {
	config := review.Config{
		PublicURL: s.publicURL(), DataDir: s.DataDir, EscalateAfter: s.EscalateAfter, OpenQuestions: s.OpenQuestions,
		ActionTTL: time.Duration(s.ActionTTL), PermitTTL: time.Duration(s.PermitTTL), ModelTimeout: time.Duration(s.ModelTimeout),
		Limits:    review.Limits{Rate: int(s.AgentRate), OpenReviews: int(s.MaxOpenReviews), Waits: int(s.MaxWaits)},
		Platforms: Platforms(), SingleSignOn: s.oidc().Issuer != "", Logger: log,
	}
	for _, p := range s.chats {
		config.Surfaces = append(config.Surfaces, identity.Via(p.Name))
		config.DefaultChannels = config.DefaultChannels.With(p.Name, strings.TrimSpace(p.settings[bot.DefaultChannelSetting]))
	}
	for _, name := range s.Disable {
		config.Disabled = append(config.Disabled, review.Feature(name))
	}
	return config
}

func (s Settings) open(ctx context.Context, config review.Config) (*Installation, error) {
	db, err := s.openDatabase(ctx, config.Logger)
	if err != nil {
		return nil, err
	}
	var inst *Installation
	if config.Secret, err = s.secretFor(ctx, db.Upkeep()); err == nil {
		inst, err = newInstallation(ctx, db, config)
	}
	if errors.Is(err, ledger.ErrOtherSecret) && s.Secret == "" {
		inst, err = s.finishRotation(ctx, db, config)
	}
	if errors.Is(err, ledger.ErrOtherSecret) {
		err = fmt.Errorf("COUNTERSIGN_SECRET: %w. Set it to the one that the other nodes use, or put back the file %s", err, filepath.Join(s.DataDir, SecretFile))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return inst, nil
}

func newInstallation(ctx context.Context, db *storage.DB, config review.Config) (*Installation, error) {
	engine, err := review.Open(ctx, db, config)
	if err != nil {
		return nil, err
	}
	keeper, err := upkeep.Open(ctx, db.Upkeep(), config)
	if err != nil {
		return nil, err
	}
	return &Installation{Engine: engine, Feed: feed.New(db.Feed(), engine, config.Logger), Upkeep: keeper, db: db}, nil
}

// Open opens the database for an operator's command, and sets it up if it is empty.
func (s Settings) Open(ctx context.Context) (*Installation, error) {
	return s.open(ctx, s.engineConfig(s.logger()))
}

// OpenInstalled is Open, but refuses an empty database.
func (s Settings) OpenInstalled(ctx context.Context) (*Installation, error) {
	db, err := s.openDatabase(ctx, s.logger())
	if err != nil {
		return nil, err
	}
	installed, err := upkeep.Installed(ctx, db.Upkeep())
	if err := errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	if !installed {
		return nil, fmt.Errorf("the database (%s) is empty. Give this command the server's COUNTERSIGN_DATA_DIR or COUNTERSIGN_DATABASE_URL", s.DatabaseName())
	}
	return s.Open(ctx)
}

// Close closes the database.
func (inst *Installation) Close() error { return inst.db.Close() }

// Restore loads a backup into the database, which has to be empty.
func (s Settings) Restore(ctx context.Context, from io.Reader) (upkeep.Restored, error) {
	// Without this check, s.secret would generate a new secret, which can't open the backup.
	if _, err := os.Stat(filepath.Join(s.DataDir, SecretFile)); s.Secret == "" && err != nil {
		return upkeep.Restored{}, fmt.Errorf("a restore needs the secret under which the backup was taken. Set COUNTERSIGN_SECRET, or copy that installation's file %q into %s", SecretFile, s.DataDir)
	}
	config := s.engineConfig(s.logger())
	var err error
	if config.Secret, err = s.secret(); err != nil {
		return upkeep.Restored{}, err
	}
	db, err := s.openDatabase(ctx, config.Logger)
	if err != nil {
		return upkeep.Restored{}, err
	}
	restored, err := upkeep.Restore(ctx, db.Upkeep(), config, from)
	return restored, errors.Join(err, db.Close())
}
