package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

type inboxCmd struct {
	All     bool    `xor:"which" help:"List what waits for anyone."`
	Decided bool    `xor:"which" help:"List what has closed, the latest first."`
	Ended   *string `xor:"which" placeholder:"HOW" enum:"approved,denied,changes_requested,withdrawn,expired,superseded,void,lapsed" help:"List what has closed in one way: approved, denied, changes_requested, withdrawn, expired, superseded, void or lapsed."`
	Agent   string  `placeholder:"NAME" help:"Only this agent's."`
	Kind    string  `placeholder:"KIND" help:"Only question, clarification, plan, action or admin_change."`
	Search  string  `placeholder:"TEXT" help:"Only those with this text, such as a name, a label, a step or an amount."`
	Limit   uint    `default:"50" placeholder:"N" help:"List this many at most (default: ${default}); 0 lists all."`
	JSON    bool    `help:"Print the reviews whole, as JSON."`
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
	case c.Ended != nil:
		c.Decided, filter, empty = true, endedAs(filter, *c.Ended), "Nothing has ended that way."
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
		addColumn(rows, "GRANTS", page.Items, func(r *client.Review) []string { return grantsOffered(r.Hold, filter.ForMe) })
	}
	addColumn(rows, "NOTES", page.Items, func(r *client.Review) []string { return r.Marks })
	return printList(rows, page.Next())
}

func endedAs(filter client.ReviewFilter, ending string) client.ReviewFilter {
	f := review.Filter{}.EndedAs(ending)
	filter.Status, filter.Outcome, filter.Approval = cmp.Or(string(f.Status), "closed"), string(f.Outcome), string(f.Approval)
	return filter
}

// addColumn puts a column before the last, if any review has something for it.
func addColumn(rows [][]string, heading string, reviews []client.Review, words func(*client.Review) []string) {
	if !slices.ContainsFunc(reviews, func(r client.Review) bool { return len(words(&r)) > 0 }) {
		return
	}
	last := len(rows[0]) - 1
	rows[0] = slices.Insert(rows[0], last, heading)
	for i := range reviews {
		rows[i+1] = slices.Insert(rows[i+1], last, strings.Join(words(&reviews[i]), ", "))
	}
}

// grantsOffered names always only in a person's own list, since it is the owner's to give.
func grantsOffered(h *client.Hold, forMe bool) []string {
	if h == nil || h.GrantScope == "" {
		return nil
	}
	offers := []string{client.ScopeExact}
	if h.WideScope != "" {
		offers = append(offers, client.ScopeWide)
	}
	if h.MayStand && forMe {
		offers = append(offers, client.GrantAlways)
	}
	return offers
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
	return []string{r.ID, localTime(r.CreatedAt), from, kind, abridged(choicesOrResult(r), 40), gistOf(r)}
}

func gistOf(r *client.Review) string { return abridged(cmp.Or(r.Gist, r.Question), 100) }

func choicesOrResult(r *client.Review) string {
	switch h := r.Hold; {
	case h != nil && !h.RanUnapprovedAt.IsZero():
		return "ran without approval"
	case h != nil && h.Lapsed && h.Void != "":
		return "approval lapsed"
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
