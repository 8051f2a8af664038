package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const uncountable = "it is not known how often the command would run"

// charge adds what the action costs under each limit. A limit binds like an ask rule, on all that its rule may match:
// otherwise `sudo deploy` would get past the budget for `deploy`, wherever the default or a level lets it pass.
func (e *evaluation) charge(d Decision) Decision {
	if d.Effect == Deny || e.policy.limited == nil {
		return d
	}
	ofAction, ofRequest := e.charger(), e.request.charger()
	var overruns []budget.Overrun
	for _, i := range e.byName(e.policy.limited) {
		// A rule that matches both a tool call and its request counts once.
		c, applies := ofAction(i)
		if !applies && e.request != nil {
			c, applies = ofRequest(i)
		}
		if !applies {
			continue
		}
		if over := c.Against(""); over != nil {
			overruns = append(overruns, *over)
		}
		d.Charges, d.Private = append(d.Charges, c), d.Private || e.policy.rules[i].Private
	}
	return d.PastBudget(overruns)
}

// charger returns a function that gives the action's cost under one rule's limit, if that applies.
func (e *evaluation) charger() func(rule int) (budget.Charge, bool) {
	raw := sync.OnceValue(func() values { return values{e.action, e.facts.Fields()} })
	masked := sync.OnceValue(func() values { return valuesOf(mask.Action(e.action)) })
	return func(i int) (budget.Charge, bool) {
		times, known := e.timesMatched(&e.policy.rules[i].match)
		if times == 0 || !e.condition(i).holds && e.condition(i).failure == "" {
			return budget.Charge{}, false
		}
		c := budget.Charge{Limit: *e.policy.rules[i].Limit, Amount: budget.Count(times)}
		if c.Sum != "" {
			c.Amount, c.Problem = amountAt(c.Sum, raw(), masked())
		}
		if c.By != "" && c.Problem == "" {
			c.Key, c.ShownKey, c.Problem = keyAt(c.By, raw(), masked())
		}
		if e.action.LargeBody != nil && (inBody(c.Sum) || inBody(c.By)) {
			c.Problem = errBodyUnseen.Error()
		}
		if !known {
			c.Problem = cmp.Or(c.Problem, uncountable)
		}
		if c.Problem = cmp.Or(c.Problem, e.condition(i).failure); c.Problem != "" {
			c.Amount = ""
		}
		return c, true
	}
}

// timesMatched counts the parts that a rule may match, and reports whether each runs just once.
func (e *evaluation) timesMatched(m *match) (times int, known bool) {
	known = true
	matched := map[*facts.Part]bool{}
	for _, part := range e.facts.Parts {
		touch := m.touches(e.agent, part)
		// Any command may name a file or a host unseen, and a loop's head or an assignment is no call.
		if touch == place.No || touch == place.Maybe && m.commands == nil || part.Kind == string(action.Shell) && len(part.Words) == 0 {
			continue
		}
		outer := part.Outermost()
		if part.Carried && (matched[outer] && (m.commands == nil || part.IsTail())) {
			continue
		}
		times, matched[outer] = times+1, true
		known = known && !part.Repeats && !outer.Repeats && !part.Unreadable && (!part.Carried || outer.Literal && !part.IsTail())
	}
	return times, known
}

// amountAt takes a JSON number, or the digits in a query or a form, which have no other way to hold one.
func amountAt(place string, raw, masked values) (_ budget.Amount, problem string) {
	value := raw.at(place)
	text := string(value)
	if isNamedPlace(place) {
		text = textOf(value)
	}
	amount, err := budget.ParseAmount(text)
	switch {
	case value == nil:
		return "", place + " is missing, or given twice"
	case err != nil:
		return "", place + " " + err.Error()
	case textOf(masked.at(place)) != text:
		return "", place + " looks like a secret, which a total would give away"
	}
	return amount, ""
}

func keyAt(place string, raw, masked values) (key, shown, problem string) {
	value := raw.at(place)
	key = budget.KeyOf(textOf(value))
	switch {
	case !slices.Contains([]jsontext.Kind{0, '"', '0', 't', 'f', 'n'}, value.Kind()):
		return "", "", place + " is not a single value"
	case key == "":
		return "", "", place + " is missing, empty or given twice"
	}
	return key, cmp.Or(shortLine(textOf(masked.at(place))), "(masked)"), ""
}

// PastBudget is the decision on an action for which these budgets have no room: only people settle it.
func (d Decision) PastBudget(overruns []budget.Overrun) Decision {
	if len(overruns) == 0 {
		return d
	}
	if d.Effect == Allow {
		d.Effect, d.Rules, d.Reason, d.ConfinedWork = Ask, nil, "", false
	}
	for _, over := range overruns {
		// Its card shows the total, and so would tell of the private calls in it.
		if d.Private = d.Private || over.Private; slices.Contains(d.Rules, over.Rule) {
			continue
		}
		why := "has no room for this"
		if over.Problem != "" {
			why = "can't count this"
		}
		d.Rules = sortedSet(append(slices.Clone(d.Rules), over.Rule))
		d.Reason = strings.TrimSpace(fmt.Sprintf(`%s The budget of rule "%s" %s.`, d.Reason, over.Rule, why))
	}
	d.Overruns, d.Settle, d.Scope, d.Asked, d.Wide, d.MayStand = overruns, ByPeople, Scope{}, nil, nil, false
	return d
}
