package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// Only an approval exits 0, so that `ask ... && deploy` never runs on "hold". Any error exits 2.
const (
	exitDenied   = 1
	exitNoAnswer = 3
	exitNeutral  = 4
)

const (
	// graceTime is how long a command may go on after Ctrl-C, to tidy up on the server.
	graceTime = 5 * time.Second
	// firstLook is how soon a card that can't be delivered is reported.
	firstLook = 3 * time.Second
)

// withGrace returns a context that outlasts ctx by graceTime.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, cancel) })
	return longer, func() { stop(); cancel() }
}

func checkTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return fmt.Errorf("--timeout is %s: give a time such as 10m, or leave it out to wait without end", timeout)
	}
	return nil
}

// within bounds ctx by a --timeout flag, for which 0 is no bound.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// progress tells whoever watches what a wait is up to, each thing once.
type progress struct {
	retrying, paused bool
	failures         map[string]bool
}

func watch(api *client.Client) *progress {
	p := &progress{failures: map[string]bool{}}
	api.OnRetry = func(err error) {
		if !p.retrying {
			remark("Still waiting, and trying again: %s", err)
		}
		p.retrying = true
	}
	return p
}

func (p *progress) stillOpen(r *client.Review) {
	if r.Paused != nil && !p.paused {
		remark("This agent is paused, so only a refusal ends the wait before it is resumed. %s", r.Paused.Text)
	}
	p.retrying, p.paused = false, r.Paused != nil
	for _, failure := range r.DeliveryFailures {
		if !p.failures[failure.Error] {
			remark("The card has not reached %s yet: %s", failure.Surface, failure.Error)
		}
		p.failures[failure.Error] = true
	}
}

// waiter waits for a review's answer, prints it and turns it into the exit status.
type waiter struct {
	api     *client.Client
	timeout time.Duration
	// withdraw takes the review back when the wait is given up, so that nobody answers in vain.
	withdraw bool
	json     bool
}

func (w waiter) await(ctx context.Context, r *client.Review) error {
	if !r.Open() {
		return w.report(ctx, r)
	}
	remark("Waiting for an answer to %s: %s", r.ID, r.URL)
	waiting, cancel := within(ctx, w.timeout)
	defer cancel()
	shown := watch(w.api)
	if early, err := w.api.Get(waiting, r.ID, firstLook); err == nil && early.Open() {
		shown.stillOpen(early)
	} else if err == nil {
		return w.report(ctx, early)
	}
	closed, err := w.api.Wait(waiting, r.ID, shown.stillOpen)
	switch {
	case err == nil:
		return w.report(ctx, closed)
	case waiting.Err() == nil:
		return err
	case w.withdraw:
		return w.giveUp(ctx, r)
	}
	return w.report(ctx, r)
}

func (w waiter) giveUp(ctx context.Context, r *client.Review) error {
	interrupted := ctx.Err() != nil
	tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	closed, err := w.api.Withdraw(tidying, r.ID)
	if client.CodeOf(err) == client.CodeNotOpen {
		closed, err = w.api.Get(tidying, r.ID, 0)
	}
	switch {
	case err != nil:
		remark("Could not withdraw it (%s). Run: countersign withdraw %s", err, r.ID)
		return w.report(ctx, r)
	case interrupted && closed.Status == client.StatusAnswered:
		remark("Interrupted just as the answer came. Read it with: countersign get %s", r.ID)
		return exitStatus(exitNoAnswer)
	}
	return w.report(ctx, closed)
}

func (w waiter) report(ctx context.Context, r *client.Review) error {
	remark("%s", standing(r))
	if r.Kind == client.KindPlan && r.Outcome == client.OutcomeChangesRequested {
		remark("Submit the revised plan with --revises %s", r.ID)
	}
	messages := passOnMessages(ctx, w.api, r)
	var err error
	switch {
	case w.json:
		err = printWithMessages(r, messages)
	case !answerStands(r):
	case r.Form != nil:
		err = printJSON(&r.AnswerValues)
	case r.Kind == client.KindClarification:
		_, err = fmt.Println(visible.Text(r.AnswerComment))
	default:
		_, err = fmt.Println(visible.Line(r.AnswerChoice))
	}
	if err != nil {
		return err
	}
	return exitFor(r)
}

func answerStands(r *client.Review) bool {
	return r.Status == client.StatusAnswered && (r.Hold == nil || r.Hold.Void == "")
}

func exitFor(r *client.Review) error {
	switch {
	case !answerStands(r):
		return exitStatus(exitNoAnswer)
	case r.Approved(), r.Kind == client.KindClarification:
		return nil
	case r.Outcome == "":
		return exitStatus(exitNeutral)
	}
	return exitStatus(exitDenied)
}

// standing tells an agent how its review stands, and which version of a linked text that is about.
func standing(r *client.Review) string {
	switch about := fmt.Sprintf(" The answer is about version %d of the %s", r.LinkedVersion, r.LinkedType); {
	case r.Status != client.StatusAnswered || r.LinkedVersion == 0:
		return result(r)
	case r.LinkedEdited:
		return result(r) + about + ", which was edited or registered while this waited."
	default:
		return result(r) + about + "."
	}
}

func result(r *client.Review) string {
	switch {
	case r.Open() && r.Paused != nil:
		return fmt.Sprintf("No answer yet: %s is still open, and its agent is paused. %s", r.ID, r.Paused.Text)
	case r.Open():
		return fmt.Sprintf("No answer yet: %s is still open.", r.ID)
	case r.Status != client.StatusAnswered:
		return strings.TrimSpace(fmt.Sprintf("No answer: %s is %s. %s", r.ID, r.Status, r.Reason))
	case r.Hold != nil && r.Hold.Void != "":
		return fmt.Sprintf("The approval of %s is void. %s", r.ID, r.Hold.Void)
	case r.Hold != nil && len(r.Hold.ReleasedBy) > 0:
		return fmt.Sprintf("A grant from %s covers it.", r.AnsweredBy)
	case r.Form != nil && r.AnswerComment != "":
		return fmt.Sprintf("%s answered: %s", r.AnsweredBy, r.AnswerComment)
	case r.Kind == client.KindClarification:
		return fmt.Sprintf("%s answered.", r.AnsweredBy)
	case r.AnswerComment != "":
		return fmt.Sprintf(`%s answered "%s": %s`, r.AnsweredBy, r.AnswerChoice, r.AnswerComment)
	}
	return fmt.Sprintf(`%s answered "%s".`, r.AnsweredBy, r.AnswerChoice)
}
