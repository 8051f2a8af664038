package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bind"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/visible"
)

type bindFlags struct {
	Bind   []string `sep:"none" placeholder:"FILE" help:"Bind the approval to this file's or folder's content. Files that the command names are bound without it. Repeatable."`
	NoBind []string `sep:"none" placeholder:"FILE" help:"Let this file or folder change during the wait, as a log does. The card says so. Repeatable."`
}

// bindFiles reads the command's files, and puts them into the request.
func (c *runCmd) bindFiles(ctx context.Context, request *client.ActionRequest) (*bind.Snapshot, error) {
	if slices.Contains(c.Bind, "") || slices.Contains(c.NoBind, "") {
		return nil, errors.New("--bind and --no-bind take a path, and one is empty: check the variable that it comes from")
	}
	command := bind.Command{
		Line: request.Action.Command, Dir: request.Action.Cwd, Args: c.Command, Bind: c.Bind, Exclude: c.NoBind,
		Stdin: os.Stdin, Outputs: []*os.File{os.Stdout, os.Stderr},
	}
	for _, attached := range request.Attachments {
		command.Attached = append(command.Attached, attached.Data)
	}
	files, err := bind.Take(ctx, command)
	request.Action.BoundFiles = hook.WireBoundFiles(files.Files())
	return files, err
}

// changedFiles is the error of a command whose files are no longer those that were submitted.
type changedFiles []bind.Change

func (c changedFiles) Error() string {
	var clauses []string
	for _, change := range c {
		clauses = append(clauses, change.Path+" "+change.How)
	}
	return firstFew(clauses) + " after the command was submitted"
}

func firstFew(items []string) string {
	const listed = 5
	if len(items) > listed {
		items = append(items[:listed:listed], fmt.Sprintf("%d more", len(items)-listed))
	}
	return visible.Line(phrase.List(items))
}

// asError passes on a look at the files as one error, which is nil if none has changed.
func asError(changes []bind.Change, err error) error {
	if err == nil && len(changes) > 0 {
		return changedFiles(changes)
	}
	return err
}

// checkFiles is the last look before an allowed command starts.
func checkFiles(ctx context.Context, files *bind.Snapshot, v *client.Verdict) error {
	if v.Action != nil {
		if unseen := files.Unseen(ctx, v.Action.Command); unseen != nil {
			return &client.UnfitEditError{Verdict: v, Why: "names files that nobody was shown (" + firstFew(unseen) + "), so it has to be sent as a new call"}
		}
	}
	switch {
	case v.ReviewID != "":
		return asError(files.Changes(ctx))
	case v.ByGrant:
		return asError(files.LikelyChanges(ctx))
	}
	// The rules allow it whatever its files hold, so only those of --bind count.
	return asError(files.RequiredChanges(ctx))
}

// refuseChanged ends the review, if there is one, so that its approvers learn why nothing ran.
func refuseChanged(ctx context.Context, api *client.Client, reviewID string, changes changedFiles) error {
	remark("Nothing was run (%s). %s. Run the command again to ask about the files as they are now, with --no-bind for any that keeps changing.",
		client.VerdictSuperseded, changes)
	if reviewID == "" {
		return exitStatus(exitRunDenied)
	}
	var paths []string
	for _, change := range changes[:min(len(changes), action.MaxBoundFiles)] {
		if action.FitsDisk(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	reporting, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	if _, err := api.ReportChangedFiles(reporting, reviewID, paths); err != nil {
		remark("The change is not on the record of %s: %s", reviewID, err)
	}
	return exitStatus(exitRunDenied)
}
