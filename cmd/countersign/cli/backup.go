package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
)

type backupCmd struct {
	File string `arg:"" help:"A new file, or - for standard output."`
}

func (c backupCmd) Run(ctx context.Context) error {
	if c.File == "-" && isTerminal(os.Stdout) {
		return errors.New("a backup is not text. Name a file, or send the output to one")
	} else if _, err := os.Lstat(c.File); c.File != "-" && err == nil {
		return fmt.Errorf("%s exists, and a backup overwrites nothing. Name a new file", c.File)
	}
	return operateOnRecord(ctx, func(inst *server.Installation) error {
		write := func(to io.Writer) error {
			buffered := bufio.NewWriter(to)
			if err := inst.Upkeep.Backup(ctx, identity.Operator(), buffered); err != nil {
				return err
			}
			return buffered.Flush()
		}
		if c.File == "-" {
			return write(os.Stdout)
		}
		if err := server.PlaceFile(c.File, write, os.Rename); err != nil {
			return fmt.Errorf("write the backup %s: %w", c.File, err)
		}
		fmt.Printf("Wrote %s. It does not hold the secret, and can't be restored without it: keep that safe too, in another place.\n", c.File)
		return nil
	})
}

type restoreCmd struct {
	File string `arg:"" help:"A file from backup, or - for standard input."`
}

func (restoreCmd) Help() string {
	return "The database has to be empty, and may be of the other kind. The secret has to be the one under which the backup was taken."
}

func (c restoreCmd) Run(ctx context.Context) error {
	s, err := server.LoadSettings()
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
	restored, err := s.Restore(ctx, from)
	if err != nil {
		return err
	}
	fmt.Printf("Restored the backup of %s into %s. %s\n", restored.TakenAt.Format(time.RFC3339), s.DatabaseName(), restored.Lapsed)
	fmt.Println("Keys, tokens, people and the policy are as they were then: repeat any later revocation before you serve.")
	return nil
}
