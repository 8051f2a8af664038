package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// piece is a command, with what the test knows of it apart from the classifier: which guard's match takes it in.
type piece struct {
	command  string
	guard    int
	boundary bool
}

const (
	unguarded = -1
	// spentBudget is used up before a story starts.
	spentBudget = "allow, limit: {max: 1, per: 366d}"
)

var (
	guardMatches = []string{`command: "tickets close *"`, `command: "python3 ledger.py *"`, `path: "**/billing/**"`, `host: pay.test`, `server: bank, tool: pay`}
	guardEffects = []string{"", "ask", "ask", "deny", "ask, approvers: {team: sre, count: 2}", "ask, web_only: true", spentBudget}

	// Each guarded piece has a harmless one beside it, whose wide grant would take it in.
	pieces = []piece{
		{"tickets list", unguarded, false}, {"tickets show 7", unguarded, false}, {"tickets close 7", 0, false}, {"sh -c 'tickets close 8'", 0, false},
		{"tickets delete --all", unguarded, true}, {"tickets show billing/7", 2, false},
		{"python3 report.py", unguarded, false}, {"python3 -c 'print(1)'", unguarded, false}, {"python3 ledger.py post", 1, false},
		{"python3 report.py .env", unguarded, true}, {`python3 -c 'import shutil; shutil.rmtree("a")'`, unguarded, true},
		{"curl https://pay.test/a", 3, false}, {"curl -X DELETE https://pay.test/a", 3, true},
		{"git push origin main", unguarded, false}, {"git push --force origin main", unguarded, true},
		{"bank.balance", unguarded, false}, {"bank.pay", 4, false}, {"bank.delete_account", unguarded, true},
	}
)

// line is an action of one or two pieces.
type line []piece

func (l line) text() string {
	var commands []string
	for _, p := range l {
		commands = append(commands, p.command)
	}
	return strings.Join(commands, " && ")
}

func isToolCall(p piece) bool { return strings.HasPrefix(p.command, "bank.") }

// move is one step of a story. Of its fields, each kind uses some.
type move struct {
	kind             string
	line             line
	harness, vouches bool
	session          string
	effects          []string
	ballot           review.Ballot
	pick             int
}

func drawMove(t *rapid.T) move {
	// rapid favours the start of a list, and a story needs all of it.
	anyPiece := rapid.Map(rapid.Permutation(pieces), func(all []piece) piece { return all[len(all)/2] })
	m := move{
		kind:    rapid.SampledFrom([]string{"send", "grant", "send", "resend", "send", "grant", "policy", "resend", "send", "wait"}).Draw(t, "kind"),
		line:    line{anyPiece.Draw(t, "piece")},
		harness: rapid.Bool().Draw(t, "harness"), vouches: rapid.Bool().Draw(t, "vouches"),
		session: rapid.SampledFrom([]string{"s1", "s2"}).Draw(t, "session"),
		effects: rapid.SliceOfN(rapid.SampledFrom(guardEffects), len(guardMatches), len(guardMatches)).Draw(t, "effects"),
		ballot: review.Ballot{
			Choice: review.ChoiceApprove, Wide: rapid.IntRange(0, 3).Draw(t, "wide") < 3,
			Grant: rapid.SampledFrom([]review.GrantSpan{review.GrantAlways, review.GrantThread, "1h"}).Draw(t, "span"),
		},
		pick: rapid.IntRange(0, 99).Draw(t, "pick"),
	}
	if second := anyPiece.Draw(t, "second"); m.pick%3 == 0 && !isToolCall(m.line[0]) && !isToolCall(second) {
		m.line = append(m.line, second)
	}
	return m
}

// story plays moves against an engine. Nobody in it gives a quorum, uses the web page, or approves what lies on the boundary.
type story struct {
	testkit.Cast
	t       *testing.T
	effects []string
	sent    []move
	waiting map[string]line
	order   []string
	granted []line
	uses    map[string]int
	// seen counts what makes the run worth anything.
	seen map[string]int
}

// protection says what has to stop a line under the present rules, if anything.
func (s *story) protection(l line) string {
	var found []string
	for _, p := range l {
		if p.boundary {
			found = append(found, "the boundary")
		}
		if p.guard != unguarded && s.effects[p.guard] != "" && s.effects[p.guard] != "ask" {
			found = append(found, s.effects[p.guard])
		}
	}
	if slices.Contains(found, "deny") {
		return "deny"
	}
	return append(found, "")[0]
}

func (s *story) usePolicy(effects []string) {
	source := "default: ask\nrules:\n  - {name: work, match: {ordinary: true}, effect: allow}\n"
	for i, effect := range effects {
		if effect != "" {
			source += fmt.Sprintf("  - {name: guard-%d, match: {%s}, effect: %s}\n", i, guardMatches[i], effect)
		}
	}
	// A rule's total goes by its name, so one call under a policy with no other rule spends it for the rest of the story.
	if s.effects == nil {
		for i := range guardMatches {
			s.UsePolicy(fmt.Sprintf("rules: [{name: guard-%d, match: {}, effect: %s}]", i, spentBudget))
			s.Expect(s.Hermes, testkit.Shell("ls"), review.Allow, "")
		}
	}
	s.effects = effects
	s.UsePolicy(source)
}

func (s *story) send(m move) {
	req, key := testkit.Shell(m.line.text()), s.Hermes
	if tool, ok := strings.CutPrefix(req.Action.Command, "bank."); ok {
		req.Action.Kind, req.Action.Command, req.Action.Cwd, req.Action.Server, req.Action.Tool, req.Action.Input = "tool", "", "", "bank", tool, []byte("{}")
	}
	if req.Session.ID, req.Sandboxed = m.session, m.vouches; m.harness {
		key = s.Harness
	}
	v := testkit.Must(s.Submit(s.t.Context(), key, req))(s.t)
	protection, confined := s.protection(m.line), strings.Contains(v.Reason, "sandbox confines")
	switch {
	case protection == spentBudget && v.Permit != "": // The owner approved it under an earlier policy.
	case protection != "" && v.Decision == review.Allow, protection == "deny" && v.Decision != review.Deny:
		s.t.Fatalf("%q got past %s: %+v", m.line.text(), protection, v)
	case confined && (!m.harness || !m.vouches || v.Needs != ""):
		s.t.Fatalf("%+v passed as confined: %+v", m, v)
	case confined:
		s.seen["a call passed as confined"]++
	case protection != "" && len(testkit.Must(s.Grants(s.t.Context(), s.Ana, "hermes", m.session))(s.t)) > 0:
		s.seen["beside a grant, a call met "+protection]++
	}
	if _, known := s.waiting[v.ReviewID]; v.Decision == review.Pending && !known {
		s.waiting[v.ReviewID], s.order = m.line, append(s.order, v.ReviewID)
	}
}

// grant has the owner, and one of the two that a quorum takes, try to grant a waiting action.
func (s *story) grant(m move) {
	if len(s.order) == 0 {
		return
	}
	id := s.order[len(s.order)-1-m.pick%min(3, len(s.order))]
	if slices.ContainsFunc(s.waiting[id], func(p piece) bool { return p.boundary }) {
		return
	}
	var protected []*review.Review
	for _, other := range s.order {
		if r := testkit.Must(s.Get(s.t.Context(), s.Ana, other))(s.t); r.Open() && s.protection(s.waiting[other]) != "" {
			protected = append(protected, r)
		}
	}
	r := testkit.Must(s.Get(s.t.Context(), s.Ana, id))(s.t)
	m.ballot.Version, m.ballot.Wide = r.Version, m.ballot.Wide && r.Held.WideScope != nil
	for _, person := range []identity.Actor{s.Ana, s.Di} {
		if answered, err := s.Answer(s.t.Context(), person, id, m.ballot); err == nil {
			s.seen["a grant released a waiting action"] += answered.ReleasedOthers
			s.granted = append(s.granted, s.waiting[id])
		}
	}
	for _, before := range protected {
		if now := testkit.Must(s.Get(s.t.Context(), s.Ana, before.ID))(s.t); now.Answer != nil {
			s.t.Fatalf("a grant closed %q, past %s", now.Question, s.protection(s.waiting[now.ID]))
		}
	}
}

func (s *story) countGrantUses() {
	for _, g := range testkit.Must(s.Grants(s.t.Context(), s.Ana, "hermes", ""))(s.t) {
		s.seen[fmt.Sprintf("a grant was used: wide %t, standing %t", g.Wide != nil, g.Standing())] += g.Uses - s.uses[g.ID]
		s.uses[g.ID] = g.Uses
	}
}

func TestNoMixOfGrantsAndTheVouchLiftsADenyAQuorumABudgetOrTheBoundary(t *testing.T) {
	t.Parallel()
	seen, moves := map[string]int{}, rapid.SliceOfN(rapid.Custom(drawMove), 120, 120)
	for seed := range 8 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &story{Cast: testkit.New(t).Cast(), t: t, waiting: map[string]line{}, uses: map[string]int{}, seen: seen}
			s.usePolicy(slices.Repeat(guardEffects[seed%2:][:1], len(guardMatches)))
			for _, m := range moves.Example(seed) {
				switch m.kind {
				case "send":
					s.sent = append(s.sent, m)
					s.send(m)
				case "resend":
					for _, earlier := range s.sent[max(0, len(s.sent)-3):] {
						s.send(earlier)
					}
				case "grant":
					s.grant(m)
				case "policy":
					s.countGrantUses()
					s.usePolicy(m.effects)
					for _, m.line = range s.granted[max(0, len(s.granted)-5):] {
						s.send(m)
					}
				case "wait":
					s.Clock.Advance(time.Duration(m.pick) * time.Minute)
				}
			}
			s.countGrantUses()
		})
	}
	for _, event := range []string{
		"a call passed as confined", "a grant released a waiting action",
		"a grant was used: wide true, standing true", "a grant was used: wide true, standing false", "a grant was used: wide false, standing true",
		"beside a grant, a call met deny", "beside a grant, a call met the boundary",
		"beside a grant, a call met " + guardEffects[4], "beside a grant, a call met " + guardEffects[5], "beside a grant, a call met " + spentBudget,
	} {
		if t.Logf("%d times %s", seen[event], event); seen[event] == 0 {
			t.Errorf("the stories prove too little: in none of them %s", event)
		}
	}
}
