package hook

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	// replyLimit is how long the server may take over a request that waits for nobody.
	replyLimit = 45 * time.Second
	// lookAgain is how often a waiting action is sent again: its target, the rules or the grants may have changed.
	lookAgain = 30 * time.Second
	// outagePause spaces the tries while the server restarts.
	outagePause = time.Second
)

// authorize submits an action and sees it through.
func (c *carrier) authorize(ctx context.Context, tool call, action client.Action) (answer, error) {
	c.memory.share(c.api)
	request := client.ActionRequest{Action: action, Session: c.session, CallID: c.callID(tool), Editable: c.editable(tool)}
	request.SharedCallID = c.event.ToolUseID == ""
	request.Action.Explanation = clip.Prose(cmp.Or(c.event.agentMessage, c.event.lastWords(), tool.description()), maxAccountRunes)
	if c.memory.recall(noteLostPrompt) != "" {
		request.Session.Intent = lostIntent
	}
	verdict, err := c.submit(ctx, request)
	if err != nil {
		return answer{}, err
	}
	if waits(verdict) {
		if a := c.heldAtTerminal(ctx, verdict); a != nil {
			return *a, nil
		}
		defer c.memory.unseen().forget(verdict.ReviewID)
	}
	for waits(verdict) {
		held := verdict
		var final *answer
		if verdict, final, err = c.waitAndRetry(ctx, tool, request, held); final != nil {
			return *final, nil
		}
		if err != nil {
			if left := c.leave(ctx, held.ReviewID); ctx.Err() != nil {
				return deny("%s", client.RetryAdvice(left, link(held))), nil // The wait is over, and a deny says so.
			}
			return answer{}, err
		}
	}
	return c.settle(verdict)
}

func waits(v *client.Verdict) bool { return v.Decision == client.DecisionPending && v.ReviewID != "" }

func (c *carrier) submit(ctx context.Context, request client.ActionRequest) (*client.Verdict, error) {
	request.Sandboxed = c.vouches(request.Action) // Asked anew each time, since settings can change while a call waits.
	return promptly(ctx, func(ctx context.Context) (*client.Verdict, error) {
		verdict, err := c.api.Act(ctx, request, 0)
		if err == nil {
			c.keepMessagesOf(ctx, verdict)
			c.lastVerdict = verdict
		}
		return verdict, err
	})
}

// waitAndRetry waits on the review and not on the action, so that a permit is spent only after the
// target has been read again. It returns the next verdict, or the host's answer.
func (c *carrier) waitAndRetry(ctx context.Context, tool call, request client.ActionRequest, held *client.Verdict) (*client.Verdict, *answer, error) {
	if refusal, err := c.refuseBesidePrompt(ctx, held); refusal != nil || err != nil {
		return nil, refusal, err
	}
	round, cancel := context.WithTimeout(ctx, lookAgain)
	defer cancel()
	review, err := c.api.WaitAs(round, held.ReviewID, c.session.ID)
	switch {
	case err != nil && (round.Err() == nil || ctx.Err() != nil):
		return nil, nil, err
	case err == nil && (review.Status == client.StatusWithdrawn || review.Status == client.StatusSuperseded):
		return nil, new(closed(review)), nil
	}
	changed := false
	// Read the target again before an approval is spent. After a refusal, its state does not matter.
	if review == nil || review.Open() || review.Approved() {
		now, err := c.action(ctx, tool)
		if outage(err) {
			return held, nil, backoff.Sleep(ctx, outagePause)
		} else if err != nil {
			return nil, nil, err
		}
		now.Explanation = request.Action.Explanation
		changed, request.Action = !reflect.DeepEqual(now, request.Action), now
	}
	verdict, err := c.submit(ctx, request)
	if outage(err) {
		return held, nil, backoff.Sleep(ctx, outagePause)
	}
	if err == nil && changed && waits(verdict) {
		c.leave(ctx, verdict.ReviewID)
		what, advice := "a file or link that it names changed while it waited", "If it is still what you mean"
		if request.Action.Kind == client.ActionEdit {
			what, advice = "the file changed while the edit waited", "Read the file again, and if the edit still fits"
		}
		return nil, new(deny("Countersign did not run this: %s, so no approval of it holds. It now waits as a fresh proposal: %s. %s, retry the same call.",
			what, link(verdict), advice)), nil
	}
	return verdict, nil, err
}

// refuseBesidePrompt denies at once a call that needs named approvers or the web page, or is under a budget, where the host shows
// its own prompt while we wait. Otherwise the user at the terminal could approve it in their place.
func (c *carrier) refuseBesidePrompt(ctx context.Context, held *client.Verdict) (*answer, error) {
	if !c.host.promptsMeanwhile || c.event.Name != permissionRequest || c.event.headless {
		return nil, nil
	}
	review, err := promptly(ctx, func(ctx context.Context) (*client.Review, error) { return c.api.Get(ctx, held.ReviewID, 0) })
	if err != nil || !review.Open() || review.Hold != nil && len(review.Hold.Approvers) == 0 && !review.Hold.WebOnly && !review.Hold.Counted {
		return nil, err
	}
	c.leave(ctx, held.ReviewID)
	return new(deny("Countersign did not run this yet: it needs an approval that can't be given at this terminal. "+
		"Nobody has refused it, and the review stays open: %s. Once it is approved, retry the same call.", link(held))), nil
}

func outage(err error) bool {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status == http.StatusTooManyRequests || problem.Status >= http.StatusBadGateway
	}
	_, broken := errors.AsType[*client.ConnectionError](err)
	return broken || errors.Is(err, errSlow)
}

var errSlow = errors.New("the Countersign server did not reply in time")

// promptly makes a request that does not wait for people, and gives it replyLimit.
func promptly[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	reply, err := request(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errSlow
	}
	return reply, err
}

func (c *carrier) settle(v *client.Verdict) (answer, error) {
	switch v.Decision {
	case client.DecisionAllow:
		a := allow(strings.TrimSpace("Countersign allowed this call. " + v.Reason))
		a.verdict = v
		return a, nil
	case client.DecisionDeny:
		return answer{reason: v.Denial() + c.planAdvice(v)}, nil
	}
	return answer{}, errors.New("the reply holds no decision, so check the server's URL")
}

// giveBack returns an approval that will not be run, so that a retry meets the rules and the votes as they stand then.
// The messages that came with it go with the denial.
func (c *carrier) giveBack(ctx context.Context, v *client.Verdict) {
	c.keepMessages(c.api.GiveBackButMessages(ctx, v, c.session))
}

// leave tells the server that the agent no longer waits. It returns the review as it stands, or nil if the server did not say.
func (c *carrier) leave(ctx context.Context, reviewID string) *client.Review {
	// Half of farewell, since the client may have used the other half to give an approval back.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell/2)
	defer cancel()
	left, _ := c.api.Leave(ctx, reviewID, c.session)
	return left
}

func link(v *client.Verdict) string { return cmp.Or(v.URL, v.ReviewID) }

// interrupted answers for a wait that ended before its review did. Running out of time is no failure.
func interrupted(ctx context.Context, where string, err error) (answer, error) {
	select {
	case <-ctx.Done():
		return deny("%s", client.RetryAdvice(nil, where)), nil
	default:
		return answer{}, err
	}
}

// closed reports a review that ended without an answer.
func closed(r *client.Review) answer {
	return deny("Countersign did not run this: its review was %s before anyone decided. %s", r.Status, r.Reason)
}
