package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// nextSecretFile holds a generated secret from before the database takes it until it replaces secretFile.
const nextSecretFile = secretFile + ".next"

const afterRotation = "Take a new backup, give callback receivers the new `countersign secret callback`, and have permit checkers fetch the key set again. " +
	"The gate's CA is new too: restart the agents behind it, with the new /gate/ca.pem."

type secretRotateCmd struct {
	New             string `placeholder:"FILE" help:"A file with the new secret. It is needed where COUNTERSIGN_SECRET is set; otherwise one is generated."`
	DespiteFindings bool   `help:"Rotate even though the record does not verify. The new secret then vouches for it as it is."`
}

func (secretRotateCmd) Help() string {
	return "Keys, tokens, waiting questions and checkpoints go on working. Held actions, unspent approvals and grants end. Nodes with the old secret stop. If it is interrupted, run it again."
}

func (c secretRotateCmd) Run(ctx context.Context) error {
	s, err := loadSettings()
	switch {
	case err != nil:
		return err
	case s.Secret == "" && c.New != "":
		return errors.New("--new is for a secret in COUNTERSIGN_SECRET. This one is generated, so leave --new out")
	case s.Secret == "":
		return c.rotateGenerated(ctx, s)
	case c.New == "":
		return errors.New("COUNTERSIGN_SECRET is set, so the new secret has to come from you. Save one with `(umask 077; openssl rand -hex 32 > new-secret)`, and pass --new new-secret")
	}
	return c.rotateGiven(ctx, s)
}

func (c secretRotateCmd) rotateGiven(ctx context.Context, s settings) error {
	secret, err := readSecret(c.New)
	if err != nil {
		return fmt.Errorf("--new: %w", err)
	}
	if len([]rune(secret)) < review.MinSecretLength || strings.ContainsAny(secret, "\r\n") || strings.HasPrefix(secret, envPrefix) {
		return fmt.Errorf("--new: %s has to hold the secret alone, on one line of %d characters or more. Make one with `openssl rand -hex 32`", c.New, review.MinSecretLength)
	}
	outcome := "It was rotated already."
	inst, err := s.openInstalled(ctx)
	if errors.Is(err, review.ErrOtherSecret) {
		s.Secret = secret
		inst, err = s.openInstalled(ctx)
	} else if err == nil {
		var rotated review.Rotated
		rotated, err = inst.RotateSecret(ctx, review.Operator(), secret, c.DespiteFindings)
		outcome = rotated.String()
	}
	if inst != nil {
		err = errors.Join(err, inst.db.Close())
	}
	if err != nil {
		return err
	}
	fmt.Printf("The secret in %s is in force. %s\nSet COUNTERSIGN_SECRET to it on every node, and start them. Keep the old one for older backups.\n%s\n", c.New, outcome, afterRotation)
	return nil
}

func (c secretRotateCmd) rotateGenerated(ctx context.Context, s settings) error {
	inst, err := s.openInstalled(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = inst.db.Close() }()
	// One that is there already may be another rotation's, about to be in force. It is used, never replaced.
	next := filepath.Join(s.DataDir, nextSecretFile)
	if err := placeSecret(next, newSecret(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	secret, err := readSecret(next)
	if err != nil {
		return err
	}
	rotated, err := inst.RotateSecret(ctx, review.Operator(), secret, c.DespiteFindings)
	if err != nil {
		return err
	}
	if err := s.promoteSecret(); err != nil {
		return err
	}
	fmt.Printf("A new secret is in force. %s\nStart the server again. Older backups need the old secret, which is now in %s.\n%s\n",
		rotated, filepath.Join(s.DataDir, secretFile+".until-*"), afterRotation)
	return nil
}

func readSecret(path string) (string, error) {
	text, err := readText(path)
	return strings.TrimSpace(text), err
}

// promoteSecret gives the next secret its name, once the database has taken it. Another process may do so at the same time.
func (s settings) promoteSecret() error {
	path := filepath.Join(s.DataDir, secretFile)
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
func (s settings) finishRotation(ctx context.Context, store review.Store, config review.Config) (*review.Engine, error) {
	var err error
	if config.Secret, err = readSecret(filepath.Join(s.DataDir, nextSecretFile)); err != nil {
		return nil, review.ErrOtherSecret
	}
	engine, err := review.Open(ctx, store, config)
	if err != nil {
		return nil, err
	}
	return engine, s.promoteSecret()
}
