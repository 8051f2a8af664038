package hook

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

// A hook that waits can show nothing. So where a person watches the terminal, it does not wait at once:
// it has the host prompt them if they may decide, and otherwise denies once, to say who decides and where.

const maxShownRunes = 300

// terminalDialect is how a host deals with the person at its terminal.
type terminalDialect struct {
	// watched reports whether a person sees our messages on this call, in a mode in which the host asks them things.
	watched func(e *event, getenv func(string) string) bool
	// sharesTerminal is for a host that does not say whether it is watched, but lets its hooks write to its terminal.
	sharesTerminal bool
	// hidesExit says that the host's own prompt may be about leaving a sandbox, of which the call gave no sign.
	hidesExit bool
	// ending says how a call ended of which no event tells. It is nil while that is not known.
	ending func(c *carrier, callID string) *ending

	// The rest is set only for a host that is sure to prompt when we ask it to, and lets a hook answer that prompt too.

	// status says whether the host shows a prompt now.
	status func(e *event, getenv func(string) string) promptStatus
	// batch lists the calls of an event that follows a batch.
	batch func(e *event) []batchCall
}

func (c *carrier) watched() bool {
	return c.options.terminal && c.host.terminal.watched != nil && c.host.terminal.watched(c.event, c.getenv)
}

// tracksCalls reports whether the host tells us of each call's end, even if it never ran.
func (c *carrier) tracksCalls() bool {
	return c.options.terminal && c.host.terminal.batch != nil
}

// turnToTerminal returns the answer that brings waiting reviews to the terminal. It is nil if the hook has to wait for them.
func (c *carrier) turnToTerminal(ctx context.Context, reviews ...*client.Review) *answer {
	open := slices.DeleteFunc(slices.Clone(reviews), func(r *client.Review) bool { return !r.Open() })
	if len(open) == 0 || c.event.Name == permissionRequest || !c.watched() {
		return nil
	}
	if !slices.ContainsFunc(open, func(r *client.Review) bool { return !r.OwnerDecides }) {
		if asked := c.askHost(ctx, reviews); asked != nil {
			return asked
		}
	}
	return c.announce(ctx, open)
}

// heldAtTerminal is turnToTerminal for an action.
func (c *carrier) heldAtTerminal(ctx context.Context, held *client.Verdict) *answer {
	switch {
	case c.besidePrompt:
		// The prompt is for the review that has just ended. It must not stand for this one.
		c.leave(ctx, held.ReviewID)
		return new(deny("Countersign did not run this: no approval holds for it as things are now. It waits as a fresh proposal: %s. "+
			"If it is still what you mean, retry the same call.", link(held)))
	case !c.watched() && !c.writesToTerminal() && !c.heldUnseen():
		return nil
	}
	review, err := promptly(ctx, func(ctx context.Context) (*client.Review, error) { return c.api.Get(ctx, held.ReviewID, 0) })
	if err != nil {
		return nil // The wait rides out an outage.
	}
	if c.writesToTerminal() && review.Open() {
		c.writeBanner(review)
	}
	if c.heldUnseen() && review.Open() {
		c.memory.unseen().keep(review.ID, waitsFor(review))
	}
	return c.turnToTerminal(ctx, review)
}

// heldUnseen reports whether the call is a subagent's, of which the terminal shows nothing.
func (c *carrier) heldUnseen() bool { return c.tracksCalls() && c.event.AgentID != "" }

// showUnseen has an event of the main agent tell the user of the subagents' calls that wait.
func (c *carrier) showUnseen(a answer) answer {
	if e := c.event; c.tracksCalls() && e.AgentID == "" && (e.stage == afterCall || e.stage == prompted) {
		a.warning = paragraphs(append(c.memory.unseen().takeAll(), a.warning)...)
	}
	return a
}

func (c *carrier) writesToTerminal() bool {
	return c.options.terminal && c.host.terminal.sharesTerminal && c.openTerminal != nil
}

// writeBanner writes over the screen's top line, since the host keeps drawing over all that is near the cursor.
func (c *carrier) writeBanner(r *client.Review) {
	const toTopLine, andBack = "\x1b7\x1b[H\x1b[2K\x1b[7m", "\x1b[0m\x1b8"
	if screen, err := c.openTerminal(); err == nil {
		_, _ = io.WriteString(screen, toTopLine+waitsFor(r)+andBack)
		_ = screen.Close()
	}
}

func waitsFor(r *client.Review) string {
	return "Countersign waits for " + shownLine(r.WaitsFor) + ": " + visible.Line(r.URL)
}

// askHost has the host show its own prompt. It is nil unless the answer there will reach the record.
func (c *carrier) askHost(ctx context.Context, reviews []*client.Review) *answer {
	if !c.tracksCalls() || c.event.ToolUseID == "" {
		return nil
	}
	if me, err := promptly(ctx, c.api.Me); err != nil || !me.Harness {
		return nil
	}
	a := answer{ask: true, reason: "Answer here, or at " + reviews[0].URL}
	if hold := reviews[0].Hold; hold != nil {
		a.reason = holdSummary(hold) + "\n" + a.reason
		if !c.fitInput(&a, reviews[0]) {
			return nil
		}
	}
	asked := c.openCall(a)
	for _, r := range reviews {
		asked.Reviews = append(asked.Reviews, r.ID)
	}
	asked.Questions = c.questions
	if !c.calls().keep(asked) {
		return nil
	}
	return &a
}

// holdSummary says why people are asked. Parts of it come from the agent's call, so each is kept to one short line.
func holdSummary(hold *client.Hold) string {
	lines := []string{"Countersign holds this call."}
	for _, fact := range [][2]string{{"Why", hold.Reason}, {"Take care", hold.Boundary}, {"Needs", strings.Join(hold.Needs, ", ")}} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+shownLine(fact[1]))
		}
	}
	return strings.Join(lines, "\n")
}

func shownLine(text string) string { return visible.Line(clip.Line(text, maxShownRunes)) }

// fitInput has the prompt offer a call as an approval would run it. It reports false if the prompt can't.
func (c *carrier) fitInput(a *answer, r *client.Review) bool {
	tool, err := c.toolCall()
	leaves := c.opensSandbox(&client.Verdict{Needs: strings.Join(r.Hold.Needs, ",")})
	switch {
	case err != nil, leaves && tool.kind != shellTool, !leaves && c.askedToLeave != nil:
		return false
	case !leaves && c.sandboxed() && c.event.command() != "" && c.watchRepository() != nil:
		return false
	case tool.kind != shellTool:
		a.input, err = c.inSession(tool)
		return err == nil
	}
	description := "Countersign: " + r.URL
	if leaves {
		description = a.reason // The host then drops our reason, and still shows this.
	}
	a.input, err = withField(tool.input, "description", description)
	if err == nil && leaves {
		a.input, err = unsandboxed(a.input)
	}
	return err == nil
}

// announce denies a call once, since only then does the host show a message. The retry waits.
func (c *carrier) announce(ctx context.Context, open []*client.Review) *answer {
	var lines []string
	for _, r := range open {
		if told := c.memory.announced(); told.recall(r.ID) == "" && told.keep(r.ID, "yes") {
			lines = append(lines, waitsFor(r))
			if r.Kind == client.KindAction {
				c.leave(ctx, r.ID)
			}
		}
	}
	if lines == nil {
		return nil
	}
	notice := strings.Join(lines, "\n")
	return &answer{notice: notice, reason: notice + "\nNobody has refused this call, and the user now has that link. " +
		"Send the same call again now: it then waits for the decision."}
}
