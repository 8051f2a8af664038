package bot

import (
	"log/slog"
	"net/http"

	"github.com/countersign-bot/countersign/review/platform"
)

// DefaultChannelSetting is the one of an Adapter's Settings that holds the ID of its default channel.
const DefaultChannelSetting = "CHANNEL"

// Adapter is all that the wiring needs of a chat platform.
type Adapter struct {
	platform.Platform
	// Settings switch the platform on when any of them is given. OtherSettings only adjust it.
	// Each is the end of a variable's name, as Platform.Variable takes it.
	Settings, OtherSettings []string
	// Connect checks the settings, and calls nobody. The conversation is nil if only Doctor will be used.
	Connect func(settings map[string]string, conversation Conversation, log *slog.Logger) (Surface, error)
}

// Endpoint is a Surface that can take clicks over HTTP.
type Endpoint interface {
	http.Handler
	// Pattern is where to mount it, or empty if it is not set up for HTTP.
	Pattern() string
}
