package cli

import (
	"cmp"
	"context"
	"errors"
	"os/signal"
	"strings"
	"syscall"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/bind"
)

// authorize returns a verdict only if the command may run now.
func (c *runCmd) authorize(ctx context.Context, api *client.Client, request client.ActionRequest, files *bind.Snapshot) (*client.Verdict, error) {
	waiting, cancel := within(ctx, c.Timeout)
	defer cancel()
	// A terminal that closes ends the wait as Ctrl-C does, unless we run under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		waiting, stop = signal.NotifyContext(waiting, syscall.SIGHUP)
		defer stop()
	}
	shown, held := watch(api), ""
	// Each round of the wait, and each new survey, ends it if a file has changed. Nobody should be asked about content that has gone.
	var changed error
	look := func() error {
		if held != "" && changed == nil {
			changed = asError(files.LikelyChanges(ctx))
		}
		return changed
	}
	survey := func(ctx context.Context, api *client.Client, a client.Action, workspace string) (*client.Disk, error) {
		if err := look(); err != nil {
			return nil, err
		}
		return hook.Survey(ctx, api, a, workspace)
	}
	verdict, err := api.AuthorizeOnDisk(waiting, request, survey, func(pending *client.Verdict) {
		if look() != nil {
			cancel()
		}
		if pending.ReviewID != held {
			remark("Waiting for approval of %s: %s", pending.ReviewID, pending.URL)
		} else if r, err := api.Get(waiting, held, 0); err == nil {
			shown.stillOpen(r)
		}
		held = pending.ReviewID
	})
	if err != nil {
		remarkLines(client.MessagesNote(client.MessagesIn(err)))
	} else {
		defer remarkLines(verdict.Notes())
	}
	switch _, isUnfit := errors.AsType[*client.UnfitEditError](err); {
	case isUnfit, err != nil && changed != nil && ctx.Err() == nil:
		return nil, refusal(ctx, api, request, cmp.Or(changed, err))
	case err != nil && waiting.Err() != nil && held != "":
		c.stopWaiting(ctx, api, held, request.Session)
		return nil, exitStatus(exitRunUndecided)
	case err != nil && waiting.Err() != nil:
		remark("Nothing was run: the server had not replied when the wait ended. Run the same command again: it collects any approval.")
		return nil, exitStatus(exitRunUndecided)
	case err != nil:
		return nil, err
	case !verdict.Allowed():
		remark("Nothing was run (%s). %s", verdict.Code, verdict.Reason)
		return nil, exitStatus(exitRunDenied)
	case verdict.ReviewID != "":
		remark("%s", verdict.Reason)
	}
	return verdict, nil
}

// refusal says why a command does not run though nobody refused it, and gives the exit status.
func refusal(ctx context.Context, api *client.Client, request client.ActionRequest, err error) error {
	if changes, ok := errors.AsType[changedFiles](err); ok {
		return refuseChanged(ctx, api, request, changes)
	}
	if unfit, ok := errors.AsType[*client.UnfitEditError](err); ok {
		remark("Nothing was run: the edited command %s.", unfit.Why)
		remarkLines(unfit.Verdict.EditNote())
		return exitStatus(exitRunDenied)
	}
	return err
}

func remarkLines(text string) {
	for line := range strings.Lines(text) {
		remark("%s", strings.TrimSuffix(line, "\n"))
	}
}

// stopWaiting leaves the review open but for --withdraw, because other sessions may have joined it.
func (c *runCmd) stopWaiting(ctx context.Context, api *client.Client, id string, session client.SessionInfo) {
	tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	if c.Withdraw {
		if _, err := api.Withdraw(tidying, id); err == nil {
			remark("Nothing was run: the wait ended with no decision, so %s is withdrawn.", id)
			return
		}
	}
	switch left, err := api.Leave(tidying, id, session); {
	case err != nil:
		remark("Nothing was run: no decision on %s had arrived when the wait ended. Run the same command again: it collects any that was made.", id)
		remark("Its card may still say that the agent waits: %s", err)
	case left.Open():
		remark("Nothing was run: there is no decision on %s yet. Run the same command again to go on waiting, or: countersign withdraw %[1]s", id)
	case left.Approved():
		remark("Nothing was run: the wait ended just as %s was approved. Run the same command again to collect the approval.", id)
	default:
		remark("Nothing was run: %s was %s just as the wait ended, with no approval. Read it with: countersign get %[1]s", id, left.Status)
	}
}
