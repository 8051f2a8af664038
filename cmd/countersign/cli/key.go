package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/visible"
)

type keyCmd struct {
	Create keyCreateCmd `cmd:"" help:"Make an agent's key, and print it this once."`
	List   keyListCmd   `cmd:"" help:"List the keys."`
	Edit   keyEditCmd   `cmd:"" help:"Change who owns an agent."`
	Revoke keyRevokeCmd `cmd:"" help:"Revoke an agent's keys at once. With its last key, its open reviews, approvals and grants end."`
}

func (keyCmd) Help() string {
	return "Where the server's database is not, create, list and revoke take COUNTERSIGN_TOKEN. Anyone can so manage the keys of their own agents."
}

type ownershipFlags struct {
	Owner   string `xor:"ownership" placeholder:"PERSON" help:"Who starts this agent. They are asked where no rule names approvers, and can't approve where one does."`
	Service bool   `xor:"ownership" help:"Nobody starts this agent, so no owner is barred from approving."`
}

func (f ownershipFlags) ownership() identity.Ownership {
	return identity.Ownership{Owner: f.Owner, Service: f.Service}
}

type keyCreateCmd struct {
	Name string `arg:"" help:"The agent's name. \"instance\" is the shared key."`
	ownershipFlags
	Harness bool `help:"Make the agent's second key, for its hook, wrapper or gate. It vouches for intent and outcomes, so keep it from the model."`
	Replace bool `help:"Revoke the agent's present key of this sort. Its reviews, approvals and grants stay."`
}

func (c keyCreateCmd) Run(ctx context.Context) error {
	return atKeyDesk(ctx, func(desk keyDesk) error {
		key, err := desk.CreateKey(ctx, client.KeyRequest{Name: c.Name, Ownership: client.Ownership(c.ownership()), Harness: c.Harness, Replace: c.Replace})
		if err != nil {
			return withFix(err)
		}
		fmt.Fprintf(os.Stderr, "The key of %s, shown only this once. Give it to the agent as COUNTERSIGN_KEY.\n", visible.Line(key.Name))
		fmt.Println(key.Secret)
		return nil
	})
}

type keyListCmd struct{}

func (keyListCmd) Run(ctx context.Context) error {
	return atKeyDesk(ctx, func(desk keyDesk) error {
		keys, err := everyPage(0, func(p client.Paging) (*client.Page[client.Key], error) { return desk.Keys(ctx, p) })
		if err != nil {
			return err
		}
		rows := [][]string{{"AGENT", "KEY", "SORT", "OWNER", "CREATED", "LAST USED", "REVOKED", "MADE BY"}}
		for _, key := range keys.Items {
			sort, owner := "plain", key.Owner
			if key.Harness {
				sort = "harness"
			}
			if key.Service {
				owner = "(service)"
			}
			rows = append(rows, []string{key.Name, key.Hint + "…", sort, owner, stamp(key.CreatedAt), stamp(key.LastUsedAt), stamp(key.RevokedAt), key.MadeBy})
		}
		return printTable(rows)
	})
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

type keyEditCmd struct {
	Name string `arg:"" help:"The agent's name."`
	ownershipFlags
	NoOwner bool `xor:"ownership" help:"Take the owner or the service mark away."`
}

func (c keyEditCmd) Run(ctx context.Context) error {
	if c.ownership() == (identity.Ownership{}) && !c.NoOwner {
		return fmt.Errorf("say who owns %s: --owner PERSON, --service or --no-owner", c.Name)
	}
	return administer(ctx, func(inst *server.Installation) (review.Applied, error) {
		return inst.SetKeyOwner(ctx, identity.Operator(), c.Name, c.ownership())
	})
}

type keyRevokeCmd struct {
	Name    string `arg:"" help:"The agent's name."`
	Harness bool   `help:"Revoke its harness key alone."`
}

func (c keyRevokeCmd) Run(ctx context.Context) error {
	return atKeyDesk(ctx, func(desk keyDesk) error {
		if err := desk.RevokeKey(ctx, c.Name, c.Harness); err != nil {
			return withFix(err)
		}
		fmt.Println("Revoked.")
		return nil
	})
}
