package sheet

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/visible"
)

func subject(s *entries, r *review.Review) {
	switch {
	case r.Held != nil:
		s.action(r.Held)
		edits(s, r)
	case r.Change != nil:
		s.change(r.Change)
	default:
		label := "Question"
		if r.Plan != nil {
			label = "Goal"
		}
		s.text(Entry{Form: Markdown, Label: label, Text: r.Question, Lead: true})
		s.text(Entry{Form: Markdown, Label: "Context", Text: r.Context})
		s.asked(r.Form)
		s.plan(r.Plan)
		for _, choice := range r.Choices {
			s.text(Entry{Form: Code, Name: choice.Label, Label: "would look like this", Text: choice.Preview})
		}
		s.link(r.Link)
	}
	s.attachments(r)
	s.place(r)
	s.lookAlikes()
}

// lookAlikes warns of each fact so far that could pass for another, as laptop with a Cyrillic a could.
func (s *entries) lookAlikes() {
	const mixes = ": one word mixes letters of several alphabets, so it may not be the name that it looks like."
	var fields []string
	for _, e := range *s {
		switch {
		case e.Form == Fact && visible.MixesAlphabets(e.Text):
			s.note(Entry{Tone: Warning, Label: e.Label + mixes})
		case e.Form == Field && (visible.MixesAlphabets(e.Name) || !strings.ContainsAny(e.Text, " \n") && visible.MixesAlphabets(e.Text)):
			fields = append(fields, e.Name)
		}
	}
	s.text(Entry{Form: Note, Tone: Warning, Label: "A field" + mixes + " See", Text: strings.Join(fields, ", ")})
}

// place says where the agent works. A permit holds on that device and in that workspace alone.
func (s *entries) place(r *review.Review) {
	var folder string
	if r.Held != nil {
		folder = r.Held.Action.Cwd
	}
	s.text(Entry{Form: Fact, Label: "Device", Text: r.Session.Device, Place: "on"})
	switch workspace := r.Session.Workspace; folder {
	case workspace:
		s.text(Entry{Form: Fact, Label: "Workspace and folder", Text: folder, Place: "in"})
	case "":
		s.text(Entry{Form: Fact, Label: "Workspace", Text: workspace, Place: "in"})
	default:
		s.fact("Workspace", workspace)
		s.text(Entry{Form: Fact, Label: "Folder", Text: folder, Place: "in"})
	}
	s.fact("Subagent", r.Session.Subagent)
}

func (s *entries) plan(p *review.Plan) {
	if p == nil {
		return
	}
	s.text(Entry{Form: Markdown, Label: "Plan", Text: p.Markdown})
	s.text(Entry{Form: Code, Label: "Targets", Text: lines(p.Targets)})
	var steps []string
	for i, step := range p.Steps {
		steps = append(steps, fmt.Sprintf("%d. %s", i+1, strings.ReplaceAll(step, "\n", "\n    ")))
	}
	s.text(Entry{Form: Steps, Label: "Steps", Text: strings.Join(steps, "\n"), Items: p.Steps})
	s.text(Entry{Form: Markdown, Label: "Validation", Text: p.Validation})
	s.text(Entry{Form: Markdown, Label: "Rollout", Text: p.Rollout})
	s.text(Entry{Form: Markdown, Label: "Rollback", Text: p.Rollback})
}

func (s *entries) change(c *review.AdminChange) {
	s.text(Entry{Form: Prose, Label: "Change", Text: c.Summary, Lead: true})
	s.newcomer(c.Join)
	s.text(Entry{Form: Diff, Label: "Proposed change", Text: c.Diff, Lead: true})
	s.text(Entry{Form: Prose, Label: "What the new rules would have done", Text: c.Impact})
	s.text(Entry{Form: Prose, Label: "Grants", Text: c.GrantNote()})
	s.text(Entry{Form: Prose, Tone: Warning, Label: "Warnings", Text: strings.Join(c.Warnings, "\n")})
}

// link names the version of a note or document that an answer is about. An edited one has to be read here,
// since no other place can vouch for that version.
func (s *entries) link(l *review.Link) {
	if l == nil {
		return
	}
	if l.Version == 0 {
		s.note(Entry{Label: "About the " + l.Type, Text: l.ID + ", which is not registered here"})
		return
	}
	name := l.ID
	if l.Title != l.ID {
		name = fmt.Sprintf("%s (%s)", l.Title, l.ID)
	}
	s.note(Entry{Label: fmt.Sprintf("About version %d of the %s", l.Version, l.Type), Text: name, Ref: Ref{Artifact: l}})
	s.text(Entry{Form: Fact, Label: "It lives at", Text: l.URL, Ref: Ref{URL: l.URL}})
	if l.Edited {
		s.note(Entry{Tone: Warning, Label: fmt.Sprintf("%s An answer covers version %d, and no other.", l.EditWarning(), l.Version)})
		s.linkedText(l)
	}
}

func (s *entries) linkedText(l *review.Link) {
	if l.Lost {
		s.note(Entry{Tone: Warning, Label: fmt.Sprintf("The text of version %d is no longer stored.", l.Version)})
	}
	s.text(Entry{Form: Markdown, Label: fmt.Sprintf("The text of version %d", l.Version), Text: l.Body})
}

func background(s *entries, r *review.Review) {
	if r.Revises != "" {
		s.note(Entry{Label: "This revises an earlier plan.", Ref: Ref{Review: r.Revises}})
		s.text(Entry{Form: Diff, Label: "Since the earlier plan", Text: r.PlanDiff})
		if r.PlanDiff == "" {
			s.note(Entry{Label: "No difference from the earlier plan shows."})
		}
	}
	if l := r.Link; l != nil && !l.Edited {
		s.linkedText(l)
	}
	if r.Held != nil {
		s.exact(r.Held.Action)
		s.original(r)
		s.wholeTexts(r.Held.Action)
	}
}

// lines puts each item on a line of its own, so that none can pass for two.
func lines(items []string) string {
	escaped := make([]string, len(items))
	for i, item := range items {
		escaped[i] = cmp.Or(visible.Line(visible.Code(item)), `""`)
	}
	return strings.Join(escaped, "\n")
}
