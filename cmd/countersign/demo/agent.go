package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	sampleAgentName = "hermes"
	sampleWorkspace = "/srv/billing"
	sampleNote      = `Some customers are **charged twice** when the card network times out.

## Cause

A retry is sent with a new idempotency key, so the provider takes it for a new charge.

## Fix

1. Derive the key from the invoice.
2. Wait longer between tries.
`
	sampleFile = `package billing

// Charge collects an invoice, and tries again after a time-out.
func (s *Service) Charge(ctx context.Context, inv Invoice) error {
	for try := range maxTries {
		key := uuid.NewString()
		err := s.provider.Charge(ctx, key, inv.Total)
		if !errors.Is(err, ErrTimeout) {
			return err
		}
		s.log.Warn("charge timed out", "try", try)
		time.Sleep(time.Second)
	}
	return ErrTimeout
}
`
)

var sampleSession = client.SessionInfo{
	ID: "fix-double-charges", Turn: "1", Device: "laptop", Workspace: sampleWorkspace, OSUser: "sam", StartedAs: "countersign demo",
	Intent: "Find out why some customers are charged twice, and fix it.",
}

// sampleAgent is the demo's agent. It knows the server only through the HTTP API, and runs nothing.
type sampleAgent struct{ api *client.Client }

func (sampleAgent) say(topic, format string, args ...any) {
	fmt.Printf("%-9s %s\n", topic, visible.Line(fmt.Sprintf(format, args...)))
}

func (a sampleAgent) work(ctx context.Context) error {
	if err := a.investigate(ctx); err != nil {
		return err
	}
	// Each is sent before the next, so that the inbox has one order, and then all wait together.
	waits, waiting := errgroup.WithContext(ctx)
	for _, send := range []func(context.Context) (func() error, error){a.proposePlan, a.proposeEdit, a.proposeCommand, a.askQuestion} {
		wait, err := send(waiting)
		if err != nil {
			return err
		}
		waits.Go(wait)
	}
	fmt.Printf("\n%s waits for your answers. What it gets back:\n\n", sampleAgentName)
	if err := waits.Wait(); err != nil {
		return err
	}
	_, err := a.api.Digest(ctx, client.NotificationRequest{
		Title: "All four requests are answered", Body: "The session's page has the whole timeline.", Level: "success", Session: sampleSession,
	})
	return err
}

func (a sampleAgent) investigate(ctx context.Context) error {
	for _, command := range []string{"git log --oneline -20", "grep -rn idempotency ."} {
		action := client.Action{Kind: client.ActionShell, Command: command, Cwd: sampleWorkspace}
		verdict, err := a.api.Act(ctx, client.ActionRequest{Action: action, Session: sampleSession}, 0)
		if err != nil {
			return err
		}
		a.say("read", "%s: %s, by the rule %s", command, verdict.Decision, verdict.Rule)
	}
	if _, err := a.api.PutArtifact(ctx, client.ArtifactNote, "double-charges", client.ArtifactRequest{Title: "Why customers are charged twice", Body: sampleNote}); err != nil {
		return err
	}
	_, err := a.api.Notify(ctx, client.NotificationRequest{
		Title: "Found the cause of the double charges", Body: "Retries use a new idempotency key each time. I wrote it up in a note.", Session: sampleSession,
	})
	return err
}

func (a sampleAgent) askQuestion(ctx context.Context) (func() error, error) {
	asked, err := a.api.Ask(ctx, client.ReviewRequest{
		Question: "38 customers were charged twice. Should I refund them now?",
		Context:  "The duplicates add up to **$4,210**, all from the last six days.\n\n| Plan | Customers | Sum |\n|---|--:|--:|\n| Team | 31 | $2,460 |\n| Business | 7 | $1,750 |",
		Choices:  []string{"Refund all now", "Hold", "Revise"},
		ChoiceNotes: map[string]string{
			"Refund all now": "Each customer gets the duplicate back, with an apology by email.",
			"Hold":           "Nothing is refunded. I hand the list to support.",
			"Revise":         "Tell me what to change, and I will ask again.",
		},
		ChoiceOutcomes: map[string]string{"Refund all now": client.OutcomeApproved},
		LinkedType:     client.ArtifactNote, LinkedID: "double-charges", Session: sampleSession,
	})
	if err != nil {
		return nil, err
	}
	a.say("question", "asked: %s", asked.URL)
	return func() error {
		_, err := a.await(ctx, "question", asked.ID)
		return err
	}, nil
}

func (a sampleAgent) await(ctx context.Context, topic, id string) (*client.Review, error) {
	r, err := a.api.Wait(ctx, id, nil)
	if err != nil {
		return nil, err
	}
	if r.Status == client.StatusAnswered {
		a.say(topic, "answer_choice=%q answer_comment=%q answered_by=%q", r.AnswerChoice, r.AnswerComment, r.AnsweredBy)
	} else {
		a.say(topic, "status=%s reason=%q", r.Status, r.Reason)
	}
	messages, err := a.api.CollectMessages(ctx, sampleSession.ID)
	a.hear(messages)
	return r, err
}

func (a sampleAgent) hear(messages []client.Message) {
	for _, m := range messages {
		a.say("message", "from=%q text=%q", m.From, m.Text)
	}
}

func (a sampleAgent) proposePlan(ctx context.Context) (func() error, error) {
	request := client.ReviewRequest{Kind: client.KindPlan, Question: "Stop the double charges by making retries idempotent", Session: sampleSession, Plan: &client.Plan{
		Targets:    []string{"billing/charge.go", "billing/charge_test.go"},
		Steps:      []string{"Add a test that times out once and counts the charges.", "Derive the idempotency key from the invoice.", "Back off between tries."},
		Validation: "The new test fails before the change and passes after it.",
		Rollout:    "One replica for an hour, then all.",
		Rollback:   "Roll the deployment back. No data changes.",
	}}
	plan, err := a.api.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	a.say("plan", "submitted: %s", plan.URL)
	return func() error {
		for {
			answered, err := a.await(ctx, "plan", plan.ID)
			if err != nil || answered.Outcome != client.OutcomeChangesRequested {
				return err
			}
			request.Revises, request.Plan.Steps = plan.ID, slices.Concat(request.Plan.Steps, []string{"As you asked: " + answered.AnswerComment})
			if plan, err = a.api.Ask(ctx, request); err != nil {
				return err
			}
			a.say("plan", "revised: %s", plan.URL)
		}
	}, nil
}

func (a sampleAgent) proposeEdit(ctx context.Context) (func() error, error) {
	proposed := strings.NewReplacer(
		"\tfor try", "\tkey := \"invoice-\" + inv.ID\n\tfor try", "\t\tkey := uuid.NewString()\n", "", "time.Second", "time.Second << try",
	).Replace(sampleFile)
	return a.propose(ctx, "edit", client.Action{
		Kind: client.ActionEdit, Path: sampleWorkspace + "/charge.go", Current: sampleFile, Proposed: proposed,
		Explanation: "With one key for each invoice, the provider sees a retry as the same charge.",
	})
}

func (a sampleAgent) proposeCommand(ctx context.Context) (func() error, error) {
	return a.propose(ctx, "command", client.Action{
		Kind: client.ActionShell, Command: "kubectl scale deployment/billing-retries --replicas=0 -n production", Cwd: sampleWorkspace,
		Explanation: "Pausing the retry worker stops new duplicates until the fix is out.",
	})
}

func (a sampleAgent) propose(ctx context.Context, topic string, action client.Action) (func() error, error) {
	request := client.ActionRequest{Action: action, Session: sampleSession, Editable: []string{"*"}}
	held, err := a.api.Act(ctx, request, 0)
	if err != nil {
		return nil, err
	}
	a.say(topic, "held by the rule %s: %s", held.Rule, held.URL)
	return func() error {
		verdict, err := a.api.Authorize(ctx, request, nil)
		if err != nil {
			return err
		}
		if verdict.Permit != "" {
			a.say(topic, "decision=%s reason=%q permit=%.24s… (signed, and good for one run)", verdict.Decision, verdict.Reason, verdict.Permit)
		} else {
			a.say(topic, "decision=%s reason=%q", verdict.Decision, verdict.Reason)
		}
		if verdict.Action != nil {
			a.say(topic, "it would run the edited command: %s", verdict.Action.Command)
		}
		a.hear(verdict.Messages.All())
		return nil
	}, nil
}
