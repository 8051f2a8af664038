package cli

import (
	"context"
	"errors"
	"os"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pause"
)

// exitStillPaused keeps `resume AGENT && ...` from going on while another pause holds.
const exitStillPaused = 1

type pauseFlags struct {
	// Agent is a pointer so that an unset variable, as in `resume "$AGENT"`, can't come to mean all agents.
	Agent  *string `arg:"" optional:"" help:"The agent. Without one, all agents, which takes an admin."`
	Reason string  `placeholder:"TEXT" help:"Why. It goes to the channel and on record, and a paused agent is told."`
}

const pauseCredentials = `Needs the COUNTERSIGN_TOKEN of the agent's owner or an admin. On the server, with no token or key set, it acts on the database as the operator.`

type pauseCmd struct {
	pauseFlags
	List bool `help:"Pause nothing, and list the pauses that hold. Needs COUNTERSIGN_TOKEN."`
}

func (*pauseCmd) Help() string { return pauseCredentials }

func (c *pauseCmd) Run(ctx context.Context) error {
	if c.List {
		return listPauses(ctx)
	}
	_, err := c.change(ctx, (*client.Client).Pause, (*review.Engine).Pause)
	return err
}

type resumeCmd struct{ pauseFlags }

func (*resumeCmd) Help() string {
	return "It says which pauses still hold, and exits 1 if the agent stays paused. " + pauseCredentials
}

func (c *resumeCmd) Run(ctx context.Context) error {
	paused, err := c.change(ctx, (*client.Client).Resume, (*review.Engine).Resume)
	if err == nil && paused {
		return exitStatus(exitStillPaused)
	}
	return err
}

type (
	pauseByAPI      func(*client.Client, context.Context, client.PauseRequest) (*client.PauseChange, error)
	pauseOnDatabase func(*review.Engine, context.Context, identity.Actor, string, string) (pause.Change, error)
)

func (f pauseFlags) change(ctx context.Context, byAPI pauseByAPI, onDatabase pauseOnDatabase) (paused bool, err error) {
	request := client.PauseRequest{Reason: f.Reason}
	if f.Agent != nil {
		if request.Agent = *f.Agent; request.Agent == "" {
			return false, errors.New("the agent's name is empty: name an agent, or leave it out to mean all of them")
		}
	}
	// Whoever has a key or a server's address meant that server, and must not be told that some local database is paused.
	if os.Getenv(tokenVariable)+os.Getenv(keyVariable)+os.Getenv(urlVariable) == "" {
		err = operateOnRecord(ctx, func(inst *server.Installation) error {
			changed, err := onDatabase(inst.Engine, ctx, identity.Operator(), request.Agent, request.Reason)
			if paused = changed.Paused(); err != nil {
				return err
			}
			return printLine("%s", changed)
		})
		return paused, err
	}
	api, err := personClient()
	if err != nil {
		return false, err
	}
	changed, err := byAPI(api, ctx, request)
	if err != nil {
		return false, withFix(err)
	}
	return changed.Paused, printLine("%s", changed.Text)
}

func listPauses(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	pauses, err := api.Pauses(ctx)
	switch {
	case err != nil:
		return withFix(err)
	case len(pauses.Items) == 0:
		return printLine("No agent is paused.")
	}
	rows := [][]string{{"AGENT", "SINCE", "BY", "AS", "REASON"}}
	for _, p := range pauses.Items {
		rows = append(rows, []string{pause.Whom(p.Agent), localTime(p.At), p.By, p.Rank, p.Reason})
	}
	return printList(rows, "")
}

// remarkOnPauses heads a person's list with the pauses that hold.
func remarkOnPauses(ctx context.Context, api *client.Client) error {
	pauses, err := api.Pauses(ctx)
	if err != nil {
		return withFix(err)
	}
	for _, p := range pauses.Items {
		remark("Paused: %s", p.Text)
	}
	return nil
}
