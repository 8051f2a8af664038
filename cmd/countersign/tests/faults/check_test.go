package faults_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const pageSize = 100

// check compares what callers were told with the model, and with what the database, the record and chat show in the end.
func (r *run) check() {
	awaitDeliveries(r.t, r.site)
	ctx, c := harness.Context(r.t), r.nodes[0].Client(r.people[0].token)
	began := r.now()
	reviews := everyPage(r.t, func(p client.Paging) (*client.Page[client.Review], error) {
		return c.Reviews(ctx, client.ReviewFilter{Paging: p})
	})
	r.checkNoneLostOrDoubled(reviews)
	r.checkThreads(reviews)
	r.checkSprees(ctx, c)
	cards, events := r.chat.cards(), r.eventsByReview(ctx, c)
	// Sprees flood the default channel, where their asks are gathered and their pauses announced.
	for at := range cards {
		if cards[at] = slices.DeleteFunc(cards[at], func(m message) bool { return strings.Contains(m.text, spender) }); len(cards[at]) == 0 {
			delete(cards, at)
		}
	}
	cardless := map[string]int{}
	for _, review := range reviews {
		if r.count(reviewsAsked); review.Status == client.StatusAnswered {
			r.count(decisions)
		}
		r.add(review.ID, step{verb: verbRead, saw: viewOf(&review)}, began)
		r.counts[stepsChecked] += len(r.of[review.ID])
		if !linearizable(reviewModel, r.of[review.ID]) {
			r.breach(promiseOrder, "no order of these steps explains %s:%s", review.ID, describe(r.of[review.ID]))
		}
		r.checkRecord(&review, events[review.ID])
		if strings.HasPrefix(review.Agent, spender) {
			continue
		}
		for _, platform := range platforms {
			at := place{platform, review.ID}
			if len(cards[at]) == 0 && review.Status == client.StatusAnswered {
				cardless[platform]++
			} else {
				r.checkCard(&review, platform, cards[at])
			}
			delete(cards, at)
		}
	}
	for platform, n := range cardless {
		if summarized := r.chat.summarized(platform); summarized < n {
			r.breach(promiseCards, "%d answered reviews have no card in %s, and its summaries stand for %d", n, platform, summarized)
		}
	}
	for at, strays := range cards {
		r.breach(promiseCards, "%s shows a card of %q, which is no review: %s", at.platform, at.reviewID, strays[0].text)
	}
	if verified := r.site.Try("audit", "verify"); verified.Code != 0 {
		r.breach(promiseRecord, "audit verify exits with %d: %s%s", verified.Code, verified.Stdout, verified.Stderr)
	}
}

// awaitDeliveries returns once the nodes owe chat nothing, so that a card that is wrong then is wrong for good.
func awaitDeliveries(t *testing.T, site *harness.Site) {
	t.Helper()
	database := site.Database
	database.PollOnly = true // It may be behind PgBouncer.
	db := storagetest.Open(t, database)
	harness.Eventually(t, "every delivery", func() bool {
		return len(testkit.Must(db.Feed().Reader(t.Context()).Deliveries().Backlog(privacy.Viewer{All: true}))(t)) == 0
	})
}

func everyPage[T any](t *testing.T, list func(client.Paging) (*client.Page[T], error)) (all []T) {
	t.Helper()
	for paging := (client.Paging{Limit: pageSize}); ; {
		page := testkit.Must(list(paging))(t)
		all = append(all, page.Items...)
		if paging.Cursor = page.Next(); paging.Cursor == "" {
			return all
		}
	}
}

func (r *run) checkNoneLostOrDoubled(reviews []client.Review) {
	stored, asked := map[string]bool{}, map[string]int{}
	for _, review := range reviews {
		stored[review.ID] = true
		// An action comes before people a second time only once its permit is spent.
		if review.Hold != nil && review.Approved() && !review.Hold.CollectedAt.IsZero() {
			continue
		}
		if asked[review.Question]++; asked[review.Question] == 2 {
			r.breach(promiseKept, "the retries of %q opened more than one review", review.Question)
		}
	}
	for id, operations := range r.of {
		if !stored[id] {
			r.breach(promiseKept, "%q was acknowledged, and is gone:%s", id, describe(operations))
		}
	}
}

func (r *run) eventsByReview(ctx context.Context, c *client.Client) map[string][]client.Event {
	byReview := map[string][]client.Event{}
	for _, event := range slices.Backward(everyPage(r.t, func(p client.Paging) (*client.Page[client.Event], error) {
		activity, err := c.Activity(ctx, client.ActivityFilter{Paging: p})
		if err != nil {
			return nil, err
		}
		return &activity.Page, nil
	})) {
		byReview[event.ReviewID] = append(byReview[event.ReviewID], event)
	}
	return byReview
}

// checkRecord replays a review's events, which must give the review as it stands and the runs that agents were allowed.
func (r *run) checkRecord(review *client.Review, events []client.Event) {
	var replayed view
	var opened, closed, runs int
	for _, event := range events {
		switch event.Type {
		case "review.asked", "review.action_held":
			replayed.status, opened = client.StatusOpen, opened+1
		case "review.voted":
			replayed.votes += ballot(event.Actor, event.Choice)
		case "review.answered":
			replayed.status, replayed.answer, closed = client.StatusAnswered, ballot(event.Actor, event.Choice), closed+1
			replayed.votes += replayed.answer
		case "review.withdrawn":
			replayed.status, closed = client.StatusWithdrawn, closed+1
		case "call.allowed":
			runs++
		}
	}
	if replayed != viewOf(review) || opened != 1 || closed > 1 {
		r.breach(promiseRecord, "%s is %+v, and its events, which open it %d times and close it %d, give %+v", review.ID, viewOf(review), opened, closed, replayed)
	}
	winners, due := map[string]bool{}, 0
	for _, op := range r.of[review.ID] {
		if s := op.Input.(step); s.result == allowed {
			winners[s.who] = true
		}
	}
	if review.Hold != nil && review.Approved() {
		due = 1
	}
	if len(winners) != due || runs != due {
		r.breach(promisePermits, "%s is %+v, but %d tries were allowed and %d are on record", review.ID, viewOf(review), len(winners), runs)
	}
}

func (r *run) checkCard(review *client.Review, platform string, cards []message) {
	if len(cards) == 0 && review.Status == client.StatusWithdrawn {
		return // What is taken back before its card goes out gets none.
	}
	r.count(cardsChecked)
	if len(cards) != 1 {
		r.breach(promiseCards, "%s has %d cards in %s", review.ID, len(cards), platform)
		return
	}
	card, phrases := cards[0], phrasesOf(review)
	lacks := func(phrase string) bool { return !strings.Contains(card.text, phrase) }
	if slices.ContainsFunc(phrases, lacks) || review.Open() == slices.Equal(card.labels, []string{"Full view"}) {
		r.breach(promiseCards, "the card of %s in %s should say %q, and has the buttons %q under:\n%s", review.ID, platform, phrases, card.labels, card.text)
	}
}

func phrasesOf(review *client.Review) []string {
	phrases := []string{review.Question}
	switch {
	case review.Open():
		for _, vote := range review.Votes {
			phrases = append(phrases, vote.By+" approved")
		}
		return phrases
	case review.Status == client.StatusWithdrawn:
		return append(phrases, "Withdrawn")
	case review.Kind == client.KindQuestion:
		return append(phrases, review.AnsweredBy+" answered "+review.AnswerChoice)
	case review.Approved():
		return append(phrases, "Approved by "+review.AnsweredBy)
	}
	return append(phrases, "Denied by "+review.AnsweredBy)
}
