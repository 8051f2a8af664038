package card

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/plural"
)

// maxBudgetScope holds a field's name with its key.
const maxBudgetScope = 200

// Budgets is a page of the budgets in use, the spent ones first. An empty agent means all.
func Budgets(usages []budget.Usage, agent string, page int) *Card {
	if len(usages) == 0 {
		return say(Neutral, "No budget is in use",
			paragraph(words("Nothing is counted for "), name(pause.Whom(agent)), words(". An allow rule with a limit shows here while it has calls in its window.")))
	}
	list := book{
		title: line(words("%s in use", plural.Count(len(usages), "budget"))),
		turn:  Control{Verb: VerbBudgets, ID: cmp.Or(agent, pause.EveryAgent), Version: 1},
	}
	spent := slices.DeleteFunc(slices.Clone(usages), func(u budget.Usage) bool { return !u.Spent() })
	for _, u := range append(spent, slices.DeleteFunc(slices.Clone(usages), budget.Usage.Spent)...) {
		list.body.add(paragraph(budgetLine(u)...))
	}
	return list.page(page, "")
}

func budgetLine(u budget.Usage) Line {
	total := words("%s of %s", u.Used, u.Max)
	if u.Spent() {
		total = words("Spent: %s of %s", u.Used, u.Max)
	}
	return dotted(line(bold(total)), line(name(u.Agent), words(" under "), name(u.Rule)), line(untrusted(u.Scope(), maxBudgetScope)))
}
