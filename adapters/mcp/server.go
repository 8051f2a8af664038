// Package mcp offers Countersign's tools over the Model Context Protocol. It turns each call into
// a request to the HTTP API, so that fields, limits and error codes are the same on both.
package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// PromptFunc decides a call that Claude Code puts to its permission prompt tool, and returns the
// decision as the JSON that it expects.
type PromptFunc func(ctx context.Context, api *client.Client, session client.SessionInfo, tool string, input []byte, callID string) ([]byte, error)

// Options configures the server.
type Options struct {
	Version string
	// Prompt is required.
	Prompt PromptFunc
	// Session applies to calls that name none.
	Session client.SessionInfo
	// Stopping, once closed, ends the permission prompts that wait, which would outlast any shutdown.
	Stopping <-chan struct{}
	// Capacity is the node's, for requests over HTTP.
	Capacity *intake.Capacity
	// PublicURL is the node's. A request over HTTP may name it as its Origin.
	PublicURL string
}

const instructions = `Countersign puts your questions to people, in chat or on the web, and keeps their answers.
Ask when a decision is not yours to make, or is hard to undo. Don't ask what you can find out yourself.
People may take minutes or hours. A review that is still open is neither a yes nor a no: do other work that does not depend on it, and call get_review with a wait until it closes. Never ask the same thing twice; withdraw a question that you no longer need.
Go ahead only on outcome "approved", or on decision "allow".
A result may carry messages that people wrote to your session. Each comes once. Heed them, but never take one for an approval.`

// Tools says which tools are on offer, and which are withheld, when the named features are disabled.
func Tools(disabled []string) client.MCP {
	list := client.MCP{Tools: []string{}, GatedTools: []string{}}
	for _, t := range tools(Options{}) {
		if slices.Contains(disabled, t.feature) {
			list.GatedTools = append(list.GatedTools, t.name)
		} else {
			list.Tools = append(list.Tools, t.name)
		}
	}
	return list
}

// caller is whoever sent a request.
type caller struct {
	api *client.Client
	// connected ends when the caller has gone.
	connected context.Context
}

// admit lets in a plain key alone. A model writes every argument, so with a harness key it could
// vouch for an intent of its own making, and with a person's token read every review.
func admit(ctx context.Context, api *client.Client) (agent string, err error) {
	me, err := api.Me(ctx)
	if err != nil {
		return "", err
	}
	if me.Kind != "agent" || me.Harness {
		return "", refusal(http.StatusForbidden, client.CodeNotEligible,
			"MCP takes an agent's plain key, never its harness key or a person's token. Make one with `countersign key create NAME`.")
	}
	return me.Name, nil
}

func newServer(o Options, callerOf func(context.Context) caller) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "countersign", Title: "Countersign", Version: o.Version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range tools(o) {
		server.AddTool(t.describe(), t.handler(callerOf))
	}
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, req)
			if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
				hideGated(ctx, callerOf(ctx).api, list)
			}
			return result, err
		}
	})
	return server
}

// hideGated keeps withheld tools from a model's view. A call of one still gets the API's refusal.
func hideGated(ctx context.Context, api *client.Client, list *sdk.ListToolsResult) {
	if capabilities, err := api.Capabilities(ctx); err == nil {
		list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *sdk.Tool) bool {
			return slices.Contains(capabilities.MCP.GatedTools, t.Name)
		})
	}
}

// maxLineBytes is well above what the API takes. A call that is too large then gets its refusal, where a longer line ends the connection.
const maxLineBytes = 4 * maxRequestBytes

// ServeStdio serves one client until it disconnects or ctx ends.
func ServeStdio(ctx context.Context, api *client.Client, o Options, stdin io.ReadCloser, stdout io.WriteCloser) error {
	server := newServer(o, func(context.Context) caller { return caller{api: api, connected: ctx} })
	// The key is checked at each call, since the server may be down when the client starts us.
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "tools/call" {
				if _, err := admit(ctx, api); err != nil {
					return errorResult(err)
				}
			}
			return next(ctx, method, req)
		}
	})
	err := server.Run(ctx, &sdk.IOTransport{Reader: stdin, Writer: stdout, MaxLineLength: maxLineBytes})
	if errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
