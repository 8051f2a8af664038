package review_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// quietNode is a second node on PostgreSQL that does nothing in the background. A test can step in between a decision and its commit.
type quietNode struct {
	*review.Engine
	r     *rig
	relay *storagetest.Relay
	// beforeCommit runs once, when the next change has been decided.
	beforeCommit func()
}

type quietStore struct {
	review.Store
	node *quietNode
}

func (quietStore) Hint([]string) {}

func (s quietStore) Write(ctx context.Context, fn func(review.Tx) error) error {
	return s.Store.Write(ctx, func(tx review.Tx) error {
		err := fn(tx)
		if stepIn := s.node.beforeCommit; stepIn != nil {
			s.node.beforeCommit = nil
			stepIn()
		}
		return err
	})
}

func newQuietNode(t *testing.T) (*rig, *quietNode) {
	t.Parallel()
	limits := review.Limits{OpenReviews: 3}
	r := rigOn(t, testkit.On(t, storagetest.Postgres(t), func(c *review.Config) { c.Limits = limits }))
	r.UsePolicy(oneOfFinance)
	n := &quietNode{r: r, relay: storagetest.StartRelay(t, r.Database)}
	n.Engine = must(review.Open(t.Context(), quietStore{storagetest.Open(t, n.relay.Database), n},
		review.Config{Secret: testkit.Secret, Now: r.Clock.Now, Limits: limits}))
	return r, n
}

func (n *quietNode) key() string {
	caller := n.r.Key(identity.KeySpec{Agent: "hermes", Replace: true})
	n.r.hermes = caller.Actor
	// An agent's first change takes a transaction.
	must(n.r.ReportSession(n.r.t.Context(), caller.Actor, laptop))
	return caller.Bearer
}

func (n *quietNode) token(name string) string {
	token := must(n.r.IssueToken(n.r.t.Context(), identity.Operator(), name))
	must(n.r.Authenticate(n.r.t.Context(), token)) // A token's first use is noted, with a write of its own.
	return token
}

// arrive authenticates a request as the API does.
func (n *quietNode) arrive(bearer, reviewID string) (context.Context, identity.Actor) {
	ctx := n.ForRequest(n.r.t.Context(), reviewID)
	return ctx, must(n.Identity().Authenticate(ctx, bearer))
}

func (n *quietNode) submit(key string, req review.ActionRequest) review.Verdict {
	ctx, agent := n.arrive(key, "")
	return must(n.Submit(ctx, agent, req))
}

// roundTrips counts the second of two runs, since the first prepares the statements.
func (n *quietNode) roundTrips(work func()) int64 {
	work()
	before := n.relay.RoundTrips()
	work()
	return n.relay.RoundTrips() - before
}

func TestACycleTakesSixRoundTrips(t *testing.T) {
	_, n := newQuietNode(t)
	key, token, idempotencyKey := n.key(), n.token("ben"), ""
	equal(t, "the round trips", n.roundTrips(func() {
		idempotencyKey += "x"
		ctx, agent := n.arrive(key, "")
		id := must(n.Ask(ctx, agent, review.Request{Question: "q", IdempotencyKey: idempotencyKey})).ID
		ctx, agent = n.arrive(key, id)
		waited := make(chan *review.Review)
		go func() { waited <- must(n.Wait(ctx, agent, id, "", time.Minute)) }()
		for n.Waiting() == 0 {
			runtime.Gosched()
		}
		voteCtx, person := n.arrive(token, id)
		must(n.Answer(voteCtx, person, id, review.Ballot{Choice: "yes"}))
		equal(t, "the outcome", (<-waited).Outcome(), review.Approved)
	}), 6)
}

func TestAnAllowedCallTakesThreeRoundTrips(t *testing.T) {
	r, n := newQuietNode(t)
	r.UsePolicy("default: allow")
	key := n.key()
	n.submit(key, shell("make")) // This also reads the policy.
	equal(t, "the round trips", n.roundTrips(func() { equal(t, "the decision", n.submit(key, shell("make")).Decision, review.Allow) }), 3)
}

func TestAVoteIsJudgedAsThingsStandAtItsCommit(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(r *rig, id string)
		code      refuse.Code
		status    review.Status
	}{
		"the voter is removed": {func(r *rig, _ string) { must(r.RemovePerson(r.t.Context(), r.ana, "ben")) }, refuse.CodeNotEligible, review.StatusOpen},
		"the voter leaves the team": {func(r *rig, _ string) {
			must(r.EditPerson(r.t.Context(), r.ana, "ben", identity.PersonEdit{Teams: &[]string{}}))
		}, refuse.CodeNotEligible, review.StatusOpen},
		"the rule asks for more": {func(r *rig, _ string) { r.UsePolicy(twoOfFinance) }, "", review.StatusOpen},
		"someone else denies":    {func(r *rig, id string) { r.ok(r.try(r.cy, id, review.ChoiceDeny)) }, refuse.CodeNotOpen, review.StatusAnswered},
	} {
		t.Run(name, func(t *testing.T) {
			r, n := newQuietNode(t)
			id := r.hold(refund)
			ctx, ben := n.arrive(n.token("ben"), id)
			n.beforeCommit = func() { c.meanwhile(r, id) }
			equal(t, "the code", refuse.CodeOf(errOf(n.Answer(ctx, ben, id, review.Ballot{Choice: review.ChoiceApprove}))), c.code)
			equal(t, "the status", r.get(id).Status, c.status)
			equal(t, "approved", r.get(id).Outcome() == review.Approved, false)
		})
	}
}

func TestAnAgentsChangeIsDecidedAgainIfAnotherNodeCameFirst(t *testing.T) {
	t.Run("an approval is spent once", func(t *testing.T) {
		r, n := newQuietNode(t)
		key := n.key()
		r.approve(r.hold(refund), r.ben)
		n.beforeCommit = func() { r.expect(refund, review.Allow, "Approved") }
		equal(t, "the second decision", n.submit(key, refund).Decision, review.Pending)
	})
	t.Run("an action gets one review", func(t *testing.T) {
		r, n := newQuietNode(t)
		key, first := n.key(), ""
		n.beforeCommit = func() { first = r.hold(refund) }
		second := n.submit(key, refund).ReviewID
		equal(t, "the second review", second, first)
	})
	t.Run("investigate mode holds at once", func(t *testing.T) {
		r, n := newQuietNode(t)
		r.UsePolicy("default: allow")
		key := n.key()
		n.beforeCommit = func() {
			must(r.ReportSession(t.Context(), r.harness, review.SessionInfo{ID: laptop.ID, Mode: review.ModeInvestigate}))
		}
		equal(t, "the decision", n.submit(key, shell("touch x")).Decision, review.Deny)
	})
	t.Run("a new policy holds at once", func(t *testing.T) {
		r, n := newQuietNode(t)
		r.UsePolicy("default: allow")
		key := n.key()
		n.beforeCommit = func() { r.UsePolicy("default: deny") }
		equal(t, "the decision", n.submit(key, shell("make")).Decision, review.Deny)
	})
}

func TestWhatAChangePresumedIsCheckedAtItsCommit(t *testing.T) {
	r, n := newQuietNode(t)
	key := n.key()
	first := r.ask(review.Request{Question: "q", IdempotencyKey: "once"})
	ctx, agent := n.arrive(key, "")
	equal(t, "the repeat", must(n.Ask(ctx, agent, review.Request{Question: "q", IdempotencyKey: "once"})).ID, first.ID)

	other := r.Agent("other", "")
	for range 3 {
		must(r.Ask(t.Context(), other.Actor, review.Request{Question: "q"}))
	}
	ctx, agent = n.arrive(other.Bearer, "")
	refused(t, errOf(n.Ask(ctx, agent, review.Request{Question: "one too many"})), refuse.CodeRateLimited, "already has 3 open reviews")
}

func TestAWaitHearsOfAnAnswerThatCameAfterItsReviewWasLoaded(t *testing.T) {
	r, n := newQuietNode(t)
	key, id := n.key(), r.ask(review.Request{Question: "q"}).ID
	ctx, agent := n.arrive(key, id)
	must(n.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "yes"}))
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	equal(t, "the status", must(n.Wait(ctx, agent, id, "", review.MaxWait)).Status, review.StatusAnswered)
}

func TestAVoteWhoseReplyIsLostIsNotReportedAsLate(t *testing.T) {
	r, n := newQuietNode(t)
	must(n.Answer(t.Context(), r.ben, r.ask(review.Request{Question: "This one prepares the statement."}).ID, review.Ballot{Choice: "yes"}))
	id := r.ask(review.Request{Question: "q"}).ID
	n.beforeCommit = n.relay.LoseNextReply
	equal(t, "the code", refuse.CodeOf(errOf(n.Answer(t.Context(), r.ben, id, review.Ballot{Choice: "yes"}))), refuse.CodeUnavailable)
	equal(t, "the outcome", r.get(id).Outcome(), review.Approved)
}
