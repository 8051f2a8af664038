package hook

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bind"
)

// boundScripts binds a command to the scripts that it runs. Its other files stay unbound, since a model has no way to leave out a log.
func boundScripts(ctx context.Context, a client.Action, workspace string) ([]client.BoundFile, error) {
	if a.Kind != client.ActionShell {
		return nil, nil
	}
	scripts, err := bind.Take(ctx, bind.Command{Line: a.Command, Dir: cmp.Or(a.Cwd, workspace), ScriptsOnly: true})
	return WireBoundFiles(scripts.Files()), err
}

// runsUnseenScript reports whether an edited command has a script that its approvers were not shown.
func runsUnseenScript(edited client.Action, v *client.Verdict) bool {
	return slices.ContainsFunc(edited.BoundFiles, func(f client.BoundFile) bool { return !slices.Contains(v.Action.BoundFiles, f) })
}

// WireBoundFiles gives files as the API takes them.
func WireBoundFiles(files []action.BoundFile) []client.BoundFile {
	var out []client.BoundFile
	for _, f := range files {
		out = append(out, client.BoundFile(f))
	}
	return out
}
