package hook

import (
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// RecordedCall is a tool call out of a transcript, spelled as its host would have sent it to the hook.
type RecordedCall struct {
	Tool           string
	Input          jsontext.Value
	Cwd, Workspace string
	// Planning says that the host was in plan mode.
	Planning bool
	// SandboxPermissions is what Codex's model asked of the sandbox, which Input does not show.
	SandboxPermissions string
}

// Translate returns the action that the hook would submit for a call, with no look at the disk. It returns
// nil for a call that the rules never see: a question, a plan or its draft.
func (h *Host) Translate(r RecordedCall) (_ *client.Action, err error) {
	if r.SandboxPermissions == codexEscalated {
		if r.Input, err = unsandboxed(r.Input); err != nil {
			return nil, err
		}
	}
	tool, err := (&event{host: h, Tool: r.Tool, Input: r.Input}).call()
	if err != nil || tool.server == "" && h.userTools[tool.tool] != nil {
		return nil, err
	}
	a, err := translator{cwd: r.Cwd, workspace: r.Workspace}.action(tool)
	// The transcript may come from another machine, so the folder of plans is known by its name alone.
	if err != nil || r.Planning && h.planFolder != nil && isPlanDraft(a) && filepath.Base(filepath.Dir(a.Path)) == "plans" {
		return nil, err
	}
	return &a, nil
}

func isPlanDraft(a client.Action) bool {
	return a.Kind == client.ActionEdit && filepath.Ext(a.Path) == ".md"
}
