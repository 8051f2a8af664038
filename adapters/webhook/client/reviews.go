package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Page is one page of a list.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Send it as cursor for the next page. It is null on the last one."`
}

// Next is the cursor of the next page, or empty on the last one.
func (p *Page[T]) Next() string {
	if p.NextCursor == nil {
		return ""
	}
	return *p.NextCursor
}

// Paging selects a page. The zero value is the first one, of the server's default size.
type Paging struct {
	Limit  int
	Cursor string
}

func (p Paging) params(pairs ...string) url.Values {
	query := params(append(pairs, "cursor", p.Cursor)...)
	if p.Limit != 0 {
		query.Set("limit", strconv.Itoa(p.Limit))
	}
	return query
}

// ReviewFilter selects reviews. Zero fields don't restrict.
type ReviewFilter struct {
	// Status also takes "closed", for every status but open.
	Status, Kind, Outcome, Agent, Session, Rule string
	// Text is looked for in what was asked, its values, choices and steps, and the names and comments of those who answered.
	Text string
	// Approval is "void" or "lapsed", for approved actions whose approval can no longer be spent.
	Approval string
	// ForMe keeps the open reviews that the calling person can answer.
	ForMe bool
	// Brief has large reviews come Abridged, so that a page holds more of them.
	Brief bool
	Paging
}

// Ask opens a review and returns without waiting. If the reply is lost, it asks for it again
// under the same idempotency key, so that people see one review.
func (c *Client) Ask(ctx context.Context, r ReviewRequest) (*Review, error) {
	return deliver[Review](ctx, c, request{
		method: http.MethodPost, path: v1("reviews"), body: r, idempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text()),
	})
}

// Get reads a review. With a wait, of 5 minutes at most, it returns as soon as the review is no
// longer open, or still open after that time.
func (c *Client) Get(ctx context.Context, id string, wait time.Duration) (*Review, error) {
	return call[Review](ctx, c, request{method: http.MethodGet, path: v1("reviews", id), wait: wait})
}

// Wait returns once the review is no longer open. It rides out restarts and outages of the
// server until ctx ends. If stillOpen is not nil, it gets the review after each poll that found it open.
func (c *Client) Wait(ctx context.Context, id string, stillOpen func(*Review)) (*Review, error) {
	return c.wait(ctx, id, "", func(*Review) bool { return false }, stillOpen)
}

// WaitAs is Wait for one of the sessions that sent a held action. It also returns, with the review
// still open, once a grant covers the action for that session and not for all the others, or the agent is paused.
func (c *Client) WaitAs(ctx context.Context, id, session string) (*Review, error) {
	released := func(w Waiter) bool { return w.Released && w.Session == session && session != "" }
	over := func(r *Review) bool {
		return r.Hold != nil && (r.Paused != nil || slices.ContainsFunc(r.Hold.Waiters, released))
	}
	return c.wait(ctx, id, session, over, nil)
}

func (c *Client) wait(ctx context.Context, id, session string, over func(*Review) bool, stillOpen func(*Review)) (*Review, error) {
	for {
		asked := time.Now()
		review, err := persist[Review](ctx, c, request{method: http.MethodGet, path: v1("reviews", id), session: session, wait: pollWait})
		if err != nil || !review.Open() || over(review) {
			return review, err
		}
		if stillOpen != nil {
			stillOpen(review)
		}
		if err := pace(ctx, asked); err != nil {
			return nil, err
		}
	}
}

// Reviews lists reviews, newest first: an agent's own, or everyone's for a person. A page of large reviews
// holds fewer than its limit, so go on until Next is empty.
func (c *Client) Reviews(ctx context.Context, f ReviewFilter) (*Page[Review], error) {
	query := f.params("status", f.Status, "kind", f.Kind, "outcome", f.Outcome, "agent", f.Agent,
		"session", f.Session, "rule", f.Rule, "text", f.Text, "approval", f.Approval)
	if f.ForMe {
		query.Set("for_me", "true")
	}
	if f.Brief {
		query.Set("brief", "true")
	}
	return get[Page[Review]](ctx, c, v1("reviews"), query)
}

// Withdraw takes back an open review. Withdrawing twice is harmless.
func (c *Client) Withdraw(ctx context.Context, id string) (*Review, error) {
	return post[Review](ctx, c, v1("reviews", id, "withdraw"), nil)
}

// Answer casts the calling person's vote. The review stays open if it needs more people.
func (c *Client) Answer(ctx context.Context, id string, a Answer) (*Review, error) {
	return post[Review](ctx, c, v1("reviews", id, "answer"), a)
}

// Seen is a review at the version that a person read.
type Seen struct {
	ID      string `json:"id"`
	Version int    `json:"version,omitzero"`
}

// Approvals names the compatible actions that a person read and approves.
type Approvals struct {
	Reviews []Seen `json:"reviews"`
	Comment string `json:"comment,omitempty"`
}

// Compatible lists the waiting actions of the same session, turn and rule as a review, itself
// included, that the calling person can approve together.
func (c *Client) Compatible(ctx context.Context, id string) (*Page[Review], error) {
	return get[Page[Review]](ctx, c, v1("reviews", id, "compatible"), nil)
}

// ApproveAll votes on actions that Compatible listed, and returns those that it voted on.
// One that closed or changed meanwhile is passed over.
func (c *Client) ApproveAll(ctx context.Context, id string, a Approvals) (*Page[Review], error) {
	return post[Page[Review]](ctx, c, v1("reviews", id, "approve-all"), a)
}
