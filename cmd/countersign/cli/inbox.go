package cli

import (
	"cmp"
	"context"
	"slices"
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
	if err == nil {
		err = remarkOnPauses(ctx, api)
	}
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
	if !c.Decided {
		rows = withGrants(rows, page.Items, filter.ForMe)
	}
	return printList(rows, page.Next())
}

// withGrants adds a column for the grants on offer, if there are any. Always is the owner's to give, so it shows only in their own list.
func withGrants(rows [][]string, reviews []client.Review, forMe bool) [][]string {
	if !slices.ContainsFunc(reviews, func(r client.Review) bool { return r.Hold != nil && r.Hold.GrantScope != "" }) {
		return rows
	}
	last := len(rows[0]) - 1
	rows[0] = slices.Insert(rows[0], last, "GRANTS")
	for i, r := range reviews {
		var offers []string
		if h := r.Hold; h != nil && h.GrantScope != "" {
			offers = []string{client.ScopeExact}
			if h.WideScope != "" {
				offers = append(offers, client.ScopeWide)
			}
			if h.MayStand && forMe {
				offers = append(offers, client.GrantAlways)
			}
		}
		rows[i+1] = slices.Insert(rows[i+1], last, strings.Join(offers, ", "))
	}
	return rows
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
	case h != nil && !h.HostRefusedAt.IsZero():
		return "refused by the host"
	case h != nil && len(h.ReleasedBy) > 0:
		return "covered by a grant from " + r.AnsweredBy
	case r.HostReported:
		return "host-reported: " + cmp.Or(r.AnswerChoice, r.Status)
	case r.Open():
		return strings.Join(r.Choices, " / ")
	case r.Status == client.StatusAnswered:
		return r.AnsweredBy + ": " + cmp.Or(r.AnswerChoice, r.Status)
	}
	return r.Status
}
