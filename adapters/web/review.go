package web

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	eventsBefore = 5
	maxRevisions = 20
	// longQuestion is the length from which a question reads better as a paragraph than as a headline.
	longQuestion = 160
	// maxListed is the largest action that approve-all shows, and so covers.
	maxListed = queue.MaxListed
	// A question's choices stand side by side if they are no more than maxBarChoices, of maxBarLabel characters each.
	maxBarChoices = 3
	maxBarLabel   = 14
)

type reviewPage struct {
	*review.Review
	sheet    sheet.Sheet
	Subject  subjectView
	Standing review.Standing
	Offers   []offer
	// Comment is the optional comment of a refused answer, and Unsent all that was typed for it.
	Comment, Unsent string
	GrantOffer      *grantOffer
	Inputs          []inputView
	// Batch holds the other actions that approve-all covers.
	Batch       []subjectView
	CanWithdraw bool
	Mailbox     mailbox
	Walk        walk
	// Progress reads "3 of 21" on a walk.
	Progress string

	// WaitsFor are the first few who are asked, and OthersAsked counts the rest.
	WaitsFor    []*identity.Person
	OthersAsked int
	Grant       *review.Grant
	Revisions   []*review.Review
	Before      []ledger.Event
}

// offer is a choice as a button.
type offer struct {
	sheet.Choice
	Index   int
	Mark    mark
	Allowed bool
	Chosen  bool
	// Comment and Unfolded bring a refused answer back as it was.
	Comment  string
	Unfolded bool
}

// Headline is the page's title. An action's own text stands below it, whole, and so does a question of more than a paragraph.
func (p *reviewPage) Headline() template.HTML {
	text := p.sheet.Headline.String()
	if p.Change != nil {
		text = p.Question
	}
	return cmp.Or(headingOf(p.Review), template.HTML(template.HTMLEscapeString(visible.Text(text))))
}

// headingOf is a review's question, if that is drawn as Markdown and fits a heading.
func headingOf(r *review.Review) template.HTML {
	if r.Held != nil || r.Change != nil {
		return ""
	}
	return paragraph(r.Question)
}

// gist names a review in a list.
func gist(r *review.Review) string {
	if r.Held != nil || r.Change != nil {
		return sheet.Gist(r)
	}
	return unmarked(clip.Runes(r.Question, 300))
}

// Part is one part of the sheet, by its name.
func (p *reviewPage) Part(name sheet.Part) []block { return blocksOf(p.Review, p.sheet.In(name)) }

// Verdict is the outcome, less its first entry where the heading says the same.
func (p *reviewPage) Verdict() []block {
	outcome := p.Part(sheet.Outcome)
	if sheet.Overtaken(p.Review) {
		return outcome
	}
	return outcome[1:]
}

func (p *reviewPage) Long() bool {
	return (p.Change != nil || headingOf(p.Review) != "") && utf8.RuneCountInString(p.Question) > longQuestion
}

func (p *reviewPage) CanEdit() bool {
	return p.Standing.CanApprove && p.Held != nil && len(p.Held.Editable) > 0
}

func (p *reviewPage) CanAnswer() bool { return p.Standing.CanApprove || p.Standing.CanRefuse }

// Bar is the choices that take one tap, if they can stand side by side with nothing of an agent's text left out.
func (p *reviewPage) Bar() []offer {
	bar := slices.DeleteFunc(slices.Clone(p.Offers), func(o offer) bool { return !o.Allowed || o.NeedsComment() })
	wordy := func(o offer) bool { return o.Note != "" || utf8.RuneCountInString(o.Title) > maxBarLabel }
	if p.Kind == review.KindQuestion && (len(bar) > maxBarChoices || slices.ContainsFunc(p.Offers, wordy)) {
		return nil
	}
	return bar
}

// State changes whenever the choices or the verdict that were drawn no longer stand.
func (p *reviewPage) State() string {
	return fmt.Sprint(p.sheet.State, " ", sheet.Deciders(p.Review), " ", p.Version, p.Standing.CanApprove, p.Standing.CanRefuse, p.GrantOffer != nil, p.Standing.CanGrantAlways)
}

func showReview(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := &reviewPage{Review: r, Walk: v.walk(), Comment: v.posted("comment"), Unsent: v.typedAnswer()}
	loaders := []func(*visit) error{page.readOffers, page.readAudience, page.readGrant, page.readRevisions, page.readBefore, page.readMailbox}
	if v.live() {
		page.sheet = sheet.Changing(r, v.platforms())
	} else {
		page.sheet = sheet.Of(r, v.platforms())
		loaders = append(loaders, page.readSubject, page.readExcerpts, page.readBatch, page.readProgress)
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
	// Admins change whom it waits for, and the agent may send a revised plan.
	shown := interest{subject: []topic{topicReview(r.ID)}, paced: topicKinds("", ledger.EventsAdmin)}
	if r.Kind == review.KindPlan {
		shown.paced = append(shown.paced, topicReviewsOf(r.Agent)...)
	}
	// The session's next call collects the messages that wait.
	if len(page.Mailbox.Waiting) > 0 {
		shown.paced = append(shown.paced, topicSession(r.Session.ID))
	}
	// Each call may be a use of the grant.
	if page.Grant != nil {
		shown.paced = append(shown.paced, topicKinds(r.Agent, ledger.EventsToolCall)...)
	}
	return v.show("review", frame{Title: clip.Runes(gist(r), 60), Section: section, Agent: r.Agent, Source: v.here(r.ID), Interest: shown, Page: page})
}

// readSubject does not list a form's fields above its own inputs.
func (p *reviewPage) readSubject(v *visit) error {
	s := p.sheet
	if p.Form != nil && p.CanAnswer() {
		bare := *p.Review
		bare.Form = nil
		s = sheet.Of(&bare, v.platforms())
	}
	p.Subject = subjectOf(p.Review, s)
	for _, b := range p.Subject.Blocks {
		if b.Diff != nil {
			b.Diff.Fullscreen = p.Walk.At(b.Diff.Fullscreen)
		}
	}
	return nil
}

func (p *reviewPage) readOffers(v *visit) (err error) {
	if p.Standing, err = v.engine.Standing(v.ctx, v.actor, p.Review); err != nil {
		return err
	}
	for i, choice := range p.sheet.Choices {
		o := offer{Choice: choice, Index: i, Mark: outcomeMark(choice.Outcome)}
		if o.Allowed = p.Standing.CanRefuse; choice.Outcome == review.Approved {
			o.Allowed = p.Standing.CanApprove
		}
		o.Chosen = p.Answer != nil && p.Answer.Choice == choice.Label
		o.Comment = v.posted(commentField(i))
		o.Unfolded = o.Comment != "" || v.posted("choice") == fmt.Sprint(i)
		p.Offers = append(p.Offers, o)
	}
	p.GrantOffer = grantOfferOf(p.Review, p.Standing)
	if p.Form != nil {
		p.Inputs = v.inputs(p.Form)
		v.markProblems(p.Inputs)
		for i, in := range p.Inputs {
			p.Inputs[i].Draft = p.ID + " " + in.Key
		}
	}
	p.CanWithdraw = p.Open() && p.SentBy(v.actor.Person)
	return nil
}

func (p *reviewPage) readAudience(v *visit) error {
	audience, err := v.engine.Audience(v.ctx, p.Review)
	p.WaitsFor = slices.Clone(audience.Asked[:min(len(audience.Asked), namedPeople)])
	p.OthersAsked = len(audience.Asked) - len(p.WaitsFor)
	if slices.ContainsFunc(audience.Asked[len(p.WaitsFor):], func(asked *identity.Person) bool { return asked.ID == v.actor.Person.ID }) {
		p.WaitsFor[0] = v.actor.Person // Whoever looks learns that it waits for them.
	}
	return err
}

func (p *reviewPage) readGrant(v *visit) error {
	if p.Held == nil || p.Held.GrantID == "" {
		return nil
	}
	session := p.Session.ID
	if p.Held.GrantSpan == review.GrantAlways {
		session = "" // It outlives the session, and holds where that no longer works.
	}
	grants, err := v.engine.Grants(v.ctx, v.actor, p.Agent, session)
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
		if refuse.CodeOf(err) == refuse.CodeNotFound {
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
	activity, err := v.feed.Activity(v.ctx, v.actor, feed.ActivityFilter{
		Agent: p.Agent, Session: p.Session.ID, Until: p.CreatedAt, Paging: review.Paging{Limit: eventsBefore},
	})
	p.Before = activity.Items
	return err
}

func (p *reviewPage) readBatch(v *visit) error {
	if p.Held == nil || !p.Standing.CanApprove {
		return nil
	}
	compatible, err := v.engine.Compatible(v.ctx, v.actor, p.ID)
	for _, r := range compatible {
		// A list has no room for attachments, so what has any is decided by itself.
		if r.ID != p.ID && len(r.Attachments) == 0 && len(r.Held.Action.Canonical()) <= maxListed {
			s := sheet.Of(r, v.platforms())
			listed := subjectOf(r, s)
			listed.Blocks = append(listed.Blocks, blocksOf(r, s.Warnings())...)
			p.Batch = append(p.Batch, listed)
		}
	}
	return err
}
