package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// callID identifies a call in the same way before and after it runs: by the host's ID, or else by its fingerprint.
func (c *carrier) callID(tool call) string {
	if c.event.ToolUseID != "" {
		return c.event.ToolUseID
	}
	return c.fingerprint(tool)
}

// fingerprint names a call by what it would do. It leaves out all that can differ once it has run: the
// files, the folder that a command has moved to, and what the hook adds to the input.
func (c *carrier) fingerprint(tool call) string {
	if tool.server == ownServer {
		return digest(c.session.ID, tool.tool)
	}
	t := c.translator()
	t.disk = false
	a, _ := t.action(tool) // A call that can't be read is refused elsewhere.
	input := jsontext.Value(a.Input).Clone()
	_ = input.Canonicalize()
	return digest(c.session.ID, a.Kind, a.Command, a.Tool, string(input), a.Path, a.Current, a.Proposed, a.ProposedProperties["shown"])
}

// digest is a short name for a list of texts.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
