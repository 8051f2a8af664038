package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	// recordLimit keeps a slow server from holding up the agent over an event that decides nothing.
	recordLimit    = 5 * time.Second
	maxIntentRunes = 32000

	noteLostPrompt = "lost prompt"
	// lostIntent replaces an intent that the user may have taken back since.
	lostIntent = "(The user's latest prompt could not be recorded.)"
)

// recordPrompt starts a turn, and makes the user's words the session's intent.
func (c *carrier) recordPrompt(ctx context.Context) error {
	// A subagent's prompt was written by a model.
	if c.session.ID == "" || c.event.AgentID != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	session := c.session
	session.Turn = cmp.Or(session.Turn, rand.Text())
	// Wake-ups and notices arrive as prompts too, and the model may have written those.
	if source := c.event.PromptSource; source != "" && source != "user" && source != "sdk" {
		_, err := c.api.PutSession(ctx, session)
		return err
	}
	session.Intent = cmp.Or(clip.Prose(strings.TrimSpace(c.event.Prompt), maxIntentRunes), lostIntent)
	if _, err := c.api.PutSession(ctx, session); err != nil {
		c.memory.keep(noteLostPrompt, "yes")
		return err
	}
	c.memory.forget(noteLostPrompt)
	return nil
}

func (c *carrier) endSession(ctx context.Context) error {
	c.memory.tidy()
	if c.session.ID == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	if err := c.api.EndSession(ctx, c.session.ID); client.CodeOf(err) != client.CodeNotFound {
		return err
	}
	return nil
}
