package hook

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// keepMessages stores people's messages as soon as they arrive. The server gives each once, and this start
// of the hook may be killed, or end with a reply that the model does not read.
func (c *carrier) keepMessages(messages []client.Message) {
	if len(messages) > 0 {
		c.keepUntold(client.MessagesNote(messages))
	}
}

// keepMessagesOf keeps a verdict's messages. Without a state folder they would not survive a wait that is cut short,
// so they go back to the server, and come again with the next verdict.
func (c *carrier) keepMessagesOf(ctx context.Context, v *client.Verdict) {
	if messages := v.Messages.All(); !waits(v) {
		c.keepMessages(messages)
	} else if len(messages) > 0 && !c.memory.keepUntold(client.MessagesNote(messages)) {
		c.api.GiveBack(ctx, v)
	}
}

func (c *carrier) keepUntold(note string) {
	if !c.memory.keepUntold(note) {
		c.unsaved = append(c.unsaved, note)
	}
}

// collectMessages is for a call that people answer in a review, since no verdict brings messages then.
func (c *carrier) collectMessages(ctx context.Context) {
	if c.session.ID == "" || c.event.Name == permissionRequest {
		return // That reply could not carry them, so they wait for a verdict.
	}
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	messages, _ := c.api.CollectMessages(ctx, c.session.ID) // If this fails, they come with the next verdict.
	c.keepMessages(messages)
}

// modelReads reports whether the host shows the model the text of this answer.
func (c *carrier) modelReads(a answer) bool {
	switch e := c.event; {
	case e.stage != beforeCall:
		return e.stage != ended && (c.host.dropsNote == nil || !c.host.dropsNote(e))
	case a.ask:
		return false // It reads nothing if the user refuses.
	case a.allow:
		return c.host.takesNotes && e.Name != permissionRequest
	}
	return true
}

// canceled reports whether the host has ended the call, and so no longer reads our reply.
func canceled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// tell adds all that waits for the model to an answer that the model will read. Otherwise it goes on waiting.
func (c *carrier) tell(ctx context.Context, a answer) answer {
	if canceled(ctx) || !c.modelReads(a) {
		// passNoteOn has stored the note of an answer that has a verdict.
		if a.note != "" && a.verdict == nil {
			c.keepUntold("About your earlier call of " + c.event.Tool + ":\n" + a.note)
			a.note = ""
		}
		return a
	}
	// Claude Code drops the whole reply if edited input does not fit the tool, so messages wait for the next one.
	if a.verdict != nil && a.verdict.Action != nil && len(c.unsaved) == 0 {
		return a
	}
	untold := paragraphs(append(c.memory.takeUntold(), c.unsaved...)...)
	if untold != "" && c.event.AgentID != "" {
		untold += "\n\nThe agent that started you won't see this, so repeat it in your report."
	}
	if c.event.stage == beforeCall && !a.allow {
		a.reason = paragraphs(a.reason, untold)
	} else {
		a.note = paragraphs(a.note, untold)
	}
	return a
}

// passNoteOn sees to it that the model learns what people changed in an allowed call, and what they wrote.
// It goes with the allow, or else with the event after the call. If neither can carry an edit or a message, the call is held back.
func (c *carrier) passNoteOn(tool call, allowed answer) answer {
	v := allowed.verdict
	allowed.note = paragraphs(v.EditNote(), v.CommentNote())
	if c.event.ToolUseID == "" && v.Action == nil {
		c.forgetCall(tool) // The same call may have been edited before, and never have run.
	}
	if c.modelReads(allowed) {
		return allowed
	}
	if allowed.note != "" {
		c.memory.keep(noteForModel+c.callID(tool), allowed.note)
	}
	// At its prompt, the host would ask again whether the edited command may leave the sandbox.
	askedAgain := c.besidePrompt && v.Action != nil && c.opensSandbox(v)
	if untoldEdit := c.event.headless && v.Action != nil && c.firstToTell(v); untoldEdit || askedAgain || len(c.unsaved) > 0 {
		return holdBack(v)
	}
	return allowed
}

// holdBack denies an allowed call once, since a model always reads a denial.
func holdBack(v *client.Verdict) answer {
	changes := ""
	if v.Action != nil {
		changes = v.Editor() + " edited it. Send it as you did before, and it runs with these changes:\n" + v.ChangeList()
	}
	return deny("%s", paragraphs("Countersign allowed this call, but has not run it yet, so that you read this first. "+
		"If you still mean to go on, send the same call again: any approval of it still holds.", changes, v.CommentNote()))
}
