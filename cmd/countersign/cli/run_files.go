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

// authorizeFiles is authorize for the command with its files. It reads large ones only once it knows that the rules alone don't decide.
func (c *runCmd) authorizeFiles(ctx context.Context, api *client.Client, request *client.ActionRequest) (*client.Verdict, *bind.Snapshot, error) {
	for quick := true; ; quick = false {
		files, err := c.bindFiles(ctx, request, quick)
		if err != nil {
			return nil, nil, err
		}
		verdict, err := c.authorize(ctx, api, *request, files)
		if !request.RulesOnly || client.CodeOf(err) != client.CodeStale {
			return verdict, files, err
		}
	}
}

// bindFiles reads the command's files, and puts them into the request.
func (c *runCmd) bindFiles(ctx context.Context, request *client.ActionRequest, quick bool) (*bind.Snapshot, error) {
	if slices.Contains(c.Bind, "") || slices.Contains(c.NoBind, "") {
		return nil, errors.New("--bind and --no-bind take a path, and one is empty: check the variable that it comes from")
	}
	command := bind.Command{
		Line: request.Action.Command, Dir: request.Action.Cwd, Args: c.Command, Bind: c.Bind, Exclude: c.NoBind,
		Stdin: os.Stdin, Outputs: []*os.File{os.Stdout, os.Stderr}, Quick: quick,
	}
	for _, attached := range request.Attachments {
		command.Attached = append(command.Attached, attached.Data)
	}
	files, err := bind.Take(ctx, command)
	request.Action.BoundFiles, request.RulesOnly = hook.WireBoundFiles(files.Files()), files.Partial()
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
	case v.CheckFiles:
		return asError(files.LikelyChanges(ctx))
	}
	// A rule, a level or a wide grant allows it whatever its files hold, so only those of --bind count.
	return asError(files.RequiredChanges(ctx))
}

// refuseChanged puts on record why nothing ran, which also ends any review.
func refuseChanged(ctx context.Context, api *client.Client, request client.ActionRequest, changes changedFiles) error {
	remark("Nothing was run (%s). %s. Run the command again to ask about the files as they are now, with --no-bind for any that keeps changing.",
		client.VerdictSuperseded, changes)
	var paths []string
	for _, change := range changes[:min(len(changes), action.MaxBoundFiles)] {
		if action.FitsDisk(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	reporting, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	if err := api.ReportChangedFiles(reporting, client.ChangedFiles{Session: request.Session, CallID: request.CallID, Paths: paths}); err != nil {
		remark("The change is not on record: %s", err)
	}
	return exitStatus(exitRunDenied)
}
