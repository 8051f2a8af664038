package faults_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const agentCount = 16

// run is one fault run: an installation, those who use it, and what they were told.
type run struct {
	*history
	t         *testing.T
	site      *harness.Site
	postgres  *storagetest.Server
	nodes     []*harness.Node
	transport *http.Transport
	chat      *chat
	agents    []agent
	people    []*person
	jwks      []byte
}

func TestFaultRun(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		newRun(t, harness.New(t), 1).withstand(*killsFlag).report()
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := storagetest.StartServer(t)
		r := newRun(t, harness.On(t, storage.Config{URL: server.NewDatabase(t)}), 3)
		r.postgres = server
		r.withstand(*killsFlag).report()
	})
}

func TestTheChecksFailOnceAGuardIsRemoved(t *testing.T) {
	for _, c := range []struct {
		name     string
		patch    harness.Patch
		broken   promise
		evidence string
	}{
		{"deciding twice", harness.Patch{File: "review/answer.go", Old: "case !r.Open():\n\t\treturn v,", New: "case false:\n\t\treturn v,"},
			promiseOrder, `(?s): decided.*: decided`},
		{"spending twice", harness.Patch{File: "review/spend.go", Old: " && r.Held.CollectedAt.IsZero()", New: ""},
			promiseOrder, `(?s)-1 : allow.*-2 : allow|-2 : allow.*-1 : allow`},
		{"updating cards", harness.Patch{File: "review/lifecycle.go", Old: "}\n\tr.Revision++\n", New: "}\n"},
			promiseCards, `answered (left|right)"\], and has the buttons \["left"`},
		{"ignoring a pause", harness.Patch{File: "review/judge.go", Old: "(*commit).denyIfPaused,", New: ""},
			promiseControls, `(?s)pause 0 of 0: done.*refund \d of \d+: (allow|pending)`},
		{"ignoring a budget", harness.Patch{File: "review/budgets.go", Old: "s.decision.PastBudget(s.bill.Overruns)", New: "s.decision.PastBudget(nil)"},
			promiseControls, `read 0 of 1\d{3}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			site := harness.New(t)
			site.Program = harness.Patched(t, c.patch)
			r := newRun(t, site, 1)
			// Chat is left in peace, since its retries would only lengthen the run.
			r.play(func(ctx context.Context, d dice) {
				work, enough := permitsSpent, 20
				if c.broken == promiseControls {
					work, enough = sprees, 4
				}
				for giveUp := harness.Context(t); giveUp.Err() == nil && r.counted(work) < enough; {
					r.strike(ctx, d)
				}
			})
			r.check()
			i := slices.IndexFunc(r.breaches[c.broken], regexp.MustCompile(c.evidence).MatchString)
			if i < 0 {
				t.Fatalf("no breach of %q matches %q: %v%s", c.broken, c.evidence, r.breaches, r.figures())
			}
			t.Logf("%d breaches of %q, such as: %s", len(r.breaches[c.broken]), c.broken, r.breaches[c.broken][i])
		})
	}
}

func TestARunThatDidNothingFails(t *testing.T) {
	r := &run{history: newHistory()}
	if missing := r.shortfall(*killsFlag); len(missing) != len(r.needs(*killsFlag)) {
		t.Errorf("it lacks only %v", missing)
	}
}

func newRun(t *testing.T, site *harness.Site, nodes int) *run {
	r := &run{t: t, transport: &http.Transport{MaxIdleConnsPerHost: 8 * agentCount}}
	t.Cleanup(r.transport.CloseIdleConnections)
	r.site, r.chat = withChat(t, site)
	for range nodes {
		r.nodes = append(r.nodes, r.site.Serve())
	}
	teams, rules := "teams:\n", "rules:\n"+budgetRule
	var memberships []string
	for i := range agentCount {
		name := fmt.Sprintf("agent%02d", i)
		r.agents = append(r.agents, agent{name, r.site.Key(name, "--service"), i%2 == 0})
		teams += r.chat.addTeam(name)
		rules += fmt.Sprintf("  - {name: %s, match: {agent: %[1]s}, effect: ask, approvers: {team: %[1]s, count: %d}}\n", name, quorum)
		memberships = append(memberships, "--team", name)
	}
	for _, name := range []string{"ada", "bob", "cy"} {
		r.people = append(r.people, r.chat.register(r.site, name, memberships...))
	}
	r.people = append(r.people, r.chat.register(r.site, outsider))
	admin := r.nodes[0].Client(r.people[0].token)
	testkit.Must(admin.ApplyPolicy(t.Context(), "default: deny\n"+teams+rules))(t)
	r.jwks, r.history = testkit.Must(admin.JWKS(t.Context()))(t), newHistory()
	return r
}

// needs is the least that a run must have done to mean anything.
func (r *run) needs(kills int) map[measure]int {
	needs := map[measure]int{
		nodeKills: kills, chatFaults: max(kills/2, 12), cutOff: kills, permitsSpent: kills, lateVotes: kills,
		votesVia(viaAPI): kills, votesVia(viaSlack): kills/2 + 1, votesVia(viaDiscord): kills/2 + 1,
		sprees: kills/5 + 1, refundsAllowed: kills, refundsHeld: kills/2 + 1, refundsPaused: kills/2 + 1,
	}
	if r.postgres != nil {
		needs[restarts] = kills / killsPerCrash
	}
	return needs
}

func (r *run) shortfall(kills int) (missing []string) {
	for m, least := range r.needs(kills) {
		if got := r.counted(m); got < least {
			missing = append(missing, fmt.Sprintf("%d of %d %s", got, least, m))
		}
	}
	return missing
}

// withstand goes on until it has done enough, so that a slow machine takes longer and proves no less.
func (r *run) withstand(kills int) *run {
	r.play(func(ctx context.Context, d dice) {
		ctx, calm := context.WithTimeout(ctx, harness.Patience+time.Duration(kills)*5*time.Second)
		var disturbing sync.WaitGroup
		defer disturbing.Wait()
		defer calm()
		for _, faults := range [][]func() func(){r.chat.slackFaults(), r.chat.discordFaults()} {
			own := d.split()
			disturbing.Go(func() { r.disturbChat(ctx, own, faults) })
		}
		for ctx.Err() == nil && len(r.shortfall(kills)) > 0 {
			r.strike(ctx, d)
		}
	})
	if missing := r.shortfall(kills); len(missing) > 0 {
		r.breach(promiseWork, "the run had only %s", strings.Join(missing, ", "))
	}
	r.check()
	return r
}

// play has agents and people work for as long as the trouble lasts, and then finish what they began.
func (r *run) play(trouble func(context.Context, dice)) {
	d := dice{rand.New(rand.NewPCG(*seedFlag, 0))}
	ctx, abandon := context.WithCancel(r.t.Context())
	stop, finish := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer abandon()
	defer finish()
	for _, a := range r.agents {
		own := d.split()
		working.Go(func() { r.work(ctx, stop, a, own) })
	}
	spenders := d.split()
	working.Go(func() { r.spend(ctx, stop, spenders) })
	trouble(ctx, d)
	finish()
	defer time.AfterFunc(harness.Patience, abandon).Stop()
	working.Wait()
}

func (r *run) report() {
	r.t.Helper()
	r.t.Logf("seed %d, %s:%s", *seedFlag, time.Since(r.start).Round(time.Second), r.figures())
	for _, p := range slices.Sorted(maps.Keys(r.breaches)) {
		breaches := r.breaches[p]
		r.t.Errorf("%d breaches of %q:\n%s", len(breaches), p, strings.Join(breaches[:min(len(breaches), 3)], "\n"))
	}
}
