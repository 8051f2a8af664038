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
	Wrap  mcpWrapCmd  `cmd:"" help:"Stand in front of an MCP server, on stdio or at a URL, and put each tool call to the rules."`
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
	Name   string        `placeholder:"NAME" help:"The server's name in rules and on cards. By default, the host in --url, or the name that a stdio server gives itself."`
	Wait   time.Duration `default:"50s" help:"How long to hold a call before the client is told to send it again. Keep it under the client's time-out."`
	Remote remoteFlags   `embed:""`
	Server []string      `arg:"" optional:"" help:"The command that starts a stdio server, after --."`
}

func (c *mcpWrapCmd) Run(ctx context.Context, parent *mcpCmd) error {
	switch isRemote := c.Remote.URL != ""; {
	case c.Wait <= 0:
		return errors.New("--wait must be more than 0")
	case isRemote == (len(c.Server) > 0):
		return errors.New("name one server: --url URL for a remote one, or its command after --")
	case !isRemote && (len(c.Remote.Header) > 0 || c.Remote.AllowHTTP):
		return errors.New("--header and --allow-http go with --url. A stdio server takes its own flags after --")
	}
	var toldToRetry sync.Map
	comesBack := func(r client.Review) bool {
		_, told := toldToRetry.Load(r.ID)
		return told
	}
	options := wrap.Options{
		Name: c.Name, Wait: c.Wait, ToldToRetry: func(id string) { toldToRetry.Store(id, true) }, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	if c.Remote.URL != "" {
		server, err := c.Remote.config()
		if err != nil {
			return err
		}
		return parent.inSession(ctx, "countersign mcp wrap --url "+server.URL.Host, comesBack, func(api *client.Client, session client.SessionInfo) error {
			options.Session = session
			wrap.RunRemote(ctx, api, options, server)
			return nil
		})
	}
	err := parent.inSession(ctx, "countersign mcp wrap -- "+c.Server[0], comesBack, func(api *client.Client, session client.SessionInfo) error {
		options.Session, options.Command, options.Env, options.Survey = session, c.Server, childEnvironment("", ""), hook.Survey
		return wrap.Run(ctx, api, options)
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
