package review_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

type waited struct {
	review *review.Review
	err    error
	took   time.Duration
}

func (r *rig) wait(id string) <-chan waited {
	done, start := make(chan waited, 1), time.Now()
	go func() {
		got, err := r.Wait(r.t.Context(), r.hermes, id, "", time.Hour)
		done <- waited{got, err, time.Since(start)}
	}()
	return done
}

func TestAWaitEnds(t *testing.T) {
	for name, c := range map[string]struct {
		expiresIn time.Duration
		act       func(r *rig, id string)
		status    review.Status
		code      refuse.Code
		within    time.Duration
	}{
		"with the answer":      {act: func(r *rig, id string) { r.ok(r.try(r.ben, id, "yes")) }, status: review.StatusAnswered},
		"after five minutes":   {act: func(*rig, string) {}, status: review.StatusOpen, within: review.MaxWait},
		"at the expiry":        {expiresIn: time.Second, act: func(*rig, string) {}, status: review.StatusExpired, within: time.Second},
		"at a shutdown":        {act: func(r *rig, _ string) { r.EndWaits() }, status: review.StatusOpen},
		"when the key is gone": {act: func(r *rig, _ string) { r.ok(r.RevokeKey(r.t.Context(), r.ana, "hermes", false)) }, code: refuse.CodeUnauthorized},
		"when another process revokes": {
			act:  func(r *rig, _ string) { r.ok(r.Node().RevokeKey(r.t.Context(), identity.Operator(), "hermes", false)) },
			code: refuse.CodeUnauthorized, within: time.Second,
		},
		"when the answer is heard before another process's revocation": {
			act: func(r *rig, id string) {
				_, err := r.Node().CreateKey(r.t.Context(), identity.Operator(), identity.KeySpec{Agent: "hermes", Replace: true})
				r.ok(err)
				r.ok(r.try(r.ben, id, "yes"))
			},
			code: refuse.CodeUnauthorized, within: time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				id := r.ask(review.Request{Question: "q", ExpiresIn: c.expiresIn}).ID
				done := r.wait(id)
				synctest.Wait()
				c.act(r, id)
				got := <-done
				equal(t, "the code", refuse.CodeOf(got.err), c.code)
				if got.took > c.within || got.err == nil && got.review.Status != c.status {
					t.Fatalf("got %+v after %s", got.review, got.took)
				}
				equal(t, "waits left", r.Waiting(), 0)
			})
		})
	}
}

func TestAWaitTellsOfARevocationRatherThanOfTheWithdrawalThatItCaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		id := r.ask(review.Request{Question: "q"}).ID
		r.ok(r.Node().RevokeKey(t.Context(), identity.Operator(), "hermes", false))
		equal(t, "the code", refuse.CodeOf((<-r.wait(id)).err), refuse.CodeUnauthorized)
	})
}

func TestAnAnswerOnOneNodeWakesAnother(t *testing.T) {
	for _, pollOnly := range []bool{false, true} {
		database := storagetest.Postgres(t)
		database.PollOnly = pollOnly
		r := rigOn(t, testkit.On(t, database))
		id := r.ask(review.Request{Question: "q"}).ID
		done := r.wait(id)
		must(r.Node().Answer(t.Context(), r.ben, id, review.Ballot{Choice: "no"}))
		equal(t, "the outcome", (<-done).review.Outcome(), review.Denied)
	}
}

func TestWaitsAndRateAreLimitedPerAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c *review.Config) { c.Limits = review.Limits{Waits: 1, Rate: 2} })
		id := r.ask(review.Request{Question: "q"}).ID
		r.wait(id)
		synctest.Wait()
		refused(t, (<-r.wait(id)).err, refuse.CodeRateLimited, "COUNTERSIGN_MAX_WAITS")

		busy, calm := r.Agent("busy", "").Bearer, r.Agent("calm", "").Bearer
		for range 3 {
			r.ok(errOf(r.Authenticate(t.Context(), busy)))
		}
		refused(t, errOf(r.Authenticate(t.Context(), busy)), refuse.CodeRateLimited, "COUNTERSIGN_AGENT_RATE")
		r.ok(errOf(r.Authenticate(t.Context(), calm)))
		r.Clock.Advance(time.Second)
		r.ok(errOf(r.Authenticate(t.Context(), busy)))
	})
}

func TestAWaitingActionResumesOrLearnsOfItsWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for decision, act := range map[review.Decision]func(id string){
			review.Allow: func(id string) { r.approve(id, r.ana) },
			review.Deny:  func(id string) { must(r.Withdraw(t.Context(), r.hermes, id)) },
		} {
			req := shell("terraform apply")
			id, done := r.hold(req), make(chan review.Verdict)
			req.Wait = time.Minute
			go func() { done <- must(r.Submit(t.Context(), r.hermes, req)) }()
			synctest.Wait()
			act(id)
			equal(t, "the decision", (<-done).Decision, decision)
		}
	})
}
