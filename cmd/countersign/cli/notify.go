package cli

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type notifyCmd struct {
	Title        string `arg:"" help:"One line."`
	Body         string `placeholder:"TEXT" help:"The details."`
	Level        string `placeholder:"LEVEL" help:"info (the default), success, warning or error."`
	Digest       bool   `help:"Send it as an end-of-session summary."`
	JSON         bool   `help:"Print the notification as JSON instead of its ID."`
	sessionFlags `embed:""`
}

func (*notifyCmd) Help() string {
	return `It reaches chat and is stored. An agent may send 10 a minute. Needs COUNTERSIGN_KEY.

    countersign notify "Backup failed" --body "The disk is full." --level error`
}

func (c *notifyCmd) Run(ctx context.Context) error {
	api, err := agentClient()
	if err != nil {
		return err
	}
	send := api.Notify
	if c.Digest {
		send = api.Digest
	}
	sent, err := send(ctx, client.NotificationRequest{Title: c.Title, Body: c.Body, Level: c.Level, Session: c.info()})
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(sent)
	}
	return printLine("%s", sent.ID)
}
