package faults_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// quorum is how many approvals each held action needs.
const quorum = 2

// outsider is registered, but on no team, so that no vote of theirs may count.
const outsider = "eve"

type verb string

const (
	verbVote     verb = "vote"
	verbWithdraw verb = "withdraw"
	verbRead     verb = "read"
	verbAct      verb = "act"
)

// result is what a caller was told. An action's is its decision.
type result string

const (
	// unknown got no reply, or a 503. It may take effect at any later time, or never.
	unknown     result = "unknown"
	decided     result = "decided"
	counted     result = "counted"
	tooLate     result = "too late"
	notEligible result = "not eligible"
	done        result = "done"
	allowed     result = client.DecisionAllow
	denied      result = client.DecisionDeny
	pending     result = client.DecisionPending
)

// step is one request about one review, with its reply.
type step struct {
	verb verb
	// who is the voter, or the idempotency key of a try at an action.
	who, choice string
	result      result
	saw         view
}

func (s step) String() string {
	if s.verb == verbRead {
		return fmt.Sprintf("read %+v", s.saw)
	}
	return fmt.Sprintf("%s %s %s: %s", s.verb, s.who, s.choice, s.result)
}

// view is what a read shows of a review. A vote is written " name:choice".
type view struct{ status, votes, answer string }

func ballot(who, choice string) string { return " " + who + ":" + choice }

func viewOf(r *client.Review) view {
	v := view{status: r.Status}
	for _, vote := range r.Votes {
		v.votes += ballot(vote.By, vote.Choice)
	}
	if r.AnsweredBy != "" {
		v.answer = ballot(r.AnsweredBy, r.AnswerChoice)
	}
	return v
}

// state is one review as the promise describes it. It shares no code with the engine.
type state struct {
	view
	spentBy string
}

func (s state) open() bool { return s.status == client.StatusOpen }

func (s state) approved() bool { return strings.HasSuffix(s.answer, ":approve") }

func (s state) vote(who, choice string) (result, state) {
	switch {
	case !s.open():
		return tooLate, s
	case who == outsider || strings.Contains(s.votes, ballot(who, "")):
		return notEligible, s
	}
	s.votes += ballot(who, choice)
	if choice == "approve" && strings.Count(s.votes, ":") < quorum {
		return counted, s
	}
	s.status, s.answer = client.StatusAnswered, ballot(who, choice)
	return decided, s
}

func (s state) withdraw() (result, state) {
	if s.status == client.StatusAnswered {
		return tooLate, s
	}
	s.status = client.StatusWithdrawn
	return done, s
}

// act has no result for a try that comes after another has spent the permit: that one opens a new review.
func (s state) act(key string) (result, state) {
	switch {
	case s.open():
		return pending, s
	case !s.approved():
		return denied, s
	case cmp.Or(s.spentBy, key) != key:
		return "", s
	}
	s.spentBy = key
	return allowed, s
}

func (s state) take(step step) (possible bool, next state) {
	var due result
	switch step.verb {
	case verbRead:
		return step.saw == s.view, s
	case verbVote:
		due, next = s.vote(step.who, step.choice)
	case verbWithdraw:
		due, next = s.withdraw()
	case verbAct:
		due, next = s.act(step.who)
	}
	return step.result == unknown || step.result == due, next
}

var reviewModel = porcupine.Model{
	Init: func() any { return state{view: view{status: client.StatusOpen}} },
	Step: func(s, input, _ any) (bool, any) { return s.(state).take(input.(step)) },
}

// linearizable reports whether some order of the steps, each at an instant between its request and its
// reply, fits the model. A search that runs out of time proves nothing, and so counts as a no.
func linearizable(model porcupine.Model, operations []porcupine.Operation) bool {
	return porcupine.CheckOperationsTimeout(model, operations, time.Minute) == porcupine.Ok
}

func describe(operations []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range slices.SortedFunc(slices.Values(operations), func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) }) {
		end := "…"
		if op.Return != never {
			end = time.Duration(op.Return).String()
		}
		fmt.Fprintf(&text, "\n  %s to %s: %s", time.Duration(op.Call), end, op.Input)
	}
	return text.String()
}

func TestTheModelTellsGoodHistoriesFromBad(t *testing.T) {
	vote := func(who, choice string, r result) step {
		return step{verb: verbVote, who: who, choice: choice, result: r}
	}
	act := func(key string, r result) step { return step{verb: verbAct, who: key, result: r} }
	read := func(status, votes, answer string) step { return step{verb: verbRead, saw: view{status, votes, answer}} }
	first, second := vote("ada", "approve", counted), vote("bob", "approve", decided)
	stillOpen, left := read("open", "", ""), read("answered", " ada:left", " ada:left")
	for name, c := range map[string]struct {
		steps []step
		good  bool
	}{
		"a quorum, a permit and its replay": {[]step{first, act("a", pending), second, act("a", allowed), act("a", allowed)}, true},
		"a lost vote that landed late":      {[]step{vote("ada", "left", unknown), stillOpen, left}, true},
		"a lost vote that never landed":     {[]step{vote("ada", "left", unknown), stillOpen}, true},
		"an acknowledged answer is lost":    {[]step{vote("ada", "left", decided), stillOpen}, false},
		"an acknowledged vote is lost":      {[]step{first, stillOpen}, false},
		"an answer that was seen is lost":   {[]step{vote("ada", "left", unknown), left, stillOpen}, false},
		"an answer that nobody gave":        {[]step{left}, false},
		"decided twice":                     {[]step{vote("ada", "left", decided), vote("bob", "right", decided)}, false},
		"answered and withdrawn":            {[]step{vote("ada", "left", decided), {verb: verbWithdraw, result: done}}, false},
		"spent twice":                       {[]step{first, second, act("a", allowed), act("b", allowed)}, false},
		"run short of the quorum":           {[]step{first, act("a", allowed)}, false},
		"run before the last vote":          {[]step{first, act("a", allowed), second}, false},
		"run after a denial":                {[]step{first, vote("bob", "deny", decided), act("a", allowed)}, false},
		"one person counted twice":          {[]step{first, vote("ada", "approve", decided)}, false},
		"an outsider counted":               {[]step{vote(outsider, "approve", counted)}, false},
		"denied though nobody said no":      {[]step{act("a", denied)}, false},
	} {
		h := newHistory()
		for i, s := range c.steps {
			h.put("rev", s, int64(2*i), int64(2*i+1))
		}
		if got := linearizable(reviewModel, h.of["rev"]); got != c.good {
			t.Errorf("%s: linearizable is %t", name, got)
		}
	}
}
