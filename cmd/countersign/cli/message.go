package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type messageCmd struct {
	Session string `arg:"" help:"The session's ID, as 'get ID' shows it for one of its reviews."`
	Text    string `arg:"" help:"What to tell the agent."`
	Agent   string `placeholder:"NAME" help:"Whose session. By default, the newest of that ID."`
	JSON    bool   `help:"Print the message as JSON."`
}

func (*messageCmd) Help() string {
	return `The agent gets it once, under your name, with its next verdict or answer. It approves nothing. Needs the COUNTERSIGN_TOKEN of the agent's owner, or of someone who could approve one of the session's reviews.

    countersign message s1 "Leave the billing tables alone."`
}

func (c *messageCmd) Run(ctx context.Context) error {
	if c.Session == "" {
		return errors.New("the session's ID is empty")
	}
	api, err := personClient()
	if err != nil {
		return err
	}
	sent, err := api.SendMessage(ctx, c.Agent, c.Session, c.Text)
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(sent)
	}
	return printLine("The agent gets your message with its next verdict or answer.")
}

// passOnMessages tells an agent what people wrote to a review's session, and returns that.
func passOnMessages(ctx context.Context, api *client.Client, r *client.Review) []client.Message {
	collecting, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	messages := api.MessagesBeside(collecting, r)
	if len(messages) > 0 {
		fmt.Fprintln(os.Stderr, client.MessagesNote(messages))
	}
	return messages
}

// printWithMessages prints a review as JSON, with the messages as one more field.
func printWithMessages(r *client.Review, messages []client.Message) error {
	var encoded bytes.Buffer
	if err := webhook.Encode(&encoded, r); err != nil {
		return err
	}
	return printJSON(&struct {
		Review   jsontext.Value   `json:",embed"`
		Messages []client.Message `json:"messages,omitempty"`
	}{encoded.Bytes(), messages})
}
