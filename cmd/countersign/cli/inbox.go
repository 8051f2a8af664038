package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type inboxCmd struct {
	All     bool   `xor:"which" help:"List what waits for anyone."`
	Decided bool   `xor:"which" help:"List what has closed, the latest first."`
	Agent   string `placeholder:"NAME" help:"Only this agent's."`
	Kind    string `placeholder:"KIND" help:"Only question, clarification, plan, action or admin_change."`
	Search  string `placeholder:"TEXT" help:"Only those with this text in the question, context or comment."`
	Limit   uint   `default:"50" placeholder:"N" help:"List this many at most (default: ${default}); 0 lists all."`
	JSON    bool   `help:"Print the reviews whole, as JSON."`
}

func (*inboxCmd) Help() string {
	return `Newest first, with long lines cut: read one whole with 'countersign get ID' before you answer it. Needs COUNTERSIGN_TOKEN.`
}

func (c *inboxCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	filter := client.ReviewFilter{Status: client.StatusOpen, Agent: c.Agent, Kind: c.Kind, Text: c.Search, Brief: !c.JSON}
	empty := "Nothing waits."
	switch {
	case c.Decided:
		filter.Status, empty = "closed", "Nothing has been decided."
	case !c.All:
		filter.ForMe, empty = true, "Nothing waits for you. --all lists what waits for others."
	}
	if c.Agent+c.Kind+c.Search != "" {
		empty = "Nothing matches. Try fewer of --agent, --kind and --search."
	}
	page, err := everyPage(c.Limit, func(paging client.Paging) (*client.Page[client.Review], error) {
		filter.Paging = paging
		return api.Reviews(ctx, filter)
	})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(page)
	case len(page.Items) == 0:
		return printLine("%s", empty)
	}
	rows := [][]string{{"ID", "ASKED", "FROM", "KIND", "CHOICES", "QUESTION"}}
	if c.Decided {
		rows[0][4] = "RESULT"
	}
	for _, r := range page.Items {
		rows = append(rows, inboxRow(&r))
	}
	return printList(rows, page.Next())
}

func inboxRow(r *client.Review) []string {
	kind := r.Kind
	if r.Hold != nil && r.Hold.TestBy != "" {
		kind = "TEST"
	}
	from := cmp.Or(r.Agent, r.Starter)
	if r.Hold != nil && r.Session.Device != "" {
		from += " on " + abridged(r.Session.Device, 40)
	}
	gist := r.Question
	if r.Hold != nil {
		gist = cmp.Or(r.Hold.Title, gist)
	}
	return []string{r.ID, localTime(r.CreatedAt), from, kind, abridged(choicesOrResult(r), 40), abridged(gist, 100)}
}

func choicesOrResult(r *client.Review) string {
	switch h := r.Hold; {
	case h != nil && !h.RanUnapprovedAt.IsZero():
		return "ran without approval"
	case h != nil && h.Void != "":
		return "approval void"
	case r.Open():
		return strings.Join(r.Choices, " / ")
	case r.Status == client.StatusAnswered:
		return r.AnsweredBy + ": " + cmp.Or(r.AnswerChoice, r.Status)
	}
	return r.Status
}
