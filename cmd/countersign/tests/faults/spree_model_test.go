package faults_test

import (
	"fmt"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// budgetCents is what one agent may refund unasked. The window outlasts any run.
const budgetCents = 1000

var budgetRule = fmt.Sprintf(
	"  - {name: refunds, match: {tool: refund}, effect: allow, limit: {sum: action.input.cents, max: %d, per: 24h}}\n", budgetCents)

const (
	verbRefund verb = "refund"
	verbPause  verb = "pause"
	verbResume verb = "resume"

	paused result = client.VerdictPaused
)

// move is one request by or about an agent with a budget, with its reply.
type move struct {
	verb verb
	// refund numbers a refund, whose retries share it. For a read, cents is the total that it showed.
	refund, cents int
	result        result
}

func (m move) String() string {
	return fmt.Sprintf("%s %d of %d: %s", m.verb, m.refund, m.cents, m.result)
}

// purse is one agent's pause and budget as the promise describes them. It shares no code with the engine.
type purse struct {
	paused  bool
	used    int
	counted [refundsPerSpree]bool
}

func (p purse) refund(n, cents int) (result, purse) {
	switch {
	case p.paused:
		return paused, p
	case p.counted[n]:
		return allowed, p
	case p.used+cents > budgetCents:
		return pending, p
	}
	p.used, p.counted[n] = p.used+cents, true
	return allowed, p
}

func (p purse) take(m move) (possible bool, next purse) {
	due := done
	switch m.verb {
	case verbRead:
		return m.cents == p.used, p
	case verbRefund:
		due, p = p.refund(m.refund, m.cents)
	default:
		p.paused = m.verb == verbPause
	}
	return m.result == unknown || m.result == due, p
}

var purseModel = porcupine.Model{
	Init: func() any { return purse{} },
	Step: func(p, input, _ any) (bool, any) { return p.(purse).take(input.(move)) },
}

func TestTheModelKnowsPausesAndBudgets(t *testing.T) {
	refund := func(n, cents int, r result) move { return move{verbRefund, n, cents, r} }
	total := func(cents int) move { return move{verb: verbRead, cents: cents} }
	stop, resume, most := move{verb: verbPause, result: done}, move{verb: verbResume, result: done}, refund(0, 900, allowed)
	for name, c := range map[string]struct {
		moves []move
		good  bool
	}{
		"up to the budget, and no further":   {[]move{most, refund(1, 100, allowed), refund(2, 1, pending), total(1000)}, true},
		"a retry counts once":                {[]move{most, most, total(900)}, true},
		"a lost reply had used the room":     {[]move{refund(0, 900, unknown), refund(1, 200, pending), most}, true},
		"stopped, and then on again":         {[]move{stop, refund(0, 900, paused), resume, most}, true},
		"a lost pause that landed":           {[]move{{verb: verbPause, result: unknown}, most, refund(1, 1, paused)}, true},
		"past the budget":                    {[]move{most, refund(1, 101, allowed)}, false},
		"asked though there is room":         {[]move{most, refund(1, 100, pending)}, false},
		"a retry counted twice":              {[]move{refund(0, 400, allowed), refund(0, 400, allowed), total(800)}, false},
		"an allowed refund is not counted":   {[]move{most, total(0)}, false},
		"a refused refund is counted":        {[]move{stop, refund(0, 900, paused), total(900)}, false},
		"allowed after a pause":              {[]move{stop, most}, false},
		"a retry allowed after a pause":      {[]move{most, stop, most}, false},
		"stopped after a resume":             {[]move{stop, resume, refund(0, 900, paused)}, false},
		"stopped though nobody paused it":    {[]move{refund(0, 900, paused)}, false},
		"a pause that was seen is then lost": {[]move{{verb: verbPause, result: unknown}, refund(1, 1, paused), most}, false},
	} {
		var operations []porcupine.Operation
		for i, m := range c.moves {
			operations = noted(operations, m, m.result, int64(2*i), int64(2*i+1))
		}
		if got := linearizable(purseModel, operations); got != c.good {
			t.Errorf("%s: linearizable is %t", name, got)
		}
	}
}
