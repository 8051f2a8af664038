package review_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// rig is a testkit.Cast whose helpers act as the agent hermes.
type rig struct {
	*testkit.Kit
	t                                 *testing.T
	ana, ben, cy, di, hermes, harness identity.Actor
}

type option = func(*review.Config)

func rigOn(t *testing.T, kit *testkit.Kit) *rig {
	c := kit.Cast()
	return &rig{Kit: kit, t: t, ana: c.Ana, ben: c.Ben, cy: c.Cy, di: c.Di, hermes: c.Hermes, harness: c.Harness}
}

// on is the same people and keys on another engine.
func (r *rig) on(kit *testkit.Kit) *rig {
	moved := *r
	moved.Kit = kit
	return &moved
}

// both runs a test on each kind of database.
func both(t *testing.T, test func(*testing.T, *rig), options ...option) {
	t.Helper()
	t.Parallel()
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) { test(t, rigOn(t, kit)) }, options...)
}

func newRig(t *testing.T, options ...option) *rig { return rigOn(t, testkit.New(t, options...)) }

func withChat(c *review.Config) { c.Surfaces = []identity.Via{"slack", "discord"} }

const (
	askAlways   = "default: ask\n"
	otherSecret = testkit.Secret + "-and-then-another"
	month       = 30 * 24 * time.Hour
)

var (
	operator = identity.Operator()
	laptop   = testkit.Laptop
	shell    = testkit.Shell
	refused  = testkit.Refused
	finds    = testkit.Finds
	tamper   = testkit.Tamper
)

func must[T any](result T, err error) T { return testkit.Got(result, err) }

func (r *rig) ok(err error) {
	r.t.Helper()
	r.OK(err)
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	testkit.Equal(t, what, got, want)
}

func (r *rig) ask(q review.Request) *review.Review {
	r.t.Helper()
	return r.Asked(r.hermes, q)
}

func (r *rig) get(id string) *review.Review {
	r.t.Helper()
	return testkit.Must(r.Get(r.t.Context(), r.ana, id))(r.t)
}

func (r *rig) try(who identity.Actor, id, choice string) error { return r.Try(who, id, choice) }

func (r *rig) vote(who identity.Actor, id string, b review.Ballot) *review.Review {
	r.t.Helper()
	return r.Vote(who, id, b)
}

func (r *rig) approve(id string, who ...identity.Actor) {
	r.t.Helper()
	r.Approve(id, who...)
}

func (r *rig) chat(platform identity.Via, id string, groups ...string) identity.Actor {
	r.t.Helper()
	return testkit.Must(r.Identify(r.t.Context(), identity.ChatUser{Platform: platform, ID: id, FullMember: true, Groups: groups}, ""))(r.t)
}

func (r *rig) expect(req review.ActionRequest, decision review.Decision, words string) review.Verdict {
	r.t.Helper()
	return r.Expect(r.hermes, req, decision, words)
}

func (r *rig) hold(req review.ActionRequest) string {
	r.t.Helper()
	return r.Hold(r.hermes, req)
}

func (r *rig) count(reviewID string, eventType ledger.EventType) int {
	r.t.Helper()
	n := 0
	for _, event := range testkit.Must(r.Activity(r.t.Context(), r.ana, feed.ActivityFilter{ReviewID: reviewID, Paging: review.Paging{Limit: 200}}))(r.t).Items {
		if event.Type == eventType {
			n++
		}
	}
	return n
}

func together[T comparable](r *rig, n int, fn func(node *testkit.Kit, i int) T) map[T]int {
	return testkit.Together(r.Kit, n, fn)
}
