package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/visible"
)

type policyCmd struct {
	Show    policyShowCmd    `cmd:"" help:"Print the policy in force."`
	History policyHistoryCmd `cmd:"" help:"List the versions of the policy."`
	Check   policyCheckCmd   `cmd:"" help:"Check a policy file offline and run its tests, or explain which rule a sample action meets."`
	Replay  policyReplayCmd  `cmd:"" help:"Measure offline how often a policy would ask, on your own Claude Code and Codex transcripts."`
	Apply   policyApplyCmd   `cmd:"" help:"Put a policy file in force. With two or more admins, it waits for a second one."`
	Test    policyTestCmd    `cmd:"" help:"Send a rule's approvers a test card, for which nothing will run. To run a file's tests, use 'policy check'."`
}

type policyShowCmd struct {
	Version int `arg:"" optional:"" help:"An earlier version, from 'policy history'."`
}

func (c *policyShowCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	stored, err := api.Policy(ctx, c.Version)
	if err != nil {
		return withFix(err)
	}
	remark("Version %d, by %s, %s", stored.Version, stored.By, localTime(stored.At))
	// Redirected output is the exact source, so that applying it again changes nothing.
	if !isTerminal(os.Stdout) {
		return printText(stored.Source)
	}
	return printText(visible.Code(stored.Source))
}

type policyHistoryCmd struct{}

func (*policyHistoryCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	history, err := api.PolicyHistory(ctx)
	if err != nil {
		return withFix(err)
	}
	rows := [][]string{{"VERSION", "APPLIED", "BY", "APPROVED BY"}}
	for _, v := range history.Items {
		rows = append(rows, []string{strconv.Itoa(v.Version), localTime(v.At), v.By, v.ApprovedBy})
	}
	return printList(rows, history.Next())
}

type policyApplyCmd struct {
	File   string `arg:"" help:"The policy file, or - for standard input."`
	DryRun bool   `help:"Change nothing: print the diff, what the new rules would have done to the last 30 days, and how many grants they end."`
}

func (c *policyApplyCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	source, parsed, err := loadPolicy(c.File)
	if err != nil {
		return err
	}
	if err := runTests(c.File, parsed); err != nil {
		return err
	}
	if c.DryRun {
		change, err := api.DryRunPolicy(ctx, source)
		if err != nil {
			return withFix(err)
		}
		return printChange(change, "This was a dry run: nothing has changed.")
	}
	applied, err := api.ApplyPolicy(ctx, source)
	switch {
	case err != nil:
		return withFix(err)
	case applied.Joined:
		return printChange(&applied.Change, fmt.Sprintf("Nothing has changed yet: %s proposed the same as %s, which still waits. Applying it again is no approval. %s",
			applied.Review.Starter, applied.Review.ID, applied.Review.URL))
	case applied.Review != nil:
		return printChange(&applied.Change, fmt.Sprintf("Nothing has changed yet: %s waits for a second admin. %s", applied.Review.ID, applied.Review.URL))
	}
	return printChange(&applied.Change, fmt.Sprintf("Version %d is in force.", applied.Policy.Version))
}

func printChange(change *client.Change, result string) error {
	for _, warning := range change.Warnings {
		remark("Warning: %s", warning)
	}
	if change.Diff == "" {
		return printLine("The file is the same as the policy in force. %s", result)
	}
	effects := visible.Line(change.Impact) + "\n"
	if change.Grants != nil {
		effects += visible.Line(change.Grants.Note) + "\n"
	}
	return printText(visible.Code(change.Diff) + "\n" + effects + visible.Line(result) + "\n")
}

// loadPolicy reads and parses a file. It prints each problem on a line of its own.
func loadPolicy(name string) (string, *policy.Policy, error) {
	// One byte over the limit is enough for the parser to refuse it.
	source, err := readText(name, policy.MaxBytes+1)
	if err != nil {
		return "", nil, err
	}
	parsed, err := policy.ParseNew(source, server.Platforms())
	if problems, ok := errors.AsType[policy.Problems](err); ok {
		printProblems(name, problems)
		err = fmt.Errorf("%s is not a valid policy", name)
	}
	return string(source), parsed, err
}

// runTests prints each miss of a policy's tests, and fails if there is one.
func runTests(name string, parsed *policy.Policy) error {
	misses := parsed.Misses()
	if misses == nil {
		return nil
	}
	printProblems(name, misses)
	return fmt.Errorf("%s misses %d of its %s", name, len(misses), plural.Count(parsed.Tests(), "test"))
}

func printProblems(name string, problems policy.Problems) {
	for _, problem := range problems {
		remark("%s: %s", name, mask.Text(problem.String()))
	}
}

type policyTestCmd struct {
	Rule string `arg:"" help:"The name of an ask rule of the policy in force."`
}

func (c *policyTestCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	r, err := api.TestRule(ctx, c.Rule)
	if err != nil {
		return withFix(err)
	}
	if lacks := r.Shortfall; lacks != nil {
		remark("The test is open, but may reach too few approvers: %s", r.URL)
		remark("%s %s", lacks.Cause, lacks.Fix)
	} else {
		remark("Sent the rule's approvers a card marked \"TEST · nothing will run\": %s", r.URL)
	}
	return printLine("%s", r.ID)
}
