package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/delivery"
)

// Surface is a chat platform.
type Surface interface {
	delivery.Chat
	// Listen passes clicks and commands to the Conversation until ctx ends, reconnecting as needed.
	// Where they come over HTTP instead, it does any setting up and waits.
	Listen(ctx context.Context) error
	// Health says how the connection stands, without a call to the platform.
	Health() Check
	// Doctor checks tokens, scopes, the default channel and the given further ones.
	Doctor(ctx context.Context, channels []string) []Check
}

// Check is one finding about a surface. It passed if Problem is empty.
type Check struct {
	Name    string
	Problem string
	Fix     string
	// Warning marks a problem that cards and clicks work in spite of.
	Warning bool
}

// OK reports whether nothing was found.
func (c Check) OK() bool { return c.Problem == "" }
