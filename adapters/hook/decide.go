package hook

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const (
	// replyLimit is how long the server may take over a request that waits for nobody.
	replyLimit = 45 * time.Second
	// lookAgain is how often the target of a waiting edit is read again.
	lookAgain = 30 * time.Second
)

// steers reports whether the call is Claude Code's own way to ask its user.
func (c *carrier) steers(tool call) bool {
	return c.dialect.name == ClaudeCode && tool.server == "" && (tool.tool == planTool || tool.tool == questionTool)
}

func (c *carrier) translator() translator {
	return translator{cwd: cmp.Or(c.event.Cwd, c.session.Workspace), workspace: c.session.Workspace, disk: c.disk}
}

// decide answers the host's question whether a tool call may run.
func (c *carrier) decide(ctx context.Context) (answer, error) {
	tool, err := c.event.call(c.dialect)
	switch {
	case err != nil:
		return answer{}, err
	case c.own(tool):
		return c.passOwn(tool)
	case c.options.splitMCP && c.event.Name == "preToolUse" && tool.server != "":
		return allow("This call is checked in " + cursorMCP + "."), nil
	case c.steers(tool) && tool.tool == planTool:
		return c.reviewPlan(ctx, tool)
	case c.steers(tool):
		return c.askQuestions(ctx, tool)
	}
	action, err := c.translator().action(tool)
	switch {
	case err != nil:
		return answer{}, err
	case c.touchesKey(action):
		return deny("Countersign denied this call: it names the hook's key, which is not for the agent."), nil
	case c.draftsPlan(action):
		return answer{allow: true, abstain: true}, nil
	}
	a, err := c.authorize(ctx, tool, action)
	// An explicit allow would lift the host's plan mode.
	a.abstain = a.allow && c.event.PermissionMode == "plan" && !plainRead(tool)
	return a, err
}

func plainRead(tool call) bool {
	return tool.server == "" && slices.Contains([]string{"Read", "Glob", "Grep"}, tool.tool)
}

// touchesKey catches a call that names the key's file. It does not stop one that finds the file another way.
func (c *carrier) touchesKey(a client.Action) bool {
	if c.options.keyFile == "" {
		return false
	}
	// The last folder and the file's name are there however the home folder is spelled.
	tail := filepath.Join(filepath.Base(filepath.Dir(c.options.keyFile)), filepath.Base(c.options.keyFile))
	return strings.Contains(a.Command, tail) || strings.Contains(a.Path, tail) || strings.Contains(string(a.Input), tail)
}

func planFolder(d *dialect, getenv func(string) string) string {
	if d.name != ClaudeCode {
		return ""
	}
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return filepath.Join(config, "plans")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".claude", "plans")
}

// draftsPlan reports whether the model is writing the file that ExitPlanMode will submit.
// That has to be possible before any plan is approved.
func (c *carrier) draftsPlan(a client.Action) bool {
	if c.plans == "" || c.event.PermissionMode != "plan" || a.Kind != client.ActionEdit || filepath.Ext(a.Path) != ".md" {
		return false
	}
	config, err := resolve(filepath.Dir(c.plans))
	folder := filepath.Dir(a.Path)
	return folder == c.plans || err == nil && folder == filepath.Join(config, filepath.Base(c.plans))
}

// authorize submits an action and sees it through. While people decide, it waits on the review and
// not on the action, so that the permit is spent only after the target has been read again.
func (c *carrier) authorize(ctx context.Context, tool call, action client.Action) (answer, error) {
	request := client.ActionRequest{Session: c.session, CallID: tool.id(c.event, c.dialect)}
	if c.memory.recall(noteLostPrompt) != "" {
		request.Session.Intent = lostIntent
	}
	explanation := clip(cmp.Or(c.event.AgentMessage, lastWords(c.event.TranscriptPath), tool.description()), maxAccountRunes)
	for changed := false; ; {
		request.Action = action
		request.Action.Explanation = explanation
		verdict, err := promptly(ctx, func(ctx context.Context) (*client.Verdict, error) { return c.api.Act(ctx, request, 0) })
		switch {
		case err != nil:
			return answer{}, err
		case verdict.Decision != client.DecisionPending || verdict.ReviewID == "":
			return c.settle(verdict, request.CallID)
		case changed:
			c.leave(ctx, verdict.ReviewID)
			return deny("Countersign did not run this: the file changed while the edit waited, so no decision on it holds. "+
				"It now waits as a fresh proposal: %s. Read the file again, and if the edit still fits, retry the same call.", link(verdict)), nil
		}
		review, now, err := c.watch(ctx, verdict.ReviewID, tool, action)
		if err != nil {
			c.leave(ctx, verdict.ReviewID)
			if ctx.Err() != nil {
				return stillWaiting(link(verdict)), nil
			}
			return answer{}, err
		}
		if review != nil && (review.Status == client.StatusWithdrawn || review.Status == client.StatusSuperseded) {
			return closed(review), nil
		}
		changed, action = !reflect.DeepEqual(now, action), now
	}
}

// watch returns when the review closes or the target changes, with the action as it would be now.
func (c *carrier) watch(ctx context.Context, id string, tool call, held client.Action) (*client.Review, client.Action, error) {
	for {
		round, cancel := context.WithTimeout(ctx, lookAgain)
		review, err := c.api.Wait(round, id, nil)
		roundOver := round.Err() != nil && ctx.Err() == nil
		cancel()
		if err != nil && !roundOver {
			return nil, held, err
		}
		now, err := c.translator().action(tool)
		if err != nil || review != nil || !reflect.DeepEqual(now, held) {
			return review, now, err
		}
	}
}

// promptly makes a request that waits for nobody.
func promptly[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	reply, err := request(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the Countersign server did not reply in time")
	}
	return reply, err
}

func (c *carrier) settle(v *client.Verdict, callID string) (answer, error) {
	switch v.Decision {
	case client.DecisionAllow:
		a := allow(strings.TrimSpace("Countersign allowed this call. " + v.Reason))
		if v.Comment != "" {
			a.note = "Countersign: this call was approved with a comment: " + v.Comment
			if c.dialect.name != ClaudeCode || c.event.Name == permissionRequest {
				// The model hears from these events only after the call.
				c.memory.keep(noteComment+callID, a.note)
			}
		}
		return a, nil
	case client.DecisionDeny:
		reason := v.Reason
		if !strings.Contains(reason, v.Comment) {
			reason += " Comment: " + v.Comment
		}
		return deny("Countersign denied this call. %s%s", reason, c.planHint(v.Reason)), nil
	}
	return answer{}, errors.New("the reply holds no decision, so check the server's URL")
}

// leave has the card say that nobody waits. The review stays open either way.
func (c *carrier) leave(ctx context.Context, reviewID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = c.api.StopWaiting(ctx, reviewID, c.session)
}

func link(v *client.Verdict) string { return cmp.Or(v.URL, v.ReviewID) }

func stillWaiting(where string) answer {
	return deny("Countersign is still waiting: retry the same call. Nobody has refused it, and the review stays open: %s", where)
}

// closed reports a review that ended without an answer.
func closed(r *client.Review) answer {
	return deny("Countersign did not run this: its review was %s before anyone decided. %s", r.Status, r.Reason)
}
