package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/survey"
)

type policyCheckCmd struct {
	File string `arg:"" help:"The policy file, or - for standard input."`

	Command   string `group:"Sample action" xor:"sample" placeholder:"LINE" help:"A shell command."`
	HTTP      string `group:"Sample action" xor:"sample" name:"http" placeholder:"'METHOD URL'" help:"An HTTP request."`
	Body      string `group:"Sample action" placeholder:"TEXT" help:"That request's body."`
	Tool      string `group:"Sample action" xor:"sample" placeholder:"NAME" help:"A tool call."`
	Input     string `group:"Sample action" placeholder:"JSON" help:"That call's input."`
	Edit      string `group:"Sample action" xor:"sample" placeholder:"PATH" help:"An edit of this file."`
	Action    string `group:"Sample action" xor:"sample" placeholder:"JSON" help:"Any action, as the API takes it."`
	Agent     string `group:"Sample action" placeholder:"NAME" help:"The agent that takes it."`
	Workspace string `group:"Sample action" type:"path" placeholder:"DIR" help:"Where that agent works. By default, the current folder."`
	Sandboxed bool   `group:"Sample action" help:"Judge it as a command that the host's sandbox confines."`
}

func (*policyCheckCmd) Help() string {
	return `Names the line, the cause and the fix of each problem, and each of the file's tests that misses. It needs no server, so it can't know who is on which team: 'policy apply --dry-run' checks that too. It looks at this machine's disk for a sample's links and searches, as the hook does.

    countersign policy check policy.yaml --command 'git push --force'
    countersign policy check policy.yaml \
      --http 'POST https://api.example.com/v1/refunds' --body '{"amount": 25000}'`
}

func (c *policyCheckCmd) Run(ctx context.Context) error {
	_, parsed, err := loadPolicy(c.File)
	if err != nil {
		return err
	}
	if c.Command+c.HTTP+c.Body+c.Tool+c.Input+c.Edit+c.Action != "" {
		// A sample is explained even if a test misses, since that is how to find out why.
		return errors.Join(c.explainSample(ctx, parsed), runTests(c.File, parsed))
	}
	if err := runTests(c.File, parsed); err != nil {
		return err
	}
	if parsed.Tests() == 0 {
		return printLine("The policy is valid. Rules: %d.", len(parsed.Rules()))
	}
	return printLine("The policy is valid. Rules: %d. Tests passed: %d.", len(parsed.Rules()), parsed.Tests())
}

func (c *policyCheckCmd) explainSample(ctx context.Context, parsed *policy.Policy) error {
	sample, err := c.sample()
	if err != nil {
		return fmt.Errorf("the sample action is not valid: %w", err)
	}
	if sample.Action.Disk == nil {
		home, _ := os.UserHomeDir() // An account may have none.
		guarded := func() ([]policy.Guarded, error) { return parsed.GuardedPaths(sample.Agent), nil }
		machine := survey.Machine{Workspace: sample.Workspace, Home: home, Getenv: os.Getenv, Guarded: guarded}
		if sample.Action.Disk, err = survey.Of(ctx, sample.Action, machine); err != nil {
			return err
		}
	}
	return printText(explain(parsed, parsed.Decide(sample)))
}

func (c *policyCheckCmd) sample() (policy.Input, error) {
	cwd, err := os.Getwd()
	in := policy.Input{Agent: strings.ToLower(strings.TrimSpace(c.Agent)), Workspace: cmp.Or(c.Workspace, cwd), Sandboxed: c.Sandboxed}
	a := &in.Action
	a.Body, a.Input = c.Body, []byte(c.Input)
	switch {
	case c.Command != "":
		a.Kind, a.Command, a.Cwd = action.Shell, c.Command, in.Workspace
	case c.HTTP != "":
		words := strings.Fields(c.HTTP)
		if len(words) != 2 {
			return in, errors.New("--http takes a method and a URL, such as 'GET https://example.com/'")
		}
		a.Kind, a.Method, a.URL = action.HTTP, strings.ToUpper(words[0]), words[1]
	case c.Tool != "":
		a.Kind, a.Tool = action.Tool, c.Tool
	case c.Edit != "":
		a.Kind, a.Path, a.Proposed = action.Edit, c.Edit, "changed\n"
	case c.Action != "":
		err = cmp.Or(err, json.Unmarshal([]byte(c.Action), a, json.RejectUnknownMembers(true)))
	default:
		return in, errors.New("--body goes with --http, and --input with --tool")
	}
	return in, cmp.Or(err, a.Validate())
}

func explain(p *policy.Policy, d policy.Decision) string {
	var s layout
	s.line("Effect", string(d.Effect))
	for _, rule := range p.Rules() {
		if slices.Contains(d.Rules, rule.Name) {
			s.line("Rule", fmt.Sprintf("%s (line %d)", rule.Name, rule.Line))
		}
	}
	if len(d.Rules) == 0 {
		s.line("Rule", "none")
	}
	s.line("Reason", d.Reason)
	for _, charge := range d.Charges {
		s.line("Budget", charge.String())
	}
	s.line("Read-only", strconv.FormatBool(d.ReadOnly))
	s.line("Needs", strings.Join(d.Needs, ", "))
	if d.PlanRequired && !d.ReadOnly && d.Effect != policy.Deny {
		s.line("Planning", "Denied until the session has an approved plan.")
	}
	if d.Effect != policy.Ask {
		return s.String()
	}
	s.line("Boundary", d.Boundary)
	s.line("Settled by", map[policy.Settle]string{
		policy.ByPeople: "people", policy.ByModel: "Auto Review, or else people", policy.ByLevel: "the permission level full_access: it passes unasked",
	}[d.Settle])
	for _, needed := range d.Approvers {
		s.approvers(needed.Count, needed.Teams(), needed.SelfApproval)
	}
	for _, step := range d.Escalate {
		s.line("Escalate", fmt.Sprintf("after %s, also the team %s", phrase.Span(step.After), step.Team))
	}
	if d.WebOnly {
		s.line("Web only", webOnly)
	}
	if d.Expires > 0 {
		s.line("Expires", "after "+d.Expires.String())
	}
	return s.String()
}
