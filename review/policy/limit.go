package policy

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/wordlist"
)

// maxLimits bounds the rules with a limit, and so the accounts that one call can touch.
const maxLimits = 100

func (r *reader) limit(n *yaml.Node) *budget.Limit {
	const example = "Write it as `limit: {max: 20, per: 1h}`, with `sum: action.input.NAME` to add up a value"
	l, before := &budget.Limit{}, len(r.problems)
	r.fields(n, "limit", fields{
		"sum": func(n *yaml.Node) { l.Sum = r.limitPlace(n, "sum") },
		"by":  func(n *yaml.Node) { l.By = r.limitPlace(n, "by") },
		"max": func(n *yaml.Node) { l.Max = r.maximum(n) },
		"per": func(n *yaml.Node) { l.Per = r.window(n) },
	})
	switch {
	case len(r.problems) > before:
	case l.Max == "":
		r.problem(n.Line, example, "this limit has no max")
	case l.Per == 0:
		r.problem(n.Line, example, "this limit has no per")
	case l.Sum == "" && !l.Max.Whole():
		r.problem(n.Line, "Use a whole number, or add `sum:` with the value to add up", "this limit counts calls, so max cannot be %s", l.Max)
	}
	return l
}

func (r *reader) limitPlace(n *yaml.Node, key string) string {
	place := r.text(n, key)
	if place == "" {
		return ""
	}
	known := places()
	if key == "sum" {
		known = slices.DeleteFunc(known, isPlainPlace)
	}
	if !isPlace(place) || key == "sum" && isPlainPlace(place) {
		r.problem(n.Line, didYouMean(place, known)+"Name one field of the action: "+strings.Join(known, ", "), "%s cannot be %q", key, place)
	}
	return place
}

func isPlainPlace(place string) bool {
	return wordlist.Has(plainFields, strings.TrimPrefix(place, "action."))
}

func (r *reader) maximum(n *yaml.Node) budget.Amount {
	text := r.text(n, "max")
	amount, err := budget.ParseAmount(strings.ReplaceAll(text, "_", ""))
	switch {
	case text == "":
	case err != nil:
		r.problem(n.Line, "Use a number above zero, such as 20 or 99.5, with no unit or comma", "max %v: %q", err, text)
	case amount == "":
		r.problem(n.Line, "Use a number above zero. To be asked every time, make it `effect: ask` with no limit", "max cannot be %q", text)
	}
	return amount
}

// window reads a duration that may start with days, as in 7d or 1d12h.
func (r *reader) window(n *yaml.Node) time.Duration {
	text := strings.ToLower(strings.ReplaceAll(n.Value, " ", ""))
	if days, rest, found := strings.Cut(text, "d"); found {
		if count, err := strconv.ParseUint(days, 10, 16); err == nil {
			text = strconv.FormatUint(24*count, 10) + "h" + rest
		}
	}
	window, err := time.ParseDuration(text)
	if err != nil || window < budget.MinWindow || window > budget.MaxWindow {
		r.problem(n.Line, "Use a duration from 1s to 366d, such as 30m, 24h or 7d", "per cannot be %q", n.Value)
	}
	return window
}

// limited checks the rules that have a limit, and returns their positions.
func (r *reader) limited(rules []Rule) (positions []int) {
	for i, rule := range rules {
		if rule.Limit == nil {
			continue
		}
		rule.Limit.Rule, positions = rule.Name, append(positions, i)
		switch {
		case rule.Effect == Ask || rule.Effect == Deny:
			r.problem(rule.Line, "Make it `effect: allow`, or remove limit. What is past the limit goes to people", "rule %q has a limit, but its effect is %s", rule.Name, rule.Effect)
		case len(positions) == maxLimits+1:
			r.problem(rule.Line, "Merge rules: `by` keeps a total for each value of a field", "more than %d rules have a limit", maxLimits)
		}
	}
	return positions
}

// Limits returns the rules' limits, in the file's order.
func (p *Policy) Limits() []budget.Limit {
	var limits []budget.Limit
	for _, i := range p.limited {
		limits = append(limits, *p.rules[i].Limit)
	}
	return limits
}
