package cli

import (
	"context"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

type grantCmd struct {
	List   grantListCmd   `cmd:"" help:"List the live grants, with their uses."`
	Revoke grantRevokeCmd `cmd:"" help:"End a grant at once."`
}

type grantListCmd struct {
	Agent   string `placeholder:"NAME" help:"Only this agent's."`
	Session string `placeholder:"ID" help:"Only those that hold in this session, standing ones included."`
	JSON    bool   `help:"Print the grants as JSON."`
}

func (c *grantListCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	grants, err := api.Grants(ctx, c.Agent, c.Session)
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(grants)
	case len(grants.Items) == 0:
		return printLine("No grant is live. `countersign answer ID approve --grant 1h` gives one.")
	}
	var all []string
	for _, g := range grants.Items {
		all = append(all, describeGrant(g))
	}
	return printText(strings.Join(all, "\n"))
}

// describeGrant gives each fact a line, since a row of a table would be several screens wide.
func describeGrant(g client.Grant) string {
	var s layout
	s.line("Grant", g.ID)
	scope := "Exact scope"
	if g.Wide {
		scope = "Wide scope"
	}
	s.line(scope, visible.Code(g.Scope))
	s.line("Agent", g.Agent)
	s.line("Device", visible.Code(g.Device))
	s.line("Workspace", visible.Code(g.Workspace))
	s.line("Session", visible.Code(g.Session))
	s.line("Given by", g.By+", "+localTime(g.CreatedAt))
	lasts, used := sheet.SpanTitle(review.GrantSpan(g.Span)), "Not yet"
	switch {
	case !g.LapsesAt.IsZero():
		lasts += ". If unused, it lapses " + localTime(g.LapsesAt)
	case !g.ExpiresAt.IsZero():
		lasts += ", until " + localTime(g.ExpiresAt)
	}
	if g.Uses > 0 {
		used = plural.Count(g.Uses, "time") + ", last " + localTime(g.LastUsedAt)
	}
	s.line("Lasts", lasts)
	s.line("Used", used)
	return s.String()
}

type grantRevokeCmd struct {
	ID string `arg:"" help:"The grant's ID, from 'grant list'."`
}

func (c *grantRevokeCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	grant, err := api.RevokeGrant(ctx, c.ID)
	if err != nil {
		return withFix(err)
	}
	return printLine("The grant %s has ended. %s", grant.ID, grant.EndReason)
}

// grantFlags are the flags that give the grants on offer.
func grantFlags(offer *client.SheetGrants) string {
	var spans []string
	for _, span := range review.GrantSpans() {
		spans = append(spans, string(span))
	}
	if len(offer.Always) > 0 {
		spans = append(spans, client.GrantAlways)
	}
	flags := "--grant " + strings.Join(spans, "|")
	if len(offer.Wide) > 0 {
		flags += " [--scope wide]"
	}
	return flags
}

// grantGiven tells a person which grant came with their approval.
func grantGiven(h *client.Hold, span review.GrantSpan) string {
	given := "You approved, and gave an exact grant"
	if h.GrantWide {
		given = "You approved, and gave a wide grant"
	}
	given += " for " + span.String() + "."
	if h.ReleasedOthers > 0 {
		given += " It also released " + plural.Count(h.ReleasedOthers, "waiting action") + "."
	}
	return given + " End it with: countersign grant revoke " + h.GrantID
}
