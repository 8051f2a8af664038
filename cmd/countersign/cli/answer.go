package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

type answerCmd struct {
	reviewArg
	Choice  string   `arg:"" optional:"" help:"One of its choices, exactly as offered. A clarification takes --comment or --value in its place."`
	Comment string   `placeholder:"TEXT" help:"Goes on record and to the agent. A choice that sends work back needs one."`
	Seen    int      `placeholder:"VERSION" help:"The version that you read. If the review has changed since, the answer is refused."`
	Grant   string   `xor:"reach" placeholder:"SPAN" help:"With approve, also grant the action's scope: 15m, 1h, 8h, 24h or thread for its session, or always for every session in that workspace on that device."`
	Scope   string   `placeholder:"SCOPE" help:"With --grant, which scope: exact, which is the default, or wide. 'countersign get ID' shows both."`
	All     bool     `xor:"reach" help:"With approve, also approve the compatible actions: those of the same session, turn and rule."`
	Edit    []string `xor:"reach" sep:"none" placeholder:"NAME=VALUE" help:"With approve, change a field that the agent offered. Repeat it for each."`
	Value   []string `xor:"reach" sep:"none" placeholder:"NAME=VALUE" help:"Fill in a field of a form. Repeat it for each field, and for each pick from a list."`
	Yes     bool     `short:"y" help:"At a terminal, don't ask before --edit, --grant or --all."`
	JSON    bool     `help:"Print the result as JSON."`
}

func (*answerCmd) Help() string {
	return `An answer is final: read the review first with 'countersign get ID'. Actions offer approve, deny and feedback; plans approve, feedback and reject; admin changes approve and deny. Needs COUNTERSIGN_TOKEN.

    countersign answer ID yes
    countersign answer ID feedback --comment "Use the staging bucket."
    countersign answer ID approve --grant 1h
    countersign answer ID approve --grant always --scope wide
    countersign answer ID approve --edit cents=10000
    countersign answer ID --value region=eu --value zones=a --value zones=b`
}

func (c *answerCmd) Validate() error {
	switch {
	case c.Scope != "" && c.Scope != client.ScopeExact && c.Scope != client.ScopeWide:
		return fmt.Errorf("--scope is %q: use exact or wide", c.Scope)
	case c.Scope != "" && c.Grant == "":
		return errors.New("--scope goes with --grant, which says for how long: add one such as --grant thread")
	}
	return c.reviewArg.Validate()
}

func (c *answerCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	if c.All {
		return withFix(c.approveAll(ctx, api))
	}
	answer := client.Answer{Choice: c.Choice, Comment: c.Comment, Version: c.Seen, Grant: c.Grant, Scope: c.Scope}
	switch {
	case c.Grant != "":
		answer.Version, err = c.confirmGrant(ctx, api)
	case len(c.Edit) > 0:
		err = c.confirmEdit(ctx, api, &answer)
	case len(c.Value) > 0, c.Choice == "":
		answer.Values, err = c.formValues(ctx, api)
	}
	if err != nil {
		return withFix(err)
	}
	r, err := api.Answer(ctx, c.ID, answer)
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(r)
	}
	defer c.nameNext(ctx, api)
	return printLine("%s", c.voted(r))
}

// nameNext says what else waits, on standard error. The answer is on record, so a failure here is not the command's.
func (c *answerCmd) nameNext(ctx context.Context, api *client.Client) {
	step, err := api.Next(ctx, c.ID, client.QueueFilter{})
	if err == nil && step.Review == nil && step.Waiting > 0 {
		step, err = api.Next(ctx, "", client.QueueFilter{})
	}
	switch {
	case err != nil:
	case step.Review == nil:
		remark("Nothing else waits for you.")
	default:
		waiting := strconv.Itoa(step.Waiting)
		if step.More {
			waiting += "+"
		}
		remark("%s more for you. Next: %s", waiting, gistOf(step.Review))
		remark("Read it with: countersign get %s", step.Review.ID)
	}
}

// confirmGrant shows the action and the terms of the grant first, and returns the version that they belong to.
func (c *answerCmd) confirmGrant(ctx context.Context, api *client.Client) (int, error) {
	shown, err := api.Sheet(ctx, c.ID)
	if err != nil {
		return 0, err
	}
	version := c.versionRead(shown)
	terms := c.grantTerms(shown)
	if len(terms) == 0 {
		// This grant is not on offer. Send the answer anyway, so that the server's refusal explains why.
		return version, nil
	}
	var offer layout
	offer.entries(terms)
	fmt.Fprintln(os.Stderr, describe(shown)+offer.String())
	return version, c.confirm(ctx, "Approve, and grant this?")
}

// grantTerms is empty unless the grant that the flags ask for is on offer.
func (c *answerCmd) grantTerms(shown *client.Sheet) []client.SheetEntry {
	offer := shown.Grants
	if offer == nil {
		return nil
	}
	scope, span := offer.Exact, offer.Timed
	if c.Scope == client.ScopeWide {
		scope = offer.Wide
	}
	if c.Grant == client.GrantAlways {
		span = offer.Always
	}
	if len(scope) == 0 || len(span) == 0 {
		return nil
	}
	return slices.Concat(scope, offer.Bounds, span)
}

// versionRead is the version that an answer stands for. Without one, the server's refusal tells the person to read the edit.
func (c *answerCmd) versionRead(shown *client.Sheet) int {
	if c.editUnread(shown) {
		return c.Seen
	}
	return cmp.Or(c.Seen, shown.Version)
}

// editUnread reports whether someone edited an action that this person is not asked to confirm.
func (c *answerCmd) editUnread(shown *client.Sheet) bool {
	return shown.Edited && (c.Yes || !atTerminal())
}

func (c *answerCmd) approveAll(ctx context.Context, api *client.Client) error {
	if c.Choice != review.ChoiceApprove {
		return errors.New("--all goes with approve alone: deny each action by itself")
	}
	compatible, err := api.Compatible(ctx, c.ID)
	if err != nil {
		return err
	}
	if len(compatible.Items) == 0 {
		return fmt.Errorf("--all can't cover %s: it takes a waiting action with a session and a turn, that you may approve "+
			"and that is not destructive, private or uncertain. Answer it without --all", c.ID)
	}
	approvals := client.Approvals{Comment: c.Comment}
	for _, r := range compatible.Items {
		if r.ID == c.ID && c.Seen != 0 && c.Seen != r.Version {
			return fmt.Errorf("you saw version %d, and %s is now at version %d: read it again before you answer", c.Seen, c.ID, r.Version)
		}
		shown, err := api.Sheet(ctx, r.ID)
		if err != nil {
			return err
		}
		if c.editUnread(shown) && (r.ID != c.ID || c.Seen == 0) {
			return fmt.Errorf("%s was edited while it waited: read it with `countersign get %[1]s`, and answer it by itself with --seen", r.ID)
		}
		fmt.Fprintln(os.Stderr, describe(shown))
		approvals.Reviews = append(approvals.Reviews, client.Seen{ID: r.ID, Version: r.Version})
	}
	if err := c.confirm(ctx, fmt.Sprintf("Approve these %d?", len(approvals.Reviews))); err != nil {
		return err
	}
	approved, err := api.ApproveAll(ctx, c.ID, approvals)
	if err != nil {
		return err
	}
	if passed := len(approvals.Reviews) - len(approved.Items); passed > 0 {
		remark("Passed over %d that closed or changed meanwhile.", passed)
	}
	if c.JSON {
		return printJSON(approved)
	}
	defer c.nameNext(ctx, api)
	for _, r := range approved.Items {
		err = errors.Join(err, printLine("%s: %s", r.ID, c.voted(&r)))
	}
	return err
}

func (c *answerCmd) confirm(ctx context.Context, question string) error {
	if c.Yes {
		return nil
	}
	return confirm(ctx, question)
}

// voted tells a person what their vote did.
func (c *answerCmd) voted(r *client.Review) string {
	if r.Paused != nil && r.Outcome != client.OutcomeDenied && r.Outcome != client.OutcomeChangesRequested {
		remark("The agent does not go on before it is resumed. %s", r.Paused.Text)
	}
	switch {
	case len(c.Edit) > 0 && r.Open():
		return "You edited it. It waits for approval as it now stands."
	case len(c.Edit) > 0:
		return "You approved it with your changes."
	case r.Open():
		return "You approved. It still waits for more people."
	case r.Hold != nil && r.Hold.GrantID != "":
		return grantGiven(r.Hold, review.GrantSpan(c.Grant))
	case r.AnswerChoice == "":
		return "You answered."
	}
	return `You answered "` + r.AnswerChoice + `".`
}
