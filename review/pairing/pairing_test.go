package pairing_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var laptop = pairing.Request{Machine: "laptop", Host: "Codex"}

func browser(t *testing.T, r testkit.Cast, name string) identity.Actor {
	link := testkit.Got(r.IssueLink(t.Context(), identity.Operator(), name))
	return testkit.Got(r.AuthenticateSession(t.Context(), testkit.Got(r.RedeemLink(t.Context(), path.Base(link), ""))))
}

func confirmed(t *testing.T, r testkit.Cast, agent string) pairing.Started {
	t.Helper()
	p := testkit.Got(r.Pairings.Start(t.Context(), laptop))
	r.OK(r.Pairings.Confirm(t.Context(), browser(t, r, "ben"), p.Code, agent, false))
	return p
}

func TestOneKeyComesOfAPairingAcrossNodes(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		p := testkit.Got(r.Pairings.Start(ctx, laptop))
		testkit.Equal(t, "the key before anyone confirms", testkit.Got(r.Pairings.Collect(ctx, p.Secret)), nil)
		for _, notInABrowser := range []identity.Actor{r.Ben, r.Hermes, {}} {
			testkit.Refused(t, r.Pairings.Confirm(ctx, notInABrowser, p.Code, "scout", false), refuse.CodeNotEligible, "web page")
		}
		people := []identity.Actor{browser(t, r, "ben"), browser(t, r, "cy")}
		confirms := testkit.Together(r.Kit, 2, func(node *testkit.Kit, i int) refuse.Code {
			return refuse.CodeOf(node.Pairings.Confirm(ctx, people[i], p.Code, people[i].Name()+"-agent", false))
		})
		testkit.Equal(t, "those who confirmed", confirms[""], 1)
		testkit.Refused(t, testkit.ErrOf(r.Pairings.Collect(ctx, p.Code)), refuse.CodeNotFound, "unknown")

		secrets := testkit.Together(r.Kit, 4, func(node *testkit.Kit, _ int) string {
			if key, err := node.Pairings.Collect(ctx, p.Secret); err == nil {
				return key.Secret
			}
			return ""
		})
		testkit.Equal(t, "those who got nothing", secrets[""], 3)
		delete(secrets, "")
		for secret := range secrets {
			key := testkit.Got(r.Authenticate(ctx, secret)).Key
			testkit.Equal(t, "the key", key.Harness && key.OwnerID == key.MadeBy.ID && key.Agent == key.MadeBy.Name+"-agent" && key.Label == "Codex on laptop", true)
			testkit.Tamper(t, r.Database, `DELETE FROM pairings WHERE doc LIKE '%`+secret+`%' OR doc LIKE '%`+p.Secret+`%'`)
			r.OK(r.Pairings.Cancel(ctx, p.Secret)) // Its row is still there, so that holds neither secret.
		}
		testkit.Finds(t, r.Keeper, "")
	})
}

func TestAPairingThatEndsLeavesNoKey(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		collect := func(p pairing.Started) error { return testkit.ErrOf(r.Pairings.Collect(ctx, p.Secret)) }
		cancelled, collected, raced := confirmed(t, r, "one"), confirmed(t, r, "two"), confirmed(t, r, "three")
		r.OK(r.Pairings.Cancel(ctx, cancelled.Secret))
		testkit.Refused(t, collect(cancelled), refuse.CodeNotFound, "")
		r.OK(collect(collected))
		r.OK(r.Node().Pairings.Cancel(ctx, collected.Secret))
		testkit.Together(r.Kit, 2, func(node *testkit.Kit, i int) bool {
			if i == 0 {
				return collect(raced) == nil
			}
			return node.Pairings.Cancel(ctx, raced.Secret) == nil
		})

		taken, late := confirmed(t, r, "four"), confirmed(t, r, "five")
		r.Agent("four", "cy")
		testkit.Refused(t, collect(taken), refuse.CodeNotEligible, "not yours")
		r.Clock.Advance(pairing.TTL)
		testkit.Refused(t, collect(late), refuse.CodeNotFound, "expired")
		testkit.Equal(t, "ben's keys", len(testkit.Got(r.OwnKeys(ctx, r.Ben))), 0)

		orphan := confirmed(t, r, "six")
		testkit.Got(r.RemovePerson(ctx, identity.Operator(), "ben"))
		testkit.Refused(t, collect(orphan), refuse.CodeNotEligible, "no longer registered")
	})
}

func TestStrangersAndGuessesAreLimited(t *testing.T) {
	now := time.Now()
	r, ctx := testkit.New(t, func(c *review.Config) { c.Now = func() time.Time { return now } }).Cast(), t.Context()
	untilLimited := func(try func() error) (passed int) {
		for passed < 1000 && refuse.CodeOf(try()) != refuse.CodeRateLimited {
			passed++
		}
		return passed
	}
	for _, bad := range []pairing.Request{{Host: "Codex"}, {Machine: strings.Repeat("x", 256), Host: "Codex"}, {Machine: "m", Host: "Codex", Agent: "two words"}} {
		testkit.Refused(t, testkit.ErrOf(r.Pairings.Start(ctx, bad)), refuse.CodeInvalidRequest, "")
	}
	p, ben := testkit.Got(r.Pairings.Start(ctx, laptop)), browser(t, r, "ben")
	testkit.Equal(t, "further starts", untilLimited(func() error { return testkit.ErrOf(r.Pairings.Start(ctx, laptop)) }), 59)
	testkit.Equal(t, "polls", untilLimited(func() error { return testkit.ErrOf(r.Pairings.Collect(ctx, p.Secret)) }), 3)
	testkit.Equal(t, "guesses", untilLimited(func() error { return testkit.ErrOf(r.Pairings.Waiting(ctx, ben, "AAAA-AAAA")) }), 20)
	r.OK(testkit.ErrOf(r.Pairings.Waiting(ctx, browser(t, r, "cy"), p.Code)))
}

func TestTheOperatorCanLeaveKeysToAdmins(t *testing.T) {
	r := testkit.New(t, func(c *review.Config) { c.Disabled = []review.Feature{review.FeatureOwnKeys} }).Cast()
	testkit.Refused(t, testkit.ErrOf(r.Pairings.Start(t.Context(), laptop)), refuse.CodeFeatureNotAvailable, "own-keys")
	testkit.Refused(t, testkit.ErrOf(r.CreateKey(t.Context(), r.Ben, identity.KeySpec{Agent: "scout"})), refuse.CodeFeatureNotAvailable, "own-keys")
	r.OK(testkit.ErrOf(r.CreateKey(t.Context(), r.Ana, identity.KeySpec{Agent: "scout"})))
}
