package cli

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type awayCmd struct {
	Until   string `arg:"" optional:"" help:"Your last day away, such as 2027-01-10, which ends at 23:59:59 UTC; or a time with its zone; or off, to come back. Without it, say whether you are away."`
	StandIn string `placeholder:"NAME" help:"Who may answer what your own agents ask of you."`
	JSON    bool   `help:"Print your absence as JSON."`
}

func (c *awayCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	var now *client.Absence
	switch {
	case c.Until == "off" && c.StandIn != "":
		return errors.New("--stand-in goes with a date. Leave it out to come back")
	case c.Until == "off":
		now, err = api.ComeBack(ctx)
	case c.Until == "" && c.StandIn == "":
		now, err = api.Absence(ctx)
	default:
		now, err = api.GoAway(ctx, client.AwayRequest{Until: c.Until, StandIn: c.StandIn})
	}
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(now)
	case !now.Away:
		return printLine("You are here, and get your pings.")
	case now.StandIn == "":
		return printLine("You are away until %s, with no stand-in. `countersign away off` ends that.", localTime(now.Until))
	}
	return printLine("You are away until %s, and %s stands in. `countersign away off` ends that.", localTime(now.Until), now.StandIn)
}
