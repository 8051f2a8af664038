package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

type activityCmd struct {
	Agent   string `placeholder:"NAME" help:"Only this agent's work."`
	Kind    string `placeholder:"KIND" help:"Only question, answer, tool_call, notification, artifact, session or admin."`
	Session string `placeholder:"ID" help:"The timeline of one session."`
	Review  string `placeholder:"ID" help:"The timeline of one review."`
	Since   string `placeholder:"WHEN" help:"A duration such as 24h, or a time such as 2027-01-31T09:00:00Z. By default, 7 days."`
	Until   string `placeholder:"TIME" help:"Leave out what happened from this time on."`
	Limit   uint   `default:"50" placeholder:"N" help:"List this many at most (default: ${default}); 0 lists all."`
	JSON    bool   `help:"Print the events whole, as JSON."`
}

func (c *activityCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	filter := client.ActivityFilter{Agent: c.Agent, Kind: c.Kind, Session: c.Session, ReviewID: c.Review, Since: c.Since, Until: c.Until}
	var summary string
	page, err := everyPage(c.Limit, func(paging client.Paging) (*client.Page[client.Event], error) {
		filter.Paging = paging
		activity, err := api.Activity(ctx, filter)
		if err != nil {
			return nil, err
		}
		summary = cmp.Or(summary, activity.Summary)
		return &activity.Page, nil
	})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(&client.Activity{Page: *page, Summary: summary})
	case len(page.Items) == 0:
		return printLine("%s", cmp.Or(summary, "Nothing is on record for it."))
	case summary != "":
		if err := printLine("%s", summary); err != nil {
			return err
		}
	}
	rows := [][]string{{"WHEN", "WHO", "WHAT", "RESULT", "SUMMARY"}}
	for _, e := range page.Items {
		rows = append(rows, []string{localTime(e.At), e.Actor, e.Type, abridged(eventResult(e), 40), abridged(cmp.Or(e.Gist, e.Summary), 100)})
	}
	return printList(rows, page.Next())
}

func eventResult(e client.Event) string {
	switch {
	case e.Via == string(identity.ViaTerminal):
		return strings.TrimSpace(e.Choice + " (host-reported)")
	case e.Type == string(ledger.EventReleased):
		return "by grant"
	case e.Call == nil:
		return cmp.Or(e.Choice, e.Outcome)
	case e.Call.HostReported:
		return e.Outcome + " (host-reported)"
	case e.Call.Confined:
		return "by " + e.Call.SettledBy + " (confined)"
	case e.Call.SettledBy != "":
		return "by " + e.Call.SettledBy
	}
	return e.Outcome
}
