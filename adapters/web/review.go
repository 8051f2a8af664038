package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

const (
	eventsBefore = 5
	maxRevisions = 20
	// longQuestion is the length from which a question reads better as a paragraph than as a headline.
	longQuestion = 160
	// maxIndented is the largest tool input that is indented, which can multiply its size.
	maxIndented = 64 << 10
	// maxListed is the largest action that approve-all shows, and so covers. A larger one has its own page.
	maxListed = 16 << 10
)

type reviewPage struct {
	*review.Review
	Standing review.Standing
	Offers   []offer
	// Comment is the optional comment of a refused answer, and Unsent all that was typed for it.
	Comment, Unsent string
	Spans           []option
	// Batch holds the other actions that approve-all covers.
	Batch       []actionView
	CanWithdraw bool

	Action   *actionView
	Diff     *diffView
	Artifact *review.Artifact

	WaitsFor     []*review.Person
	Grant        *review.Grant
	PermitExpiry time.Time
	Revisions    []*review.Review
	Before       []review.Event
}

// offer is a choice as a button.
type offer struct {
	review.Choice
	Index   int
	Title   string
	Mark    mark
	Allowed bool
	Chosen  bool
	// Comment and Unfolded bring a refused answer back as it was.
	Comment  string
	Unfolded bool
}

// actionView is a held action, ready to draw.
type actionView struct {
	action.Action
	Review *review.Review
	Input  string
	Diff   *diffView
}

func newActionView(r *review.Review) actionView {
	a := r.Held.Action
	view := actionView{Action: a, Review: r, Input: string(a.Input)}
	var indented bytes.Buffer
	if len(a.Input) <= maxIndented && json.Indent(&indented, a.Input, "", "  ") == nil {
		view.Input = indented.String()
	}
	view.Diff = diffOf(r)
	return view
}

// diffOf is what a review would change, or nil if it is not about a change.
func diffOf(r *review.Review) *diffView {
	var title, unified string
	switch {
	case r.Held != nil && r.Held.Action.Kind == action.Edit:
		title, unified = r.Held.Action.Path, r.Held.Action.Diff()
	case r.Change != nil:
		title, unified = "Proposed change", r.Change.Diff
	case r.Revises != "":
		title, unified = "Since the earlier plan", r.PlanDiff
	default:
		return nil
	}
	view := newDiffView(unified)
	view.Title, view.Fullscreen = title, reviewPath(r.ID)+"/diff"
	return view
}

// Headline is the page's title. An action's own text stands below it, whole.
func (p *reviewPage) Headline() string {
	if p.Held == nil {
		return p.Question
	}
	if p.Held.Test() {
		return "Test of the rule " + p.Held.Rules[0]
	}
	deed := map[action.Kind]string{
		action.Shell: "run a command", action.HTTP: "send a request", action.Tool: "use a tool", action.Edit: "make an edit",
	}[p.Held.Action.Kind]
	if p.Open() {
		return p.Agent + " wants to " + deed
	}
	return p.Agent + " asked to " + deed
}

func (p *reviewPage) Long() bool { return utf8.RuneCountInString(p.Headline()) > longQuestion }

func (p *reviewPage) CanAnswer() bool { return p.Standing.CanApprove || p.Standing.CanRefuse }

// State changes whenever the choices that were drawn no longer stand.
func (p *reviewPage) State() string {
	return fmt.Sprint(p.Status, " ", p.Version, p.Standing.CanApprove, p.Standing.CanRefuse, p.Spans != nil)
}

func showReview(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := &reviewPage{Review: r, Comment: v.posted("comment"), Unsent: v.typedComments()}
	loaders := []func(*visit) error{page.readOffers, page.readAudience, page.readPermission, page.readRevisions, page.readBefore}
	if !v.live() {
		loaders = append(loaders, page.readSubject, page.readBatch)
	}
	for _, load := range loaders {
		if err := load(v); err != nil {
			return err
		}
	}
	section := "decided"
	if r.Open() {
		section = "inbox"
	}
	return v.show("review", frame{Title: clip(r.Question, 60), Section: section, Source: reviewPath(r.ID), Page: page})
}

func (p *reviewPage) readOffers(v *visit) (err error) {
	if p.Standing, err = v.engine.Standing(v.ctx, v.actor, p.Review); err != nil {
		return err
	}
	for i, choice := range p.Choices {
		o := offer{Choice: choice, Index: i, Title: bot.ChoiceLabel(p.Review, choice), Mark: outcomeMark(choice.Outcome)}
		if o.Allowed = p.Standing.CanRefuse; choice.Outcome == review.Approved {
			o.Allowed = p.Standing.CanApprove
		}
		o.Chosen = p.Answer != nil && p.Answer.Choice == choice.Label
		o.Comment = v.posted(commentField(i))
		o.Unfolded = o.Comment != "" || v.posted("choice") == fmt.Sprint(i)
		p.Offers = append(p.Offers, o)
	}
	if p.Standing.CanApprove && p.Held != nil && p.Held.Scope != nil {
		for _, span := range review.GrantSpans() {
			p.Spans = append(p.Spans, option{string(span), span.String()})
		}
	}
	p.CanWithdraw = p.Open() && p.SentBy(v.actor.Person)
	return nil
}

func (p *reviewPage) readAudience(v *visit) error {
	audience, err := v.engine.Audience(v.ctx, p.Review)
	p.WaitsFor = audience.Asked
	return err
}

func (p *reviewPage) readPermission(v *visit) error {
	if expiry := v.engine.PermitExpiry(p.Review); p.Spendable() && expiry.After(v.engine.Now()) {
		p.PermitExpiry = expiry
	}
	if p.Held == nil || p.Held.GrantID == "" {
		return nil
	}
	grants, err := v.engine.Grants(v.ctx, v.actor, p.Agent, p.Session.ID)
	if i := slices.IndexFunc(grants, func(g *review.Grant) bool { return g.ID == p.Held.GrantID }); i >= 0 {
		p.Grant = grants[i]
	}
	return err
}

// readRevisions finds a plan's line of revisions, oldest first. It is empty for a plan that stands alone.
func (p *reviewPage) readRevisions(v *visit) error {
	if p.Kind != review.KindPlan {
		return nil
	}
	line := []*review.Review{p.Review}
	for line[0].Revises != "" && len(line) < maxRevisions {
		earlier, err := v.engine.Get(v.ctx, v.actor, line[0].Revises)
		if review.CodeOf(err) == review.CodeNotFound {
			break // Retention removed it.
		} else if err != nil {
			return err
		}
		line = slices.Insert(line, 0, earlier)
	}
	for latest := p.Review; !latest.Open() && len(line) < 2*maxRevisions; {
		later, err := v.engine.List(v.ctx, v.actor, review.Filter{Agent: p.Agent, Revises: latest.ID, Paging: review.Paging{Limit: 1}})
		if err != nil {
			return err
		}
		if len(later.Items) == 0 {
			break
		}
		latest = later.Items[0]
		line = append(line, latest)
	}
	if len(line) > 1 {
		p.Revisions = line
	}
	return nil
}

func (p *reviewPage) readBefore(v *visit) error {
	if p.Agent == "" {
		return nil
	}
	activity, err := v.engine.Activity(v.ctx, v.actor, review.ActivityFilter{
		Agent: p.Agent, Session: p.Session.ID, Until: p.CreatedAt, Paging: review.Paging{Limit: eventsBefore},
	})
	p.Before = activity.Items
	return err
}

func (p *reviewPage) readSubject(v *visit) error {
	if p.Held != nil {
		p.Action = new(newActionView(p.Review))
	} else {
		p.Diff = diffOf(p.Review)
	}
	if p.Link == nil || p.Link.Version == 0 {
		return nil
	}
	artifact, err := v.engine.Artifact(v.ctx, v.actor, p.Link.Type, p.Link.ID)
	if review.CodeOf(err) == review.CodeNotFound {
		return nil
	}
	p.Artifact = artifact
	return err
}

func (p *reviewPage) readBatch(v *visit) error {
	if p.Held == nil || !p.Standing.CanApprove {
		return nil
	}
	compatible, err := v.engine.Compatible(v.ctx, v.actor, p.ID)
	for _, r := range compatible {
		if r.ID != p.ID && len(r.Held.Action.Canonical()) <= maxListed {
			p.Batch = append(p.Batch, newActionView(r))
		}
	}
	return err
}

type diffPage struct {
	*review.Review
	Diff *diffView
}

func showDiff(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := diffPage{Review: r, Diff: &diffView{}}
	if !v.live() {
		page.Diff = diffOf(r)
	}
	if page.Diff == nil {
		return refusal(review.CodeNotFound, "This review has no diff.")
	}
	return v.show("diff", frame{Title: "Diff · " + clip(r.Question, 60), Page: page})
}
