package cli

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/visible"
)

type dryRunFlag struct {
	DryRun bool `help:"Show what would change, and which rules would be left with too few people. Change nothing."`
}

// preview stands before an edit or, with none, a removal. It ends a dry run, and asks a person at a terminal before a rule is left with too few people.
func (f dryRunFlag) preview(ctx context.Context, inst *server.Installation, name string, edit *identity.PersonEdit) error {
	change, err := inst.PreviewPerson(ctx, identity.Operator(), name, edit)
	if err != nil || !f.DryRun && (len(change.Warnings) == 0 || !atTerminal()) {
		return err
	}
	for _, warning := range change.Warnings {
		remark("Warning: %s", warning)
	}
	if f.DryRun {
		if err := printText(visible.Code(change.Diff) + "\nThis was a dry run: nothing was changed.\n"); err != nil {
			return err
		}
		return exitStatus(0)
	}
	if confirm(ctx, change.Summary+" anyway?") != nil {
		return errors.New("not confirmed, so nothing was changed")
	}
	return nil
}
