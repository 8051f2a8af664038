// Package wrap stands between an MCP client and a server, on stdio or over HTTP. Each tool call meets the rules
// before the server sees it, and all else passes through as it came, but for what people tell the model.
package wrap

import (
	"io"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Options says what to wrap.
type Options struct {
	// Command starts a stdio server, with Env less Countersign's own variables.
	Command, Env []string
	// Name is the server's name in actions. By default it is the one that the server gives itself, or a remote server's host.
	Name    string
	Session client.SessionInfo
	// Wait is how long a call is held before the client is told to send it again.
	Wait time.Duration
	// Survey, if set, looks at the files that a call names. Those of a remote server are not on this machine.
	Survey client.Surveyor
	// ToldToRetry, if set, is called whenever Wait runs out on a call. It has to be safe for concurrent use.
	ToldToRetry func(reviewID string)

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}
