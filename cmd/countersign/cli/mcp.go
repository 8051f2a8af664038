package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/mcp/wrap"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type mcpCmd struct {
	Session   string `placeholder:"ID" help:"The session's ID. By default, a new one that ends with this command."`
	Workspace string `type:"path" default:"." placeholder:"FOLDER" help:"The agent's workspace. By default, the current folder."`

	Serve mcpServeCmd `cmd:"" default:"1" help:"Serve Countersign's tools over stdio. This is the default."`
	Wrap  mcpWrapCmd  `cmd:"" help:"Stand in front of a stdio MCP server, and put each tool call to the rules."`
}

// inSession runs serve with the agent's key. A session that began here also ends here, as closeSession describes.
func (c *mcpCmd) inSession(ctx context.Context, startedAs string, comesBack func(client.Review) bool, serve func(*client.Client, client.SessionInfo) error) error {
	api, err := carrierClient()
	if err != nil {
		return err
	}
	device, _ := os.Hostname() // A device is optional.
	session := client.SessionInfo{
		ID: cmp.Or(c.Session, "mcp-"+strings.ToLower(rand.Text())), Device: device, Workspace: c.Workspace,
		OSUser: cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME")), StartedAs: startedAs,
	}
	err = serve(api, session)
	if c.Session == "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
		defer cancel()
		_ = closeSession(ctx, api, session.ID, comesBack) // Nobody is left to tell, and no later process has this ID.
	}
	return err
}

type mcpServeCmd struct{}

func (mcpServeCmd) Run(ctx context.Context, cli *commands, parent *mcpCmd) error {
	// After request_action, a session counts as waiting, since the model was told to call again. After a canceled prompt, it has left.
	comesBack := func(r client.Review) bool {
		return slices.ContainsFunc(r.Hold.Waiters, func(w client.Waiter) bool { return !w.Left })
	}
	return parent.inSession(ctx, "countersign mcp", comesBack, func(api *client.Client, session client.SessionInfo) error {
		return mcp.ServeStdio(ctx, api, mcp.Options{Version: cli.release, Prompt: hook.PromptOnDisk, Session: session}, os.Stdin, os.Stdout)
	})
}

type mcpWrapCmd struct {
	Name   string        `placeholder:"NAME" help:"The server's name in rules and on cards. By default, the one that it gives itself."`
	Wait   time.Duration `default:"50s" help:"How long to hold a call before the client is told to send it again. Keep it under the client's time-out."`
	Server []string      `arg:"" help:"The command that starts the server, after --."`
}

func (c *mcpWrapCmd) Run(ctx context.Context, parent *mcpCmd) error {
	if c.Wait <= 0 {
		return errors.New("--wait must be more than 0")
	}
	var toldToRetry sync.Map
	comesBack := func(r client.Review) bool {
		_, told := toldToRetry.Load(r.ID)
		return told
	}
	err := parent.inSession(ctx, "countersign mcp wrap -- "+c.Server[0], comesBack, func(api *client.Client, session client.SessionInfo) error {
		return wrap.Run(ctx, api, wrap.Options{
			Command: c.Server, Env: childEnvironment("", ""), Name: c.Name, Session: session, Wait: c.Wait, Survey: hook.Survey,
			ToldToRetry: func(id string) { toldToRetry.Store(id, true) }, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
