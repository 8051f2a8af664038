package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The limits on a plan: items in each list, and code points in all.
const (
	MaxPlanItems = 200
	MaxPlanText  = 100000
)

// Plan is future work: a document in Markdown, or else fields.
type Plan struct {
	Targets    []string `json:"targets,omitempty"`
	Steps      []string `json:"steps,omitempty"`
	Validation string   `json:"validation,omitempty"`
	Rollout    string   `json:"rollout,omitempty"`
	Rollback   string   `json:"rollback,omitempty"`
	Markdown   string   `json:"markdown,omitempty"`
}

// Text is the plan as plain text. An item's later lines are indented, so that none can pass for another item.
func (p *Plan) Text() string {
	var b strings.Builder
	if p.Markdown != "" {
		b.WriteString(strings.TrimSuffix(p.Markdown, "\n") + "\n")
	}
	if len(p.Targets) > 0 {
		b.WriteString("Targets:\n")
		for _, target := range p.Targets {
			fmt.Fprintf(&b, "- %s\n", indented(target))
		}
	}
	if len(p.Steps) > 0 {
		b.WriteString("Steps:\n")
	}
	for i, step := range p.Steps {
		fmt.Fprintf(&b, "%d. %s\n", i+1, indented(step))
	}
	return b.String() + labelled("Validation", p.Validation) + labelled("Rollout", p.Rollout) + labelled("Rollback", p.Rollback)
}

// labelled is empty for an empty text.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + indented(text) + "\n"
}

func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n    ") }

// planText is all that a plan's approver reads, for comparing it with another.
func (r *Review) planText() string {
	head := labelled("Title", r.Question) + labelled("Context", r.Context) + labelled("Team", r.Team) +
		labelled("Device", r.Session.Device) + labelled("Workspace", r.Session.Workspace)
	for _, f := range r.Further {
		head += labelled("Also for the team", f.Team+", after "+phrase.Span(f.After))
	}
	if l := r.Link; l != nil {
		head += labelled("About", fmt.Sprintf("%s %s, version %d", l.Type, l.ID, l.Version))
	}
	// No surface shows how lines end, so a diff must not either.
	return strings.ReplaceAll(head+"\n"+r.Plan.Text(), "\r\n", "\n")
}

func (p *Plan) check() error {
	if p == nil || len(p.Steps) == 0 && input.Blank(p.Markdown) {
		return refuse.Invalid("plan.steps is empty. List the steps in order, 1 to %d of them, or send the whole plan as plan.markdown.", MaxPlanItems)
	}
	if len(p.Steps) > MaxPlanItems || len(p.Targets) > MaxPlanItems {
		return refuse.Invalid("plan has %d steps and %d targets, and the limit is %d of each. Group them.", len(p.Steps), len(p.Targets), MaxPlanItems)
	}
	for i, step := range p.Steps {
		if input.Blank(step) {
			return refuse.Invalid("plan.steps[%d] is empty. Describe the step, or leave it out.", i)
		}
	}
	all := slices.Concat(p.Targets, p.Steps, []string{p.Validation, p.Rollout, p.Rollback, p.Markdown})
	return input.Fit(input.Text("plan", strings.Join(all, ""), MaxPlanText))
}

func (p *Plan) masked() *Plan {
	if p == nil {
		return nil
	}
	return &Plan{
		Targets: mapped(p.Targets, mask.Text), Steps: mapped(p.Steps, mask.Text),
		Validation: mask.Text(p.Validation), Rollout: mask.Text(p.Rollout), Rollback: mask.Text(p.Rollback),
		Markdown: mask.Text(strings.TrimPrefix(p.Markdown, "\uFEFF")),
	}
}

// findRevised locks the plan that r revises, if any. A plan that follows feedback in the same session revises that one unasked.
func (c *commit) findRevised(r *Review) (*Review, error) {
	if r.Kind == KindPlan && r.Revises == "" && r.Session.ID != "" {
		last, err := c.Reviews().List(Query{For: new(keyViewer(c.actor.Key)), Agent: r.Agent, Session: r.Session.ID, Kinds: []Kind{KindPlan}, Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(last) == 1 && last[0].Outcome() == ChangesRequested {
			r.Revises = last[0].ID
		}
	}
	if r.Revises == "" {
		return nil, nil
	}
	earlier, err := c.lockReadable(r.Revises)
	switch {
	case refuse.CodeOf(err) == refuse.CodeNotFound || err == nil && earlier.Kind != KindPlan:
		return nil, refuse.Invalid("revises names %q, which is no plan of this agent. Give the ID of the earlier plan, or leave it out.", r.Revises)
	case err != nil:
		return nil, err
	case earlier.Outcome() == Denied:
		return nil, refuse.Invalid("revises names a plan that %s rejected, which ends that path. Submit a different plan, without revises.", earlier.Answer.By)
	}
	return earlier, nil
}

// linkRevision ties a plan to the one that it revises, if there is one.
func (c *commit) linkRevision(r, earlier *Review) error {
	if earlier == nil {
		return nil
	}
	if r.mayQuote(earlier) {
		r.PlanDiff = action.Diff("plan", earlier.planText(), r.planText())
	} else {
		r.Revises = ""
	}
	if earlier.Open() {
		return c.supersede(earlier, "The agent sent a revised plan.")
	}
	return nil
}

// ApprovedPlan is the plan that people approved last since the session began, or nil. A large one comes as its Brief.
func (s *Session) ApprovedPlan(reviews Lister) (*Review, error) {
	return s.planFor(reviews, nil)
}

// planBeside is the approved plan that a held action may show, or be weighed against: a private one only if its readers may read that.
func (s *Session) planBeside(reviews Lister, r *Review) (*Review, error) {
	if r.Private {
		if plan, err := s.ApprovedPlan(reviews); plan == nil || r.mayQuote(plan) {
			return plan, err
		}
	}
	return s.planFor(reviews, &privacy.Viewer{})
}

func (s *Session) planFor(reviews Lister, viewer *privacy.Viewer) (*Review, error) {
	if s.ID == "" {
		return nil, nil
	}
	plans, err := reviews.List(Query{For: viewer, Agent: s.Agent, Session: s.ID, Kinds: []Kind{KindPlan}, Outcome: Approved, Since: s.CreatedAt, Limit: 1})
	if err != nil || len(plans) == 0 {
		return nil, err
	}
	return plans[0], nil
}
