package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/visible"
)

type personCmd struct {
	Add      personAddCmd      `cmd:"" help:"Register someone. The first person takes the first admin's place."`
	Import   personImportCmd   `cmd:"" help:"Register the people of a list, as one change. With COUNTERSIGN_TOKEN it acts as that admin, from any machine."`
	Invite   personInviteCmd   `cmd:"" help:"Print the link with which someone first signs in, and register them if they are new. It takes COUNTERSIGN_TOKEN too."`
	Uninvite personUninviteCmd `cmd:"" help:"Revoke someone's invitation. It takes COUNTERSIGN_TOKEN too."`
	Confirm  personConfirmCmd  `cmd:"" help:"Vouch that an invitee or a newcomer is a person of their own. It takes COUNTERSIGN_TOKEN too."`
	Edit     personEditCmd     `cmd:"" help:"Change someone. What you leave out stays."`
	List     personListCmd     `cmd:"" help:"List everyone."`
	Remove   personRemoveCmd   `cmd:"" help:"Remove someone. The keys of the agents that they own are revoked."`
	Token    personTokenCmd    `cmd:"" help:"Make a token for the command line and the API, and print it this once."`
	Link     personLinkCmd     `cmd:"" help:"Print a link that signs someone in to the web page, once."`
	SignOut  personSignOutCmd  `cmd:"" help:"Revoke all of someone's tokens, links and browser sessions."`
}

type personName struct {
	Name string `arg:"" help:"The person's name."`
}

type personFlags struct {
	personName
	Admin    *bool        `negatable:"" help:"Whether they may change people, keys and the policy."`
	Team     []string     `placeholder:"TEAM" help:"A team that they are on. Repeat it for more. It replaces the earlier list; --team= empties it."`
	Accounts kong.Plugins `embed:""`
	Email    *string      `placeholder:"ADDRESS" help:"Matches single sign-on, and links a chat account whose platform has verified it."`
	DM       *bool        `name:"dm" negatable:"" help:"Whether their own agents' cards come by direct message."`
}

func (f personFlags) edit() identity.PersonEdit {
	edit := identity.PersonEdit{Admin: f.Admin, Accounts: accountsGiven(f.Accounts), Email: f.Email, DirectMessages: f.DM}
	if f.Team != nil {
		teams := slices.DeleteFunc(f.Team, func(team string) bool { return team == "" })
		edit.Teams = &teams
	}
	return edit
}

// administer runs an admin change as the operator, and shows what it did.
func administer(ctx context.Context, change func(*server.Installation) (review.Applied, error)) error {
	return operate(ctx, func(inst *server.Installation) error {
		applied, err := change(inst)
		if err != nil {
			return err
		}
		fmt.Println("Done:", visible.Line(applied.Change.Summary))
		if grants := applied.Change.Grants; grants != nil && grants.Ending.Count > 0 {
			fmt.Println(visible.Line(applied.Change.GrantNote()))
		}
		for _, warning := range applied.Warnings {
			fmt.Println(visible.Line(warning))
		}
		return nil
	})
}

type personAddCmd struct{ personFlags }

func (c personAddCmd) Run(ctx context.Context) error {
	return administer(ctx, func(inst *server.Installation) (review.Applied, error) {
		return inst.AddPerson(ctx, identity.Operator(), c.Name, c.edit())
	})
}

type personEditCmd struct {
	personFlags
	dryRunFlag
	Disconnect bool `help:"Untie them from their account at the identity provider."`
}

func (c personEditCmd) Run(ctx context.Context) error {
	return administer(ctx, func(inst *server.Installation) (review.Applied, error) {
		edit := c.edit()
		edit.Disconnect = c.Disconnect
		if err := c.preview(ctx, inst, c.Name, &edit); err != nil {
			return review.Applied{}, err
		}
		return inst.EditPerson(ctx, identity.Operator(), c.Name, edit)
	})
}

type personRemoveCmd struct {
	personName
	dryRunFlag
}

func (c personRemoveCmd) Run(ctx context.Context) error {
	return administer(ctx, func(inst *server.Installation) (review.Applied, error) {
		if err := c.preview(ctx, inst, c.Name, nil); err != nil {
			return review.Applied{}, err
		}
		return inst.RemovePerson(ctx, identity.Operator(), c.Name)
	})
}

type personListCmd struct{}

func (personListCmd) Run(ctx context.Context) error {
	return operate(ctx, func(inst *server.Installation) error {
		people, err := inst.Identity().People(ctx, identity.Operator())
		if err != nil {
			return err
		}
		header := []string{"NAME", "ADMIN", "TEAMS"}
		for _, on := range server.Platforms() {
			header = append(header, strings.ToUpper(on.Name))
		}
		rows := [][]string{append(header, "EMAIL", "DM", "SIGN-ON", "UNCONFIRMED")}
		yes := map[bool]string{true: "yes"}
		for _, p := range people {
			row := []string{p.Name, yes[p.Admin], strings.Join(p.Teams, ",")}
			for _, on := range server.Platforms() {
				row = append(row, p.Accounts[on.Name])
			}
			rows = append(rows, append(row, p.Email, yes[p.DirectMessages], p.SignOn.Subject, yes[p.Unconfirmed() != nil]))
		}
		return printTable(rows)
	})
}

// issue prints a credential alone on stdout, and what it is for on stderr.
func issue(ctx context.Context, name, note string, credential func(*identity.Directory, context.Context, identity.Actor, string) (string, error)) error {
	return operate(ctx, func(inst *server.Installation) error {
		secret, err := credential(inst.Identity(), ctx, identity.Operator(), name)
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, note)
		fmt.Println(secret)
		return nil
	})
}

type personTokenCmd struct {
	personName
	Label string `placeholder:"TEXT" help:"The token's name on their account page."`
}

func (c personTokenCmd) Run(ctx context.Context) error {
	return issue(ctx, c.Name, "Shown only this once. Use it as COUNTERSIGN_TOKEN, and never give it to an agent.",
		func(d *identity.Directory, ctx context.Context, actor identity.Actor, name string) (string, error) {
			return d.IssueNamedToken(ctx, actor, name, c.Label)
		})
}

type personLinkCmd struct{ personName }

func (c personLinkCmd) Run(ctx context.Context) error {
	return issue(ctx, c.Name, "This link signs in once, within an hour.", (*identity.Directory).IssueLink)
}

type personSignOutCmd struct{ personName }

func (c personSignOutCmd) Run(ctx context.Context) error {
	return operate(ctx, func(inst *server.Installation) error {
		if err := inst.Identity().RevokeCredentials(ctx, identity.Operator(), c.Name, ""); err != nil {
			return err
		}
		fmt.Println("Revoked.")
		return nil
	})
}
