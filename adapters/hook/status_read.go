package hook

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/readguard"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// repositoryDoubt is how long a .git counts as the agent's own, once it has run a command where there was none.
const repositoryDoubt = 30 * 24 * time.Hour

var errNotAlone = errors.New("a status read leaves unasked only on a line of its own, with no more than filters such as head, grep or jq, " +
	"and with no output file. git pull, docker compose and npm never do: use git fetch and then git merge, or docker ps")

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
	c.readGuard, err = readguard.Prefix(ctx, reads, readguard.Machine{
		Workspace: c.session.Workspace, Writable: c.writable(), Getenv: c.getenv,
		AgentsRepository: c.hasRepository() && passes(c.options.passes).holds(c.noRepository()),
	})
	return err
}

// watchRepository notes that a command is about to run in a workspace with no .git. Hosts guard only one that is there already.
func (c *carrier) watchRepository() error {
	if c.hasRepository() {
		return nil
	}
	return passes(c.options.passes).issueFor(c.noRepository(), repositoryDoubt)
}

func (c *carrier) hasRepository() bool { return exists(filepath.Join(c.session.Workspace, ".git")) }

// noRepository names that note.
func (c *carrier) noRepository() string { return digest("no repository", c.session.Workspace) }
