package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/visible"
)

// sheet lays out labelled text. Our labels alone stand at the left edge, so that no text can imitate one.
type sheet struct{ strings.Builder }

const (
	labelWidth = 13
	webOnly    = "Approval must be given on the signed-in web page."
)

func (s *sheet) add(label, safeText string) {
	if safeText == "" {
		return
	}
	indented := strings.ReplaceAll(strings.TrimSuffix(safeText, "\n"), "\n", "\n"+strings.Repeat(" ", labelWidth-2)+"| ")
	fmt.Fprintf(&s.Builder, "%-*s%s\n", labelWidth, label, indented)
}

func (s *sheet) line(label, text string)  { s.add(label, visible.Line(text)) }
func (s *sheet) prose(label, text string) { s.add(label, visible.Text(text)) }
func (s *sheet) code(label, text string)  { s.add(label, visible.Code(text)) }

// describe shows a review whole, for a terminal.
func describe(r *client.Review) string {
	var s sheet
	s.line("Review", fmt.Sprintf("%s (%s, version %d)", r.ID, r.Kind, r.Version))
	s.line("Status", r.Status)
	s.line("Agent", r.Agent)
	s.line("Started by", r.Starter)
	s.line("Session", r.Session.ID)
	s.line("Asked", localTime(r.CreatedAt))
	if r.Open() && !r.ExpiresAt.IsZero() {
		s.line("Expires", localTime(r.ExpiresAt))
	}
	if r.Action == nil {
		s.prose("Question", r.Question)
	} else {
		s.action(r.Action)
		s.code("Workspace", r.Session.Workspace)
		s.line("Device", r.Session.Device)
	}
	s.prose("Context", r.Context)
	if r.LinkedID != "" {
		s.line("About", r.LinkedType+"/"+r.LinkedID)
	}
	if r.Plan != nil {
		s.plan(r)
	}
	if r.Hold != nil {
		s.hold(r.Hold)
	}
	if r.Change != nil {
		s.code("Change", r.Change.Diff)
		s.prose("Impact", r.Change.Impact)
		for _, warning := range r.Change.Warnings {
			s.prose("Warning", warning)
		}
	}
	s.line("Team", r.Team)
	s.answers(r)
	for _, failure := range r.DeliveryFailures {
		s.line("Undelivered", failure.Surface+": "+failure.Error)
	}
	s.line("Page", r.URL)
	return s.String()
}

func (s *sheet) action(a *client.Action) {
	s.code("Command", a.Command)
	s.code("Directory", a.Cwd)
	s.code("Request", strings.TrimSpace(a.Method+" "+a.URL))
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		s.code("Header", name+": "+a.Headers[name])
	}
	s.line("Encoding", a.BodyEncoding)
	s.code("Body", a.Body)
	s.code("Server", a.Server)
	s.code("Tool", a.Tool)
	s.code("Input", string(a.Input))
	if a.Kind == client.ActionEdit {
		s.code("Path", a.Path)
		s.code("Diff", action.Action{
			Kind: action.Edit, Path: a.Path, Current: a.Current, Proposed: a.Proposed,
			CurrentProperties: a.CurrentProperties, ProposedProperties: a.ProposedProperties,
		}.Diff())
	}
	s.code("Target", a.TargetVersion)
	s.line("Needs", strings.Join(a.Needs, ", "))
	s.prose("Agent says", a.Explanation)
}

func (s *sheet) plan(r *client.Review) {
	for _, target := range r.Plan.Targets {
		s.prose("Target", target)
	}
	for i, step := range r.Plan.Steps {
		s.prose(fmt.Sprintf("Step %d", i+1), step)
	}
	s.prose("Validation", r.Plan.Validation)
	s.prose("Rollout", r.Plan.Rollout)
	s.prose("Rollback", r.Plan.Rollback)
	s.line("Revises", r.Revises)
	s.code("Changed", r.PlanDiff)
}

func (s *sheet) hold(h *client.Hold) {
	if h.TestBy != "" {
		s.line("Test", "TEST · nothing will run. Sent by "+h.TestBy+".")
	}
	if h.Why != "" {
		s.prose("Why it asks", h.Why+" (A summary of the agent's own account, which can be wrong.)")
	}
	s.line("Rule", cmp.Or(strings.Join(h.Rules, ", "), "none"))
	s.prose("Reason", h.Reason)
	if h.Boundary != h.Reason {
		s.prose("Boundary", h.Boundary)
	}
	s.prose("Auto Review", h.ReturnedBecause)
	s.line("Plan", h.PlanID)
	for _, needed := range h.Approvers {
		s.approvers(needed)
	}
	if h.WebOnly {
		s.line("Web only", webOnly)
	}
	s.line("Grant scope", h.GrantScope)
	s.line("Grant", h.GrantID)
	for _, w := range h.Waiters {
		label := "Waiting"
		if w.Left {
			label = "Has left"
		}
		s.line(label, fmt.Sprintf("session %s, OS user %s, started as %s (as reported)",
			cmp.Or(w.Session, "-"), cmp.Or(w.OSUser, "-"), cmp.Or(w.StartedAs, "-")))
	}
	s.prose("Void", h.Void)
}

func (s *sheet) approvers(needed client.Approvers) {
	text := fmt.Sprintf("%d of %s", needed.Count, cmp.Or(needed.Team, "the registered people"))
	if !needed.SelfApproval {
		text += ", not counting whoever started the agent"
	}
	s.line("Approvers", text)
}

func (s *sheet) answers(r *client.Review) {
	for _, label := range r.Choices {
		if outcome := r.ChoiceOutcomes[label]; outcome != "" {
			s.line("Choice", label+" ("+outcome+")")
		} else {
			s.line("Choice", label+" (neutral)")
		}
		s.prose("  then", r.ChoiceNotes[label])
	}
	for _, vote := range r.Votes {
		s.line("Vote", fmt.Sprintf("%s, %s, via %s: %s", vote.By, localTime(vote.At), vote.Via, cmp.Or(vote.Choice, "answered")))
		s.prose("  comment", vote.Comment)
	}
	if !r.Open() {
		s.line("Result", standing(r))
	}
}

// standing says in a sentence how a review stands.
func standing(r *client.Review) string {
	switch {
	case r.Open():
		return fmt.Sprintf("No answer yet: %s is still open.", r.ID)
	case r.Status != client.StatusAnswered:
		return strings.TrimSpace(fmt.Sprintf("No answer: %s is %s. %s", r.ID, r.Status, r.Reason))
	case r.Kind == client.KindClarification:
		return fmt.Sprintf("%s answered.", r.AnsweredBy)
	case r.AnswerComment != "":
		return fmt.Sprintf(`%s answered "%s": %s`, r.AnsweredBy, r.AnswerChoice, r.AnswerComment)
	}
	return fmt.Sprintf(`%s answered "%s".`, r.AnsweredBy, r.AnswerChoice)
}
