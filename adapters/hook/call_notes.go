package hook

import (
	"errors"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// The notes that an allow leaves in memory for the event after its call. Each name is a prefix.
const (
	// noteForModel + a call's ID holds what the model is to be told.
	noteForModel = "comment "
	// noteOriginal + an edited call's ID holds the fingerprint of its original, which must not run.
	noteOriginal = "original "
	// noteEditedFrom + an edited call's fingerprint holds the ID under which it was allowed. It is for events that name no call.
	noteEditedFrom = "edited from "
)

// rememberEdit leaves what traceEdit needs. The prompt tool can do without, since no event follows it.
func (c *carrier) rememberEdit(original, edited call) error {
	id := c.callID(original)
	kept := c.memory.keep(noteOriginal+id, c.fingerprint(original))
	if c.event.ToolUseID == "" {
		kept = kept && c.memory.keep(noteEditedFrom+c.fingerprint(edited), id)
	}
	if !kept && !c.event.headless {
		return errors.New("it was edited, and the hook can't keep its note of that. A person has to give the hook a --state-dir that it can write")
	}
	return nil
}

// forgetCall drops the notes on a call that did not run.
func (c *carrier) forgetCall(tool call) {
	id := c.callID(tool)
	c.memory.forget(noteOriginal + id)
	c.memory.forget(noteForModel + id)
}

// traceEdit ties the report of a call that people edited to its allow, though the host now names other input.
// It reports whether the host has run the original after all, as it may when another hook changes input too.
func (c *carrier) traceEdit(report *client.CallReport) (ranOriginal bool) {
	ran := report.AskedAs
	if id := c.memory.take(noteEditedFrom + ran); id != "" {
		report.AskedAs = id
		if c.event.ToolUseID == "" {
			report.CallID = id
		}
	}
	for _, id := range []string{report.AskedAs, report.CallID} {
		ranOriginal = c.memory.take(noteOriginal+id) == ran || ranOriginal
	}
	return ranOriginal && report.Outcome != client.CallDenied
}
