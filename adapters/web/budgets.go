package web

import (
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/ledger"
)

const budgetsPath = "/budgets"

type budgetsPage struct {
	Budgets []budget.Usage
	List    listing
}

func showBudgets(v *visit) error {
	usages, err := v.feed.Budgets(v.ctx, v.actor, "")
	if err != nil {
		return err
	}
	rows := make([]row[budget.Usage], len(usages))
	for i, u := range usages {
		group := "1"
		if u.Spent() {
			group = "0"
		}
		rows[i] = row[budget.Usage]{u, group + " " + u.Agent + " " + u.Rule + " " + u.Key + " " + u.Account, []string{u.Agent, u.Rule, u.Key}}
	}
	var page budgetsPage
	page.Budgets, page.List = browse(v, budgetsPath, rows)
	shown := interest{paced: topicKinds("", ledger.EventsToolCall)}
	return v.show("budgets", frame{Title: "Budgets", Section: "grants", Source: page.List.At(budgetsPath), Interest: shown, Page: page})
}
