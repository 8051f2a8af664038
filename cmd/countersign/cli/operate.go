package cli

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
)

// operate runs an operator command straight on the database.
func operate(ctx context.Context, command func(*server.Installation) error) error {
	s, err := server.LoadSettings()
	if err != nil {
		return err
	}
	inst, err := s.Open(ctx)
	if err != nil {
		return err
	}
	if err = command(inst); err == nil {
		_, err = inst.Ledger().Seal(ctx)
	}
	return errors.Join(err, inst.Close())
}

// operateOnRecord is operate, but refuses an empty database: with a mistyped path, a check or a backup would pass on nothing.
func operateOnRecord(ctx context.Context, command func(*server.Installation) error) error {
	s, err := server.LoadSettings()
	if err != nil {
		return err
	}
	inst, err := s.OpenInstalled(ctx)
	if err != nil {
		return err
	}
	return errors.Join(command(inst), inst.Close())
}
