package install

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// server is what the installer learns from it.
type server struct {
	down bool
	// keyStanding says what it makes of the key.
	keyStanding string
	files       client.ServerFiles
}

// askServer checks the key. A server that is down does not stop the install.
func askServer(ctx context.Context, url, key string) (server, error) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	me, err := client.New(url, key).Me(ctx)
	switch _, down := errors.AsType[*client.ConnectionError](err); {
	case down:
		return server{down: true, keyStanding: "It could not be checked, since " + url + " does not reply. Until it does, the hook denies every call."}, nil
	case err != nil:
		return server{}, fmt.Errorf("nothing was changed, since the key could not be checked: %w", err)
	case me.Kind != "agent":
		return server{}, errors.New("that is a person's token, with which the agent could approve its own calls. Use `countersign key create NAME --harness`")
	}
	standing := "It is a harness key of " + visible.Line(me.Name) + "."
	if !me.Harness {
		standing = "It is a plain key of " + visible.Line(me.Name) + ", so outcomes are not recorded and Auto Review approves nothing. For those, use `countersign key create NAME --harness`."
	}
	return server{keyStanding: standing, files: me.ServerFiles}, nil
}
