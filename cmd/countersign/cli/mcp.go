package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"strings"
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

// inSession runs serve with the agent's key. A session that began here also ends here, and its grants with it.
func (c *mcpCmd) inSession(ctx context.Context, startedAs string, serve func(*client.Client, client.SessionInfo) error) error {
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
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = api.EndSession(ctx, session.ID) // The server knows no session that made no call.
	}
	return err
}

type mcpServeCmd struct{}

func (mcpServeCmd) Run(ctx context.Context, cli *commands, parent *mcpCmd) error {
	return parent.inSession(ctx, "countersign mcp", func(api *client.Client, session client.SessionInfo) error {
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
	err := parent.inSession(ctx, "countersign mcp wrap -- "+c.Server[0], func(api *client.Client, session client.SessionInfo) error {
		return wrap.Run(ctx, api, wrap.Options{
			Command: c.Server, Env: childEnvironment("", ""), Name: c.Name, Session: session, Wait: c.Wait, Survey: hook.Survey,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
