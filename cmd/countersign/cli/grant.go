package cli

import "context"

type grantCmd struct {
	List   grantListCmd   `cmd:"" help:"List the live grants."`
	Revoke grantRevokeCmd `cmd:"" help:"End a grant at once."`
}

type grantListCmd struct {
	Agent   string `placeholder:"NAME" help:"Only this agent's."`
	Session string `placeholder:"ID" help:"Only this session's."`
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
	rows := [][]string{{"ID", "AGENT", "BY", "UNTIL", "SESSION", "WORKSPACE", "SCOPE"}}
	for _, g := range grants.Items {
		until := "the thread ends"
		if !g.ExpiresAt.IsZero() {
			until = localTime(g.ExpiresAt)
		}
		rows = append(rows, []string{g.ID, g.Agent, g.By, until, g.Session, g.Workspace, g.Scope})
	}
	return printList(rows, grants.Next())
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
