package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const exitHelp = `Exit status: 0 approved, 1 denied or changes requested, 2 error, 3 no answer, 4 a neutral choice.`

// askFlags are what questions, clarifications and plans share.
type askFlags struct {
	Context        string        `placeholder:"TEXT" help:"Background for the person who decides."`
	Team           string        `placeholder:"TEAM" help:"Only this team's members may answer."`
	Escalate       []string      `placeholder:"AFTER=TEAM" help:"Let a further team answer too after a while, and ping it, such as 15m=managers. Repeatable."`
	Private        bool          `help:"Only the team and the agent's owner can see it."`
	Link           string        `placeholder:"TYPE/ID" help:"The note or document that this is about, such as document/runbook."`
	Timeout        time.Duration `xor:"wait" placeholder:"D" help:"Withdraw it if nobody has answered after this long, such as 10m."`
	NoWait         bool          `xor:"wait" help:"Print the review's ID and exit 3 at once. Wait later with 'get ID --wait'."`
	ExpiresIn      time.Duration `placeholder:"D" help:"Have the server close it unanswered after this long."`
	CallbackURL    string        `name:"callback-url" placeholder:"URL" help:"Have the server post the final state here."`
	IdempotencyKey string        `placeholder:"KEY" help:"Running the command again with this key resumes the same review."`
	JSON           bool          `help:"Print the whole review as JSON."`
	attachFlags    `embed:""`
	sessionFlags   `embed:""`
}

func (f askFlags) ask(ctx context.Context, request client.ReviewRequest) error {
	if err := checkTimeout(f.Timeout); err != nil {
		return err
	}
	api, err := agentClient()
	if err != nil {
		return err
	}
	if request.Attachments, err = f.attachments(); err != nil {
		return err
	}
	request.Context, request.Team, request.Private, request.Session = f.Context, f.Team, f.Private, f.info()
	request.CallbackURL, request.IdempotencyKey = f.CallbackURL, f.IdempotencyKey
	request.LinkedType, request.LinkedID, _ = strings.Cut(f.Link, "/")
	for _, step := range f.Escalate {
		after, team, found := strings.Cut(step, "=")
		if !found {
			return fmt.Errorf("--escalate is %q. Give it as AFTER=TEAM, such as 15m=managers", step)
		}
		request.Escalate = append(request.Escalate, client.Step{After: strings.TrimSpace(after), Team: team})
	}
	if f.ExpiresIn != 0 {
		request.ExpiresIn = f.ExpiresIn.String()
	}

	// A Ctrl-C at this moment must not leave a review behind whose ID we never learned.
	asking, cancel := withGrace(ctx)
	defer cancel()
	asked, err := api.Ask(asking, request)
	switch {
	case err != nil:
		return withFix(err)
	case f.NoWait && f.JSON:
		return errors.Join(printJSON(asked), exitStatus(exitNoAnswer))
	case f.NoWait:
		fmt.Println(asked.ID)
		return exitStatus(exitNoAnswer)
	}
	return waiter{api: api, timeout: f.Timeout, withdraw: true, json: f.JSON}.await(ctx, asked)
}

type askCmd struct {
	Question string   `arg:"" help:"What to ask."`
	Choice   []string `sep:"none" placeholder:"LABEL" help:"An answer on offer. Give 2 to 10; the default is yes and no."`
	Note     []string `sep:"none" placeholder:"LABEL=TEXT" help:"What happens if that choice is made."`
	Preview  []string `sep:"none" placeholder:"LABEL=TEXT" help:"What that choice would look like, such as a mock-up or code."`
	Outcome  []string `sep:"none" placeholder:"LABEL=OUTCOME" help:"What a choice means: approved, denied or changes_requested. Plain labels such as yes and no need none."`
	formFlag `embed:""`
	askFlags `embed:""`
}

func (*askCmd) Help() string {
	return `Waits, through restarts of the server too, and prints the choice. Ctrl-C withdraws the question. Needs COUNTERSIGN_KEY.

    countersign ask "Deploy 4.2?" && ./deploy
    countersign ask "Ship it?" --choice ship --choice hold --outcome ship=approved
    countersign ask "Apply this plan?" --attach plan.txt

` + exitHelp + ` With --form it is the same as 'clarify', where 0 means answered.`
}

func (c *askCmd) Run(ctx context.Context) error {
	if c.Form != "" {
		if len(c.Choice)+len(c.Note)+len(c.Preview)+len(c.Outcome) > 0 {
			return errors.New("--form takes the place of choices: leave out --choice, --note, --preview and --outcome")
		}
		return (&clarifyCmd{Question: c.Question, formFlag: c.formFlag, askFlags: c.askFlags}).Run(ctx)
	}
	notes, notesErr := byLabel("--note", c.Note, c.Choice)
	previews, previewsErr := byLabel("--preview", c.Preview, c.Choice)
	outcomes, outcomesErr := byLabel("--outcome", c.Outcome, c.Choice)
	if err := cmp.Or(notesErr, previewsErr, outcomesErr); err != nil {
		return err
	}
	return c.ask(ctx, client.ReviewRequest{Question: c.Question, Choices: c.Choice, ChoiceNotes: notes, ChoicePreviews: previews, ChoiceOutcomes: outcomes})
}

// cutPair splits NAME=VALUE. Either side may hold "=", so the longest name on offer decides.
func cutPair(pair string, offered []string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(pair, "=")
	for _, other := range offered {
		if rest, ok := strings.CutPrefix(pair, other+"="); ok && len(other) > len(name) {
			name, value = other, rest
		}
	}
	return name, value, ok
}

// byLabel reads LABEL=VALUE pairs.
func byLabel(flag string, pairs, offered []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		label, value, ok := cutPair(pair, offered)
		if !ok {
			return nil, fmt.Errorf("%s %q has no \"=\": write the choice's label, then \"=\", then the value", flag, pair)
		}
		if _, twice := values[label]; twice {
			return nil, fmt.Errorf("%s is given twice for %q: keep one", flag, label)
		}
		values[label] = value
	}
	return values, nil
}

type clarifyCmd struct {
	Question string `arg:"" help:"What you need to know."`
	formFlag `embed:""`
	askFlags `embed:""`
}

func (*clarifyCmd) Help() string {
	return `Waits and prints what the person typed, which is no approval. Needs COUNTERSIGN_KEY.

    region=$(countersign clarify "Which region should the queue live in?")
    countersign clarify "How should the queue be set up?" --form queue.json | jq .region

Exit status: 0 answered, 2 error, 3 no answer.`
}

func (c *clarifyCmd) Run(ctx context.Context) error {
	schema, err := c.schema()
	if err != nil {
		return err
	}
	return c.ask(ctx, client.ReviewRequest{Kind: client.KindClarification, Question: c.Question, Form: schema})
}

type planCmd struct {
	Goal       string   `arg:"" help:"What the plan sets out to do."`
	Markdown   string   `placeholder:"TEXT" help:"The whole plan as a document, in place of the five flags below."`
	Target     []string `sep:"none" placeholder:"TEXT" help:"Something that the work will touch. Repeat it for each."`
	Step       []string `sep:"none" placeholder:"TEXT" help:"One step. Repeat it for each, in order."`
	Validation string   `placeholder:"TEXT" help:"How the result will be checked."`
	Rollout    string   `placeholder:"TEXT" help:"How it will be released."`
	Rollback   string   `placeholder:"TEXT" help:"How it can be undone."`
	Revises    string   `placeholder:"ID" help:"The plan that got feedback. People then see what changed."`
	askFlags   `embed:""`
}

func (*planCmd) Help() string {
	return `Waits and prints approve, feedback or reject. An approved plan opens the plan gate for its --session; each action still meets the rules. Needs COUNTERSIGN_KEY.

    countersign plan "Move to the new queue" --session s1 --target queue.tf \
      --step "Create the queue" --step "Switch the workers" --rollback "Switch back"

` + exitHelp
}

func (c *planCmd) Run(ctx context.Context) error {
	return c.ask(ctx, client.ReviewRequest{
		Kind: client.KindPlan, Question: c.Goal, Revises: c.Revises,
		Plan: &client.Plan{Targets: c.Target, Steps: c.Step, Validation: c.Validation, Rollout: c.Rollout, Rollback: c.Rollback, Markdown: c.Markdown},
	})
}
