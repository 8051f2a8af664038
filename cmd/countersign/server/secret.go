package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
)

// SecretFile is the file in the data folder that holds a generated secret.
const SecretFile = "secret"

// nextSecretFile holds the new secret during a rotation. It is written before the database changes, so that a crash can't lose it.
const nextSecretFile = SecretFile + ".next"

// secretFor finds the secret of a database. It generates one only for an empty database, since a new one can't open any other.
func (s Settings) secretFor(ctx context.Context, store upkeep.Store) (string, error) {
	installed, err := upkeep.Installed(ctx, store)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(s.DataDir, SecretFile)); installed && s.Secret == "" && errors.Is(err, fs.ErrNotExist) {
		return "", ledger.ErrOtherSecret
	}
	return s.secret()
}

// secret is the one that is set, or else the data folder's, which is made at the first start.
func (s Settings) secret() (string, error) {
	if s.Secret != "" {
		return s.Secret, nil
	}
	path := filepath.Join(s.DataDir, SecretFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// A link fails if the file exists, so of two processes that start together, one wins.
		if err := placeSecret(path, newSecret(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("make the secret in COUNTERSIGN_DATA_DIR: %w", err)
		}
	}
	return ReadSecret(path)
}

func newSecret() string { return rand.Text() + rand.Text() }

func placeSecret(path, secret string, place func(from, to string) error) error {
	return PlaceFile(path, func(to io.Writer) error {
		_, err := fmt.Fprintln(to, secret)
		return err
	}, place)
}

// RotateGeneratedSecret replaces the secret in the data folder with a new one.
func (s Settings) RotateGeneratedSecret(ctx context.Context, despiteFindings bool) (upkeep.Rotated, error) {
	inst, err := s.OpenInstalled(ctx)
	if err != nil {
		return upkeep.Rotated{}, err
	}
	defer func() { _ = inst.Close() }()
	// If the file exists, another rotation may be about to put it in force, so it is used and never replaced.
	next := filepath.Join(s.DataDir, nextSecretFile)
	if err := placeSecret(next, newSecret(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return upkeep.Rotated{}, err
	}
	secret, err := ReadSecret(next)
	if err != nil {
		return upkeep.Rotated{}, err
	}
	rotated, err := inst.Upkeep.RotateSecret(ctx, identity.Operator(), secret, despiteFindings)
	if err != nil {
		return upkeep.Rotated{}, err
	}
	return rotated, s.promoteSecret()
}

// ReadSecret reads a file that holds a secret alone.
func ReadSecret(path string) (string, error) {
	text, err := ReadText(path)
	return strings.TrimSpace(text), err
}

// promoteSecret renames nextSecretFile to SecretFile, once the database uses it. Another process may do so at the same time.
func (s Settings) promoteSecret() error {
	path := filepath.Join(s.DataDir, SecretFile)
	// The old secret is kept for older backups, unless it is gone already.
	err := os.Link(path, path+time.Now().UTC().Format(".until-20060102T150405.000Z"))
	if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(filepath.Join(s.DataDir, nextSecretFile), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncFolder(s.DataDir)
}

// finishRotation opens a database that took the next secret just before the rotation was interrupted.
func (s Settings) finishRotation(ctx context.Context, db *storage.DB, config review.Config) (*Installation, error) {
	var err error
	if config.Secret, err = ReadSecret(filepath.Join(s.DataDir, nextSecretFile)); err != nil {
		return nil, ledger.ErrOtherSecret
	}
	inst, err := newInstallation(ctx, db, config)
	if err != nil {
		return nil, err
	}
	return inst, s.promoteSecret()
}
