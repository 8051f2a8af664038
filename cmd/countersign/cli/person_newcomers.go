package cli

import (
	"context"
	"os"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/visible"
)

// asAdminOrOperator goes through the API where a person's token is set, and else straight to the database.
func asAdminOrOperator(ctx context.Context, admin func(*client.Client) error, operator func(*server.Installation) error) error {
	if os.Getenv(tokenVariable) != "" {
		return withFix(admin(connect(tokenVariable)))
	}
	return operate(ctx, operator)
}

type personImportCmd struct {
	File string `arg:"" help:"CSV with headings, or a line for each with name, email, teams. - is standard input."`
}

func (c personImportCmd) Run(ctx context.Context) error {
	// One byte over the limit is enough for the list to be refused.
	list, err := readText(c.File, joining.MaxListBytes+1)
	if err != nil {
		return err
	}
	// JSON would replace bytes that are not UTF-8, and so hide them from the server.
	if _, err := joining.ReadList(string(list), server.Platforms()); err != nil {
		return err
	}
	return asAdminOrOperator(ctx, func(api *client.Client) error {
		applied, err := api.ImportPeople(ctx, string(list))
		if err != nil {
			return err
		}
		return printAdded(applied.Diff, applied.Warnings, applied.Review)
	}, func(inst *server.Installation) error {
		applied, err := inst.ImportPeople(ctx, identity.Operator(), string(list))
		if err != nil {
			return err
		}
		return printAdded(applied.Change.Diff, applied.Warnings, nil)
	})
}

func printAdded(diff string, warnings []string, pending *client.Review) error {
	for _, warning := range warnings {
		remark("Warning: %s", warning)
	}
	result := "Done: they are registered."
	if pending != nil {
		result = "Nothing has changed yet: " + pending.ID + " waits for a second admin. " + pending.URL
	}
	var lines strings.Builder
	for line := range strings.Lines(diff) {
		if person, added := strings.CutPrefix(line, `+"`); added {
			lines.WriteString(`"` + person)
		}
	}
	return printText(visible.Code(lines.String()) + visible.Line(result) + "\n")
}

type personInviteCmd struct {
	personName
	Admin bool     `help:"For someone new: they may change people, keys and the policy."`
	Team  []string `placeholder:"TEAM" help:"For someone new: a team that they are on. Repeat it for more."`
	Email string   `placeholder:"ADDRESS" help:"For someone new: their email address."`
}

func (c personInviteCmd) Run(ctx context.Context) error {
	show := func(invitation client.Invitation) error {
		remark("Send this to %s alone. It signs them in once, until %s.", invitation.Name, localTime(invitation.ExpiresAt))
		if r := invitation.Review; r != nil {
			remark("It works once a second admin has approved %s. %s", r.ID, r.URL)
		}
		return printLine("%s", invitation.URL)
	}
	return asAdminOrOperator(ctx, func(api *client.Client) error {
		invitation, err := api.Invite(ctx, client.NewPerson{Name: c.Name, Admin: c.Admin, Teams: c.Team, Email: c.Email})
		if err != nil {
			return err
		}
		remark("You and they count as one person until another admin confirms them.")
		return show(*invitation)
	}, func(inst *server.Installation) error {
		made, _, err := inst.Invite(ctx, identity.Operator(), c.Name, identity.Given(c.Admin, c.Team, c.Email))
		if err != nil {
			return err
		}
		return show(client.Invitation{Name: made.Name, URL: made.URL, ExpiresAt: made.ExpiresAt})
	})
}

type personUninviteCmd struct{ personName }

func (c personUninviteCmd) Run(ctx context.Context) error {
	err := asAdminOrOperator(ctx,
		func(api *client.Client) error { return api.RevokeInvitation(ctx, c.Name) },
		func(inst *server.Installation) error {
			return inst.Identity().RevokeInvitation(ctx, identity.Operator(), c.Name)
		})
	if err != nil {
		return err
	}
	return printLine("Revoked.")
}

type personConfirmCmd struct{ personName }

func (c personConfirmCmd) Run(ctx context.Context) error {
	err := asAdminOrOperator(ctx, func(api *client.Client) error {
		_, err := api.ConfirmPerson(ctx, c.Name)
		return err
	}, func(inst *server.Installation) error {
		_, err := inst.ConfirmPerson(ctx, identity.Operator(), c.Name)
		return err
	})
	if err != nil {
		return err
	}
	return printLine("%s counts as a person of their own.", c.Name)
}
