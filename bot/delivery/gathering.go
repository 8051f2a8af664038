package delivery

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// longestBacklog is how long a lane may need to post its live cards. Beyond that they are a burst.
	longestBacklog = 30 * time.Second
	// quickestPost is what a post takes on a platform that sets no slower pace.
	quickestPost = 300 * time.Millisecond
	// maxRead bounds the waiting reviews that are read to draw a gathering.
	maxRead = 1000
)

// gathered reports whether another message stands for a card or a notice about r, which is nil for a notification, after gathering the lane's backlog if it is long.
func (t *trip) gathered(ctx context.Context, r *review.Review) (bool, error) {
	d := t.delivery
	if d.GatheredIn == "" {
		if t.progress.Posted {
			return false, nil
		}
		err := t.engine.Gather(ctx, d, r, int(longestBacklog/max(t.pace(), quickestPost)))
		return d.GatheredIn != "", err
	}
	if d.Priority == review.PriorityTidying {
		return true, nil // It has not changed since it was gathered.
	}
	gathering, err := refuse.OrNil(t.engine.Outbox().Touch(ctx, d.GatheredIn, t.engine.Now()))
	// Retention may have removed the gathering while this still waits.
	return gathering != nil || !r.Open(), err
}

func (t *trip) carrySummary(ctx context.Context) (Result, error) {
	summary := card.ClosedUnposted(t.delivery.Tally, t.onWeb(t.engine.URLs().Decided()))
	return t.showCounts(ctx, showing{Message: Message{Card: summary}, needed: true, thread: threading{session: t.delivery.Session}})
}

func (t *trip) carryReports(ctx context.Context) (Result, error) {
	reports := card.UnpostedReports(t.delivery.Tally, t.onWeb(t.engine.URLs().Notifications()))
	return t.showCounts(ctx, showing{Message: Message{Card: reports}, needed: true})
}

func (t *trip) carryWarnings(ctx context.Context) (Result, error) {
	waiting, err := t.engine.WaitingUnder(ctx, t.delivery, maxRead)
	if err != nil || waiting.Count == 0 {
		return Skipped, err
	}
	warning := card.Warnings(waiting)
	if warning.Mentions, err = t.mentionsOfAll(ctx, waiting, everyoneEligible); err != nil {
		return Failed, err
	}
	if t.wouldDisturb(warning) && !t.progress.Posted {
		return Skipped, nil
	}
	return t.showCounts(ctx, showing{Message: Message{Card: warning}, needed: true})
}

func (t *trip) carryBurst(ctx context.Context) (Result, error) {
	d := t.delivery
	waiting, err := t.engine.WaitingUnder(ctx, d, maxRead)
	if err != nil {
		return Failed, err
	}
	burst := card.Burst(d.Tally, waiting, d.Session != "", t.onWeb(t.engine.URLs().Decided()))
	if burst.Mentions, err = t.mentionsOfAll(ctx, waiting, asked); err != nil {
		return Failed, err
	}
	// If most of it closed before it could be posted, as in an outage, cards and a summary serve better.
	needed := waiting.Count > review.FewToGather
	result, err := t.showCounts(ctx, showing{Message: Message{Card: burst}, needed: needed, thread: waitingIn(d.Session, burst)})
	if err != nil || t.progress.Posted || t.progress.Reposts > 0 && waiting.Count == 0 {
		return result, err
	}
	return result, t.engine.Outbox().Scatter(ctx, d.ID, t.engine.Now())
}

// mentionsOfAll joins the mentions that each of the waiting reviews would have had.
func (t *trip) mentionsOfAll(ctx context.Context, waiting review.Waiting, whom func(review.Audience) []*identity.Person) ([]card.Mention, error) {
	var teams []policy.Team
	var people []*identity.Person
	seen := map[string]bool{}
	for _, r := range waiting.Oldest {
		if seen[r.Addressees()] {
			continue
		}
		seen[r.Addressees()] = true
		audience, err := t.engine.Audience(ctx, r)
		if err != nil {
			return nil, err
		}
		teams, people = append(teams, audience.Teams...), append(people, whom(audience)...)
	}
	return mentions(t.delivery.Route, teams, people), nil
}

// onWeb is a page's address, or empty where the web inbox is withheld.
func (t *trip) onWeb(address string) string {
	if !t.engine.Enabled(review.FeatureWeb) {
		return ""
	}
	return address
}
