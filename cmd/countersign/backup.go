package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/review"
)

type backupCmd struct {
	File string `arg:"" help:"A new file, or - for standard output."`
}

func (c backupCmd) Run(ctx context.Context) error {
	if c.File == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a backup is not text. Name a file, or send the output to one")
	} else if _, err := os.Lstat(c.File); c.File != "-" && err == nil {
		return fmt.Errorf("%s exists, and a backup overwrites nothing. Name a new file", c.File)
	}
	return operateOnRecord(ctx, func(inst *installation) error {
		write := func(to io.Writer) error {
			buffered := bufio.NewWriter(to)
			if err := inst.Backup(ctx, review.Operator(), buffered); err != nil {
				return err
			}
			return buffered.Flush()
		}
		if c.File == "-" {
			return write(os.Stdout)
		}
		if err := placeFile(c.File, write, os.Rename); err != nil {
			return fmt.Errorf("write the backup %s: %w", c.File, err)
		}
		fmt.Printf("Wrote %s. It does not hold the secret, and can't be restored without it: keep that safe too, in another place.\n", c.File)
		return nil
	})
}

// placeFile writes a file to disk, for the owner alone, before place gives it its name.
func placeFile(path string, write func(io.Writer) error, place func(from, to string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := place(draft.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// syncFolder makes the names in a folder outlast a power cut.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

type restoreCmd struct {
	File string `arg:"" help:"A file from backup, or - for standard input."`
}

func (restoreCmd) Help() string {
	return "The database has to be empty, and may be of the other kind. The secret has to be the one under which the backup was taken."
}

func (c restoreCmd) Run(ctx context.Context) error {
	s, err := loadSettings()
	if err != nil {
		return err
	}
	from := os.Stdin
	if c.File != "-" {
		if from, err = os.Open(c.File); err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
	}
	// A secret made here would be the wrong one.
	if _, err := os.Stat(filepath.Join(s.DataDir, secretFile)); s.Secret == "" && err != nil {
		return fmt.Errorf("a restore needs the secret under which the backup was taken. Set COUNTERSIGN_SECRET, or copy that installation's file %q into %s", secretFile, s.DataDir)
	}
	config := s.engineConfig(s.logger())
	if config.Secret, err = s.secret(); err != nil {
		return err
	}
	db, err := s.openDatabase(ctx, config.Logger)
	if err != nil {
		return err
	}
	restored, err := review.Restore(ctx, db, config, from)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	fmt.Printf("Restored the backup of %s into %s. %s\n", restored.TakenAt.Format(time.RFC3339), s.databaseName(), restored.Lapsed)
	fmt.Println("Keys, tokens, people and the policy are as they were then: repeat any later revocation before you serve.")
	return nil
}
