package hook

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/readguard"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// repositoryDoubt is how long a .git counts as the agent's own, once it has run a command where there was none.
const repositoryDoubt = 30 * 24 * time.Hour

var errNotAlone = errors.New("a status read leaves unasked only on a line of its own, with no more than filters such as head, grep or jq, " +
	"and with no output file. git pull, glab, docker compose and npm never do: use git fetch and then git merge, or docker ps")

// loneReads is nil unless the call is a line of status reads that could leave the sandbox unasked.
func (c *carrier) loneReads() *facts.LoneReads {
	shell, err := c.translator().shell(call{input: c.event.Input})
	if err != nil || c.event.toolKind() == patchTool {
		return nil
	}
	f, err := facts.Of(action.Action{Kind: action.Shell, Command: shell.Command, Cwd: shell.Cwd}, c.session.Workspace)
	if err != nil {
		return nil
	}
	return f.LoneReads()
}

// guardRead works out what has to go before a status read outside the sandbox, or says why it can't go there.
func (c *carrier) guardRead(ctx context.Context) (err error) {
	reads := c.loneReads()
	if reads == nil {
		return errNotAlone
	}
	writable := c.writable()
	for _, o := range c.host.sandbox.openings(c) {
		if o.folder != "" {
			writable = append(writable, o.folder)
		}
	}
	c.readGuard, err = readguard.Prefix(ctx, reads, readguard.Machine{
		Workspace: c.session.Workspace, Writable: writable, WritesGit: c.host.sandbox.writesGit,
		Private: filepath.Join(c.memory.root, "repositories"), Getenv: c.getenv,
		AgentsRepository: c.hasRepository() && passes(c.options.passes).holds(c.noRepository()),
	})
	return err
}

// askToLeave puts a status read to the rules again, with the request to leave the sandbox that it can't do without.
func (c *carrier) askToLeave(ctx context.Context, obstacle error) (answer, error) {
	tool, err := c.toolCall()
	if err != nil {
		return answer{}, err
	}
	// Its first allow has to end on the record, or that would account for the run, and the card would stay open.
	detail := "The hook asks again, for leave to run it outside the sandbox"
	if obstacle != nil {
		detail += ", since " + obstacle.Error()
	}
	report, err := c.callReport(tool, ending{outcome: client.CallDenied, detail: detail + "."})
	if err == nil {
		err = c.api.ReportCall(ctx, report)
	}
	if err != nil && client.CodeOf(err) != client.CodeNotEligible { // A plain key reports no outcome.
		return answer{}, err
	}
	if c.askedToLeave != nil {
		tool.input = c.askedToLeave
	} else if tool.input, err = unsandboxed(tool.input); err != nil {
		return answer{}, err
	}
	c.event.Input, c.askedToLeave, c.readGuard = tool.input, nil, ""
	return c.decideAction(ctx, tool)
}

// watchRepository notes that a command is about to run in a workspace with no .git. Hosts guard only one that is there already.
func (c *carrier) watchRepository() error {
	if c.hasRepository() {
		return nil
	}
	return passes(c.options.passes).issueFor(c.noRepository(), repositoryDoubt)
}

func (c *carrier) hasRepository() bool { return exists(filepath.Join(c.session.Workspace, ".git")) }

// noRepository names the note that watchRepository leaves.
func (c *carrier) noRepository() string { return digest("no repository", c.session.Workspace) }
