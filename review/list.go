package review

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (q Query) position(r *Review) Position {
	if q.Closed {
		return Position{At: r.ClosedAt, ID: r.ID}
	}
	return Position{At: r.CreatedAt, ID: r.ID}
}

// AllReviews walks every review that a query selects, Limit at a time. Large ones come as their Brief.
func AllReviews(store Lister, q Query) iter.Seq2[*Review, error] {
	q.Limit = cmp.Or(q.Limit, MaxPageSize)
	return func(yield func(*Review, error) bool) {
		for {
			batch, err := store.List(q)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range batch {
				position := q.position(r)
				q.Before = &position
				if !yield(r, nil) {
					return
				}
			}
			if len(batch) < q.Limit {
				return
			}
		}
	}
}

// Filter selects reviews. Zero fields don't restrict.
type Filter struct {
	Status Status
	// Closed selects every status but open, the last closed first.
	Closed  bool
	Kinds   []Kind
	Outcome Outcome
	Agent   string
	Session string
	Rule    string
	Text    string
	// Approval keeps the approved actions whose approval went void, or lapsed.
	Approval UnusedApproval
	// LinkType and LinkID select the reviews of one artifact.
	LinkType, LinkID string
	// Revises selects the revisions of a plan.
	Revises string
	// ForMe keeps the open reviews that wait for the person who asks.
	ForMe bool
	// Whole asks for large reviews whole, in place of their Brief.
	Whole bool
	Paging
}

// EndedAs narrows the filter to the reviews that closed in one way: with an outcome, a status, or an unused approval.
func (f Filter) EndedAs(ending string) Filter {
	switch f.Closed = true; ending {
	case string(StatusWithdrawn), string(StatusExpired), string(StatusSuperseded):
		f.Status = Status(ending)
	case string(ApprovalVoid), string(ApprovalLapsed):
		f.Approval = UnusedApproval(ending)
	default:
		f.Outcome = Outcome(ending)
	}
	return f
}

func (f Filter) check() error {
	if !slices.Contains([]Status{"", StatusOpen, StatusAnswered, StatusWithdrawn, StatusExpired, StatusSuperseded}, f.Status) {
		return refuse.Invalid("status is %q. Use open, answered, withdrawn, expired or superseded.", clip.Line(string(f.Status), 40))
	}
	if !slices.Contains([]Outcome{"", Approved, Denied, ChangesRequested}, f.Outcome) {
		return refuse.Invalid("outcome is %q. Use approved, denied or changes_requested.", clip.Line(string(f.Outcome), 40))
	}
	if !slices.Contains([]UnusedApproval{"", ApprovalVoid, ApprovalLapsed}, f.Approval) {
		return refuse.Invalid("approval is %q. Use void or lapsed.", clip.Line(string(f.Approval), 40))
	}
	for _, kind := range f.Kinds {
		if !slices.Contains([]Kind{KindQuestion, KindClarification, KindPlan, KindAction, KindAdminChange}, kind) {
			return refuse.Invalid("kind is %q. Use question, clarification, plan, action or admin_change.", clip.Line(string(kind), 40))
		}
	}
	return input.Fit(input.Text("the search text", f.Text, maxTitle))
}

// List gives people the reviews that they may read, and an agent its own.
func (e *Engine) List(ctx context.Context, actor identity.Actor, f Filter) (Page[*Review], error) {
	tx := e.store.Reader(ctx)
	q, me, err := e.queryFor(tx, actor, f)
	if err != nil || f.ForMe && len(q.Audiences) == 0 {
		return Page[*Review]{}, err
	}
	limit, room := q.Limit, allowance(MaxPageBytes)
	q.Limit++
	var items []*Review
	for r, err := range AllReviews(tx.Reviews(), q) {
		if err != nil {
			return Page[*Review]{}, err
		}
		if f.ForMe && r.barred(me, true) != nil {
			continue
		}
		if f.Whole && !room.take(r) && len(items) > 0 {
			return PageOf(append(items, r), len(items), q.position), nil
		}
		if r, err = e.listed(ctx, r, f.Whole && len(items) < limit); refuse.CodeOf(err) == refuse.CodeNotFound {
			continue // Retention removed it after it was listed.
		} else if err != nil {
			return Page[*Review]{}, err
		}
		if r = r.knownTo(actor); q.Status == StatusOpen && !r.Open() || r.Open() && (q.Closed || q.Status == StatusAnswered || q.Outcome != "") {
			continue
		}
		e.noteLapse(r)
		if items = append(items, r); len(items) > limit {
			break
		}
	}
	return PageOf(items, limit, q.position), nil
}

// listed is a review as a list gives it: expired if its time is up, and whole only if that is wanted.
func (e *Engine) listed(ctx context.Context, r *Review, wantWhole bool) (*Review, error) {
	size := r.Omitted
	r, err := e.current(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case wantWhole:
		return Whole(e.store.Reader(ctx).Reviews(), r)
	case r.Omitted != size:
		// Expiring the review loaded all of it, so cut it back to its Brief.
		r = r.Brief()
		r.Omitted = size
	}
	return r, nil
}

// Count counts what List would give, up to the filter's Limit, without reading it. A review whose time is up counts
// as open until the next sweep.
func (e *Engine) Count(ctx context.Context, actor identity.Actor, f Filter) (int, error) {
	tx := e.store.Reader(ctx)
	if f.ForMe {
		// Eligibility is decided on the reviews themselves.
		page, err := e.List(ctx, actor, f)
		return len(page.Items), err
	}
	q, _, err := e.queryFor(tx, actor, f)
	if err != nil {
		return 0, err
	}
	return tx.Reviews().Count(q)
}

// queryFor checks a filter, and confines it to what the actor may read. With ForMe, it also gives their standing.
func (e *Engine) queryFor(tx Reader, actor identity.Actor, f Filter) (q Query, me voter, err error) {
	agent, scopeErr := actor.AgentScope(f.Agent)
	before, limit, pageErr := f.Parse()
	if err := cmp.Or(scopeErr, e.offersTo(actor), f.check(), pageErr); err != nil {
		return q, me, err
	}
	q = Query{
		Status: f.Status, Closed: f.Closed, Kinds: f.Kinds, Outcome: f.Outcome, Agent: agent, Session: f.Session, Rule: f.Rule,
		Text: strings.TrimSpace(f.Text), LinkType: f.LinkType, LinkID: f.LinkID, Revises: f.Revises, Before: before, Limit: limit,
		Approval: f.Approval, LapsedUntil: e.Now().Add(-e.config.PermitTTL),
	}
	if !f.ForMe {
		viewer, err := e.viewerOf(tx, actor)
		q.For = &viewer
		return q, me, err
	}
	if me, err = e.voterOf(tx, actor); err == nil {
		q.Status, q.Closed, q.For = StatusOpen, false, new(me.viewer())
		q.Audiences, err = me.audiences(tx.Reviews())
	}
	return q, me, err
}
