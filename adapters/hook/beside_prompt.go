package hook

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/backoff"
)

// While the host shows its prompt, a PermissionRequest hook waits beside it, and the first answer wins.
// The host stops that hook when its user refuses, but tells it nothing of a yes.

const (
	// glance is how often the hook looks whether the prompt is still there.
	glance = 200 * time.Millisecond
	// refusalDelay is how long after a prompt has closed the host may take to show that it was refused.
	refusalDelay = 2 * time.Second
	// recheck is how often the hook makes sure that the prompt still offers what the owner may approve.
	recheck = 5 * time.Second
)

type promptStatus int

const (
	promptUnknown promptStatus = iota
	promptShown
	// promptAnswered says that the host is at work again.
	promptAnswered
)

// leaveToHost is the answer of a hook that has no say.
func leaveToHost() answer { return answer{allow: true, abstain: true} }

// noteAllowed keeps what later events need to know of a call that we allow.
func (c *carrier) noteAllowed(a answer) {
	approval, countsAgain := "", false
	if a.verdict != nil {
		// With no note, the host's prompt for this call would go to the rules as a second call.
		approval, countsAgain = a.verdict.ReviewID, a.verdict.Counted && !c.sandboxed() && !c.options.terminal
	}
	if a.allow && c.event.Name != permissionRequest && (approval != "" || countsAgain || c.tracksCalls()) {
		call := c.openCall(a)
		call.Approval, call.Pass = approval, (approval != "" || countsAgain) && !a.abstain
		if call.Pass && c.host.terminal.hidesExit {
			call.Pass = !c.sandboxed() && a.verdict.Needs != "" // Under our own sandbox, placeCommand decides that.
		}
		c.calls().keep(call) // Without the note, the host's own prompt is left to its user.
	}
}

// answerHostPrompt answers a PermissionRequest for a call that the rules have seen already. It is nil for any other.
func (c *carrier) answerHostPrompt(ctx context.Context) (*answer, error) {
	call := c.calls().shownAs(c.shownName(c.event.Input))
	if call.prompted() {
		call.Claimed = true
		c.calls().update(call)
		a, err := c.waitBesidePrompt(ctx, call)
		if !a.allow {
			call.Denied = true
			c.calls().update(call)
		}
		return &a, err
	}
	a := leaveToHost()
	if c.sandboxed() {
		a = c.answerPrompt()
	}
	switch {
	case call != nil && call.Pass && time.Since(call.Since) < passLife:
		call.Pass = false
		a.abstain = a.abstain && !c.calls().update(call)
	case call != nil && a.abstain && c.tracksCalls() && c.watched():
		c.event.ToolUseID = call.ID
		c.watchPrompt(ctx, call, nil) // The host asks on its own account. Stay, to record a refusal.
	case call == nil && !c.sandboxed() && !c.options.terminal:
		return nil, nil
	}
	if a.abstain {
		return &a, nil
	}
	a, err := c.unlessPaused(ctx, a) // The host may ask long after we allowed the call.
	return &a, err
}

// waitBesidePrompt answers the prompt if people decide elsewhere first.
func (c *carrier) waitBesidePrompt(ctx context.Context, call *openCall) (answer, error) {
	err := c.resume(call)
	if err != nil {
		return answer{}, err
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	var early *answer
	decided := make(chan struct{})
	go func() {
		defer close(decided)
		early, err = c.awaitReviews(waiting, call.Reviews)
	}()
	switch {
	case c.watchPrompt(ctx, call, decided):
		return leaveToHost(), nil
	case ctx.Err() != nil:
		<-decided
		return c.outOfTime(ctx, call), nil
	case err != nil:
		return answer{}, err
	case early != nil:
		return *early, nil
	}
	return c.collect(ctx, call)
}

// watchPrompt reports whether the terminal has answered. Otherwise it returns when decided is closed, or time is up.
func (c *carrier) watchPrompt(ctx context.Context, call *openCall, decided <-chan struct{}) (answered bool) {
	var (
		seen, woken bool
		closedAt    time.Time
	)
	for {
		if !c.calls().has(call.ID) {
			return true // The event after the call has recorded it.
		}
		if canceled(ctx) {
			c.promptCanceled(ctx, call)
			return true
		}
		switch status := c.host.terminal.status(c.event, c.getenv); {
		case status == promptShown:
			seen, closedAt = true, time.Time{} // The prompt that closed may have been another call's.
		case status == promptAnswered && seen && closedAt.IsZero():
			closedAt = time.Now()
		}
		switch {
		case closedAt.IsZero() && (woken || ctx.Err() != nil):
			return false
		case !closedAt.IsZero() && (time.Since(closedAt) >= refusalDelay || ctx.Err() != nil):
			c.promptClosed(ctx, call)
			return true
		}
		select {
		case <-decided:
			woken, decided = true, nil
		case <-ctx.Done():
		case <-time.After(glance):
		}
	}
}

// promptCanceled records a prompt at which the host stopped the hook.
func (c *carrier) promptCanceled(ctx context.Context, call *openCall) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	end := c.host.terminal.ending(c, call.ID)
	// The host writes its transcript a moment later.
	for until := time.Now().Add(farewell / 2); end == nil && time.Now().Before(until); end = c.host.terminal.ending(c, call.ID) {
		_ = backoff.Sleep(ctx, glance/4)
	}
	if end == nil {
		// Nobody can say what was answered, so the review must not go on offering the call.
		_ = c.sendAnswers(ctx, unanswered(call))
	} else if call = c.calls().take(call.ID); call != nil {
		_ = c.closeCall(ctx, call, *end)
	}
}

// promptClosed closes the card of a call that is running, which may take long to end.
func (c *carrier) promptClosed(ctx context.Context, call *openCall) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if c.host.userTools[call.Tool] == nil && c.host.terminal.ending(c, call.ID) == nil && c.calls().has(call.ID) {
		_ = c.sendAnswers(ctx, actionAnswers(call, ending{outcome: client.CallOK}))
	}
}

// awaitReviews returns once people have answered all the reviews, or else with the answer for the prompt.
func (c *carrier) awaitReviews(ctx context.Context, ids []string) (*answer, error) {
	shown := c.currentAction(ctx, nil)
	for len(ids) > 0 {
		round, cancel := context.WithTimeout(ctx, recheck)
		r, err := c.api.WaitAs(round, ids[0], c.session.ID)
		quiet := err != nil && round.Err() != nil && ctx.Err() == nil
		cancel()
		switch {
		case quiet:
			if stale := c.checkPrompt(ctx, ids[0], shown); stale != nil {
				return stale, nil
			}
		case err != nil:
			return nil, err
		case r.HostReported:
			// If that was this terminal, watchPrompt has seen it, and the answer goes unused.
			return new(deny("Countersign did not run this: the same call was answered at another prompt, which does not count for this one. " +
				"If it is still what you mean, retry the same call.")), nil
		case r.Kind == client.KindAction && slices.Contains([]string{client.StatusWithdrawn, client.StatusSuperseded}, r.Status):
			return new(closed(r)), nil
		case r.Status != client.StatusAnswered:
			return nil, nil
		default:
			ids = ids[1:]
		}
	}
	return nil, nil
}

// currentAction is the call with all that the disk shows of it. It is nil for a question or a plan, and if that can't be told.
// Links can't be followed while the server is down, so those of an earlier look then stand.
func (c *carrier) currentAction(ctx context.Context, earlier *client.Action) *client.Action {
	tool, err := c.toolCall()
	if err != nil || c.userTool(tool) != nil {
		return nil
	}
	action, err := c.action(ctx, tool)
	switch {
	case err != nil && !outage(err):
		return nil
	case err != nil && earlier != nil:
		action.Disk = earlier.Disk
	}
	return &action
}

// checkPrompt takes the prompt away if a yes to it would no longer be an approval.
func (c *carrier) checkPrompt(ctx context.Context, id string, shown *client.Action) *answer {
	r, err := promptly(ctx, func(ctx context.Context) (*client.Review, error) { return c.api.Get(ctx, id, 0) })
	if err == nil && !r.Open() {
		return nil
	}
	if err == nil && r.Paused != nil {
		return new(paused(r.Paused))
	}
	if err == nil && !r.OwnerDecides {
		c.leave(ctx, id)
		return new(deny("Countersign did not run this yet: it now waits for %s, and can't be approved at this terminal: %s. "+
			"Nobody has refused it, so retry the same call.", r.WaitsFor, r.URL))
	}
	if shown != nil && !reflect.DeepEqual(c.currentAction(ctx, shown), shown) {
		c.leave(ctx, id)
		return new(deny("Countersign did not run this: a file or link that it names changed while it waited. If it is still what you mean, retry the same call."))
	}
	return nil
}

// outOfTime closes the prompt, since nothing would take it away if the review changed.
func (c *carrier) outOfTime(ctx context.Context, call *openCall) answer {
	where := call.Reviews[0]
	left := c.leave(ctx, where)
	if left != nil {
		where = left.URL
	}
	return deny("%s", client.RetryAdvice(left, where))
}

// collect gets people's decision as a retry of the call would, and so through all the same checks.
func (c *carrier) collect(ctx context.Context, call *openCall) (answer, error) {
	c.besidePrompt = true
	a, err := c.judge(ctx)
	if err != nil || !a.allow {
		return a, err
	}
	if a.abstain && (a.verdict == nil || a.verdict.Permit == "") {
		// A yes to the prompt would lift plan mode, which neither a rule nor a grant may do.
		return deny("Countersign no longer holds this call, but has not run it. If it is still what you mean, retry the same call."), nil
	}
	if call.Reviews = nil; a.verdict != nil {
		call.Approval = a.verdict.ReviewID
	}
	if !c.calls().update(call) && c.calls().has(call.ID) {
		return answer{}, errors.New("the hook can't write its note of this call beside its key")
	}
	a.abstain = false
	if c.event.toolKind() == shellTool {
		// The prompt may offer a way out of the sandbox that this allow does not give. If the two agree, we
		// send no input, since the host would check it as new, and ask again.
		if a.input == nil {
			a.input = c.event.Input
		}
		if c.shownName(a.input) == call.Shown {
			a.input = nil
		}
	}
	return a, nil
}
