package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type reviewArg struct {
	ID string `arg:"" help:"The review's ID."`
}

// Validate catches the empty variable that a failed command leaves in a script.
func (a reviewArg) Validate() error {
	if a.ID == "" {
		return errors.New("the review's ID is empty")
	}
	return nil
}

type getCmd struct {
	reviewArg
	Wait    bool          `help:"Wait for the answer, then print and exit as 'ask' does. Giving up leaves the review open."`
	Timeout time.Duration `placeholder:"D" help:"Wait as with --wait, but no longer than this."`
	JSON    bool          `help:"Print the review as JSON."`
}

func (*getCmd) Help() string {
	return `Prints the whole review, uncut, and exits 0 whatever its state. Takes COUNTERSIGN_KEY for an agent's own reviews, or COUNTERSIGN_TOKEN for any.`
}

func (c *getCmd) Run(ctx context.Context) error {
	if err := checkTimeout(c.Timeout); err != nil {
		return err
	}
	waits := c.Wait || c.Timeout > 0
	if !waits && !c.JSON {
		return c.show(ctx)
	}
	api, r, err := withEither(func(api *client.Client) (*client.Review, error) { return api.Get(ctx, c.ID, 0) })
	switch {
	case err != nil:
		return withFix(err)
	case waits:
		return waiter{api: api, timeout: c.Timeout, json: c.JSON}.await(ctx, r)
	}
	return printJSON(r)
}

func (c *getCmd) show(ctx context.Context) error {
	_, shown, err := withEither(func(api *client.Client) (*client.Sheet, error) { return api.Sheet(ctx, c.ID) })
	if err != nil {
		return withFix(err)
	}
	return printText(describe(shown))
}

// withEither calls with the agent's key, and with the person's token for a review that the key may not see.
func withEither[T any](call func(*client.Client) (*T, error)) (api *client.Client, r *T, err error) {
	err = errors.New("neither " + keyVariable + " nor " + tokenVariable + " is set: " +
		"make one on the server with `countersign key create NAME` or `countersign person token NAME`")
	for _, secret := range []string{keyVariable, tokenVariable} {
		if os.Getenv(secret) == "" {
			continue
		}
		api = connect(secret)
		if r, err = call(api); client.CodeOf(err) != client.CodeNotFound {
			break
		}
	}
	return api, r, err
}

type withdrawCmd struct {
	reviewArg
	JSON bool `help:"Print the review as JSON."`
}

func (c *withdrawCmd) Run(ctx context.Context) error {
	_, r, err := withEither(func(api *client.Client) (*client.Review, error) { return api.Withdraw(ctx, c.ID) })
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(r)
	}
	return printLine("Withdrew %s.", r.ID)
}
