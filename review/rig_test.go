package review_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// rig is an engine with ana, an admin who owns the agent hermes, and ben, cy and di. Ana, ben and cy are in finance; cy and di in sre.
type rig struct {
	*testkit.Kit
	t                                 *testing.T
	ana, ben, cy, di, hermes, harness review.Actor
}

type option = func(*review.Config)

func rigOn(t *testing.T, kit *testkit.Kit) *rig {
	return &rig{
		Kit: kit, t: t,
		ana:     kit.Person(review.Person{Name: "ana", Admin: true, Teams: []string{"finance"}, SlackID: "U0ANA"}).Actor,
		ben:     kit.Person(review.Person{Name: "ben", Teams: []string{"finance"}, SlackID: "U0BEN", DiscordID: "2"}).Actor,
		cy:      kit.Person(review.Person{Name: "cy", Teams: []string{"finance", "sre"}}).Actor,
		di:      kit.Person(review.Person{Name: "di", Teams: []string{"sre"}, Email: "di@example.com"}).Actor,
		hermes:  kit.Agent("hermes", "ana").Actor,
		harness: kit.Key(review.KeySpec{Agent: "hermes", Harness: true}).Actor,
	}
}

// both runs a test on each kind of database.
func both(t *testing.T, test func(*testing.T, *rig), options ...option) {
	t.Helper()
	t.Parallel()
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) { test(t, rigOn(t, kit)) }, options...)
}

func newRig(t *testing.T, options ...option) *rig { return rigOn(t, testkit.New(t, options...)) }

func withChat(c *review.Config) { c.Surfaces = []review.Via{review.ViaSlack, review.ViaDiscord} }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func refused(t *testing.T, err error, code review.Code, words string) {
	t.Helper()
	if review.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %s %q, want %s with %q", review.CodeOf(err), err, code, words)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func (r *rig) ask(q review.Request) *review.Review {
	r.t.Helper()
	return testkit.Must(r.Ask(r.t.Context(), r.hermes, q))(r.t)
}

func (r *rig) get(id string) *review.Review {
	r.t.Helper()
	return testkit.Must(r.Get(r.t.Context(), r.ana, id))(r.t)
}

func (r *rig) try(who review.Actor, id, choice string) error {
	return errOf(r.Answer(r.t.Context(), who, id, review.Ballot{Choice: choice}))
}

func (r *rig) vote(who review.Actor, id string, b review.Ballot) *review.Review {
	r.t.Helper()
	return testkit.Must(r.Answer(r.t.Context(), who, id, b))(r.t)
}

func (r *rig) approve(id string, who ...review.Actor) {
	r.t.Helper()
	for _, voter := range who {
		r.ok(r.try(voter, id, review.ChoiceApprove))
	}
}

func (r *rig) chat(platform review.Via, id string, groups ...string) review.Actor {
	r.t.Helper()
	return testkit.Must(r.Identify(r.t.Context(), review.ChatUser{Platform: platform, ID: id, FullMember: true, Groups: groups}, ""))(r.t)
}

var laptop = review.SessionInfo{ID: "s1", Turn: "1", Device: "laptop", Workspace: "/srv/app"}

func shell(command string) review.ActionRequest {
	return review.ActionRequest{Action: action.Action{Kind: action.Shell, Command: command, Cwd: laptop.Workspace}, Session: laptop}
}

// expect submits an action under the plain key, and checks the decision and words of its reason.
func (r *rig) expect(req review.ActionRequest, decision review.Decision, words string) review.Verdict {
	r.t.Helper()
	v := testkit.Must(r.Submit(r.t.Context(), r.hermes, req))(r.t)
	if v.Decision != decision || !strings.Contains(v.Reason, words) {
		r.t.Fatalf("got %s %q, want %s with %q", v.Decision, v.Reason, decision, words)
	}
	return v
}

func (r *rig) hold(req review.ActionRequest) string {
	r.t.Helper()
	return r.expect(req, review.Pending, "").ReviewID
}

func (r *rig) count(reviewID string, eventType review.EventType) int {
	r.t.Helper()
	n := 0
	for _, event := range testkit.Must(r.Activity(r.t.Context(), r.ana, feed.ActivityFilter{ReviewID: reviewID, Paging: review.Paging{Limit: 200}}))(r.t).Items {
		if event.Type == eventType {
			n++
		}
	}
	return n
}

// together runs fn n times at once across two nodes, and counts the results.
func together[T comparable](r *rig, n int, fn func(node *testkit.Kit, i int) T) map[T]int {
	nodes, results := []*testkit.Kit{r.Kit, r.Node()}, make([]T, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { results[i] = fn(nodes[i%2], i) })
	}
	all.Wait()
	counts := map[T]int{}
	for _, result := range results {
		counts[result]++
	}
	return counts
}
