package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage"
)

const secretFile = "secret"

// installation is an open database with its engine.
type installation struct {
	*review.Engine
	db *storage.DB
}

func (s settings) database(log *slog.Logger) storage.Config {
	return storage.Config{URL: s.DatabaseURL, Dir: s.DataDir, PollOnly: s.PollOnly, Logger: log}
}

func (s settings) openDatabase(ctx context.Context, log *slog.Logger) (*storage.DB, error) {
	db, err := storage.Open(ctx, s.database(log))
	if err != nil && s.DatabaseURL != "" {
		return nil, fmt.Errorf("COUNTERSIGN_DATABASE_URL: %w. Check the address, the password and sslmode, and that the server is up", err)
	} else if err != nil {
		return nil, fmt.Errorf("COUNTERSIGN_DATA_DIR: %w. It has to be a folder that this user can write to", err)
	}
	return db, nil
}

// engineConfig is the part of the engine's configuration that needs no adapter.
func (s settings) engineConfig(log *slog.Logger) review.Config {
	config := review.Config{
		PublicURL: s.publicURL(), DataDir: s.DataDir, EscalateAfter: s.EscalateAfter, OpenQuestions: s.OpenQuestions,
		ActionTTL: time.Duration(s.ActionTTL), PermitTTL: time.Duration(s.PermitTTL), ModelTimeout: time.Duration(s.ModelTimeout),
		Limits: review.Limits{Rate: int(s.AgentRate), OpenReviews: int(s.MaxOpenReviews), Waits: int(s.MaxWaits)},
		Logger: log,
	}
	for _, name := range s.Disable {
		config.Disabled = append(config.Disabled, review.Feature(name))
	}
	return config
}

func (s settings) open(ctx context.Context, config review.Config) (*installation, error) {
	db, err := s.openDatabase(ctx, config.Logger)
	if err != nil {
		return nil, err
	}
	var engine *review.Engine
	if config.Secret, err = s.secretFor(ctx, db); err == nil {
		engine, err = review.Open(ctx, db, config)
	}
	if errors.Is(err, review.ErrOtherSecret) && s.Secret == "" {
		engine, err = s.finishRotation(ctx, db, config)
	}
	if errors.Is(err, review.ErrOtherSecret) {
		err = fmt.Errorf("COUNTERSIGN_SECRET: %w. Set it to the one that the other nodes use, or put back the file %s", err, filepath.Join(s.DataDir, secretFile))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &installation{Engine: engine, db: db}, nil
}

// secretFor is secret, but makes none for a database that has one: that could only be the wrong one.
func (s settings) secretFor(ctx context.Context, store review.Store) (string, error) {
	installed, err := review.Installed(ctx, store)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(s.DataDir, secretFile)); installed && s.Secret == "" && errors.Is(err, fs.ErrNotExist) {
		return "", review.ErrOtherSecret
	}
	return s.secret()
}

// secret is the one that is set, or else the data folder's, which is made at the first start.
func (s settings) secret() (string, error) {
	if s.Secret != "" {
		return s.Secret, nil
	}
	path := filepath.Join(s.DataDir, secretFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// A link fails if the file exists, so of two processes that start together, one wins.
		if err := placeSecret(path, newSecret(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("make the secret in COUNTERSIGN_DATA_DIR: %w", err)
		}
	}
	return readSecret(path)
}

func newSecret() string { return rand.Text() + rand.Text() }

func placeSecret(path, secret string, place func(from, to string) error) error {
	return placeFile(path, func(to io.Writer) error {
		_, err := fmt.Fprintln(to, secret)
		return err
	}, place)
}

// operate runs an operator command straight on the database.
func operate(ctx context.Context, command func(*installation) error) error {
	s, err := loadSettings()
	if err != nil {
		return err
	}
	inst, err := s.open(ctx, s.engineConfig(s.logger()))
	if err != nil {
		return err
	}
	if err = command(inst); err == nil {
		_, err = inst.Seal(ctx)
	}
	return errors.Join(err, inst.db.Close())
}
