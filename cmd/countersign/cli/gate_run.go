package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	gateURLVariable    = "COUNTERSIGN_GATE_URL"
	harnessKeyVariable = "COUNTERSIGN_HARNESS_KEY"
)

type gateCmd struct {
	Run gateRunCmd `cmd:"" help:"Start an agent with its HTTP and HTTPS requests going through the gate."`
}

type gateRunCmd struct {
	Session   string `group:"Session" placeholder:"ID" help:"The session's ID. By default, a new one."`
	Workspace string `group:"Session" type:"path" placeholder:"DIR" help:"The folder that the agent works in. By default, the current one."`
	Intent    string `group:"Session" placeholder:"TEXT" help:"What the user asked for. It counts for Auto Review only with COUNTERSIGN_HARNESS_KEY."`
	Mode      string `group:"Session" placeholder:"MODE" help:"execute, or investigate to refuse whatever is not read-only."`

	Credential []string `placeholder:"VARIABLE=NAME" sep:"none" help:"Set the agent's VARIABLE to the placeholder for the gate's credential NAME. Repeatable."`

	Agent rawArgs `arg:"" passthrough:"partial" help:"The agent's program and its arguments, after --."`
}

func (*gateRunCmd) Help() string {
	return `Registers a session, sets the proxy and CA variables, and runs the agent. Input, output, signals and the exit status pass through. Needs COUNTERSIGN_KEY, and a server with COUNTERSIGN_GATE_LISTEN.

    countersign gate run -- python agent.py

The gate binds only an agent that has no other way out: docs/gate.md shows how to arrange that. If the agent did not start, the exit status is 125 (error) or 127 (no such program).`
}

func (c *gateRunCmd) Run(ctx context.Context) error { return orNotRun(c.run(ctx)) }

func (c *gateRunCmd) run(ctx context.Context) error {
	if c.Agent[0] == "--" {
		c.Agent = c.Agent[1:]
	}
	if len(c.Agent) == 0 {
		return errors.New("give the agent after --, as in `countersign gate run -- python agent.py`")
	}
	program, programErr := exec.LookPath(c.Agent[0])
	session, sessionErr := c.session()
	if err := cmp.Or(programErr, sessionErr); err != nil {
		return err
	}
	registrar, err := sessionRegistrar(ctx)
	if err != nil {
		return err
	}
	found, err := findGate(ctx)
	if err != nil {
		return err
	}
	entries, err := placeholders(found.credentials, c.Credential)
	if err != nil {
		return err
	}
	bundle, err := writeTrustBundle(found.certificate)
	if err != nil {
		return fmt.Errorf("save the gate's certificate: %w", err)
	}
	defer func() { _ = os.Remove(bundle) }()
	if _, err := registrar.PutSession(ctx, session); err != nil {
		return err
	}
	defer endSession(ctx, registrar, session.ID)
	return supervise(ctx, &exec.Cmd{
		Path: program, Args: c.Agent, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Env: found.environment(session.ID, os.Getenv(keyVariable), bundle, entries),
	})
}

func (c *gateRunCmd) session() (client.SessionInfo, error) {
	if strings.ContainsFunc(c.Session, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }) {
		return client.SessionInfo{}, errors.New("--session becomes the proxy user name, so use printable ASCII with no space or colon")
	}
	line, lineErr := commandLine(c.Agent)
	cwd, cwdErr := os.Getwd()
	device, deviceErr := os.Hostname()
	session := client.SessionInfo{
		ID: cmp.Or(c.Session, "gate-"+strings.ToLower(rand.Text())), Device: device, Workspace: cmp.Or(c.Workspace, cwd),
		StartedAs: clip.Words(line, review.MaxContext), Intent: c.Intent, Mode: c.Mode,
	}
	// A container's user often has no name.
	if account, err := user.Current(); err == nil {
		session.OSUser = account.Username
	}
	return session, cmp.Or(lineErr, cwdErr, deviceErr)
}

// sessionRegistrar checks that the agent may hold its key, and returns the client that speaks for its session.
func sessionRegistrar(ctx context.Context) (*client.Client, error) {
	api, err := agentClient()
	if err != nil {
		return nil, err
	}
	me, err := api.Me(ctx)
	switch {
	case err != nil:
		return nil, err
	case me.Kind != "agent":
		return nil, errors.New(keyVariable + " holds a person's token, which an agent must not have. Make a key with `countersign key create NAME`")
	case me.Harness:
		return nil, errors.New(keyVariable + " holds a harness key, and the agent can read it. Put the plain key there, and this one in " + harnessKeyVariable)
	case os.Getenv(harnessKeyVariable) == "":
		return api, nil
	}
	api = connect(harnessKeyVariable)
	harness, err := api.Me(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", harnessKeyVariable, err)
	} else if !harness.Harness || harness.Name != me.Name {
		return nil, fmt.Errorf("%s is not the harness key of %s. Make that with `countersign key create %[2]s --harness`", harnessKeyVariable, me.Name)
	}
	return api, nil
}

func endSession(ctx context.Context, api *client.Client, id string) {
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	// An agent such as `git push` exits when its request is held, and is run again once that is approved. One that we were told to stop is not.
	comesBack := func(client.Review) bool { return ctx.Err() == nil }
	if err := closeSession(ending, api, id, comesBack); err != nil {
		remark("The session %s was not ended, so its grants may still be live: %s", id, err)
	}
}
