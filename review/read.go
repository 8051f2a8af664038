package review

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The sizes of a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 200
	// MaxPageBytes bounds the large records on a page, which ends early for it. A single one may be larger.
	MaxPageBytes = 4 << 20
)

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is an earlier page's Next.
	Cursor string
	Limit  int
}

// Page is part of a list, newest first. Next is empty on the last page.
type Page[T any] struct {
	Items []T
	Next  string
}

// Parse checks the paging, and returns where the page starts and how long it is.
func (p Paging) Parse() (before *Position, limit int, err error) {
	if p.Limit < 0 || p.Limit > MaxPageSize {
		return nil, 0, refuse.Invalid("limit is %d. Ask for 1 to %d items, and follow next_cursor for more.", p.Limit, MaxPageSize)
	}
	limit = cmp.Or(p.Limit, DefaultPageSize)
	if p.Cursor == "" {
		return nil, limit, nil
	}
	raw, decodeErr := base64.RawURLEncoding.DecodeString(p.Cursor)
	micros, id, _ := strings.Cut(string(raw), " ")
	at, parseErr := strconv.ParseInt(micros, 10, 64)
	if decodeErr != nil || parseErr != nil || id == "" {
		return nil, 0, ErrBadCursor()
	}
	return &Position{At: time.UnixMicro(at).UTC(), ID: id}, limit, nil
}

// ErrBadCursor is the refusal of a cursor that no list gave out.
func ErrBadCursor() error {
	return refuse.Invalid("cursor is not one that this list gave out. Pass next_cursor unchanged, or leave it out to start again.")
}

// PageOf cuts a list that was read with one item to spare.
func PageOf[T any](items []T, limit int, position func(T) Position) Page[T] {
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	last := position(items[limit-1])
	return Page[T]{Items: items[:limit], Next: base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", last.At.UnixMicro(), last.ID))}
}

// Fitting is how many of a list's items make a page: limit, or fewer if their sizes pass MaxPageBytes. It is at least one.
func Fitting[T any](items []T, limit int, size func(T) int) int {
	room := MaxPageBytes
	for i, item := range items[:min(limit, len(items))] {
		if room -= size(item); room < 0 && i > 0 {
			return i
		}
	}
	return limit
}

func (q Query) position(r *Review) Position {
	if q.Closed {
		return Position{At: r.ClosedAt, ID: r.ID}
	}
	return Position{At: r.CreatedAt, ID: r.ID}
}

// AllReviews walks every review that a query selects, Limit at a time. Large ones come as their Brief.
func AllReviews(store ReviewsReader, q Query) iter.Seq2[*Review, error] {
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

func (f Filter) check() error {
	if !slices.Contains([]Status{"", StatusOpen, StatusAnswered, StatusWithdrawn, StatusExpired, StatusSuperseded}, f.Status) {
		return refuse.Invalid("status is %q. Use open, answered, withdrawn, expired or superseded.", clip.Line(string(f.Status), 40))
	}
	if !slices.Contains([]Outcome{"", Approved, Denied, ChangesRequested}, f.Outcome) {
		return refuse.Invalid("outcome is %q. Use approved, denied or changes_requested.", clip.Line(string(f.Outcome), 40))
	}
	for _, kind := range f.Kinds {
		if !slices.Contains([]Kind{KindQuestion, KindClarification, KindPlan, KindAction, KindAdminChange}, kind) {
			return refuse.Invalid("kind is %q. Use question, clarification, plan, action or admin_change.", clip.Line(string(kind), 40))
		}
	}
	return input.Fit(input.Text("the search text", f.Text, maxTitle))
}

// List gives people any reviews, and an agent its own.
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
		if q.Status == StatusOpen && !r.Open() {
			continue
		}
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
		// Expiring it has read it whole.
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
	}
	if !f.ForMe {
		return q, me, nil
	}
	if me, err = e.voterOf(tx, actor); err == nil {
		q.Status, q.Closed = StatusOpen, false
		q.Audiences, err = me.audiences(tx.Reviews())
	}
	return q, me, err
}

// Get gives a person any review, and an agent its own, with the state of its deliveries.
func (e *Engine) Get(ctx context.Context, actor identity.Actor, id string) (*Review, error) {
	r, err := e.read(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	return e.completed(ctx, r)
}

func (e *Engine) read(ctx context.Context, actor identity.Actor, id string) (*Review, error) {
	if err := e.offersTo(actor); err != nil {
		return nil, err
	}
	r, err := e.store.Reader(ctx).Reviews().Get(id)
	if err == nil && !mayRead(actor, r) {
		err = refuse.ErrNoRow
	}
	if err != nil {
		return nil, reviewNotFound(err, id)
	}
	return e.current(ctx, r)
}

// current expires a review whose time is up, so that nobody sees it open between sweeps.
func (e *Engine) current(ctx context.Context, r *Review) (*Review, error) {
	if !r.overdue(e.Now()) {
		return r, nil
	}
	return produce(ctx, e, server, func(c *commit) (*Review, error) { return c.lockReview(r.ID) })
}

// completed adds what is kept apart from a review. It returns a copy, since several waiters may hold the same one.
func (e *Engine) completed(ctx context.Context, r *Review) (*Review, error) {
	own, err := e.withLinkedText(ctx, r)
	if err != nil || len(own.Cards) == 0 && own.CallbackURL == "" {
		return own, err
	}
	if own.Deliveries, err = e.store.Reader(ctx).Deliveries().OfReview(r.ID); err != nil {
		return nil, err
	}
	return own, nil
}

// withLinkedText copies a review, and fills in its linked text and when its approval lapses.
func (e *Engine) withLinkedText(ctx context.Context, r *Review) (*Review, error) {
	own := *r
	if r.Spendable() {
		own.LapsesAt = e.config.PermitExpiry(r)
		own.Lapsed = !e.Now().Before(own.LapsesAt)
	}
	if r.Link != nil {
		own.Link = new(*r.Link)
		tx := e.store.Reader(ctx)
		if err := readLinkedText(tx, &own); err != nil {
			return nil, err
		}
		// An edit since the review was read has moved it on, or has put the text into it.
		if own.Link.Lost {
			if again, err := tx.Reviews().Get(r.ID); err == nil && *again.Link != *r.Link {
				return e.withLinkedText(ctx, again)
			}
		}
	}
	return &own, nil
}

// Ending says in a sentence how a closed review ended.
func (r *Review) Ending() string {
	switch a := r.StandingAnswer(); {
	case a != nil && a.By == "":
		return "This was answered already, and the approval is void. The agent has to ask again."
	case a != nil && a.Choice == "":
		return fmt.Sprintf("%s already answered this, at %s. An answer is final.", a.By, r.ClosedAt.Format(time.RFC3339))
	case a != nil:
		return fmt.Sprintf("%s already answered %q, at %s. An answer is final.", a.By, a.Choice, r.ClosedAt.Format(time.RFC3339))
	}
	return fmt.Sprintf("This review is %s. %s", r.Status, r.Reason)
}
