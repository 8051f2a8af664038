package hook

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/survey"
)

// Survey returns what this machine's disk shows of the files that an action names, or nil if that
// adds nothing. Call it again before an approval is spent.
func Survey(ctx context.Context, api *client.Client, a client.Action, workspace string) (*client.Disk, error) {
	return surveyWith(ctx, api, a, workspace, nil)
}

// surveyWith looks out for the paths in own, as well as those that the server's rules guard.
func surveyWith(ctx context.Context, api *client.Client, a client.Action, workspace string, own []policy.Guarded) (*client.Disk, error) {
	guarded := func() ([]policy.Guarded, error) {
		reply, err := promptly(ctx, api.GuardedPaths)
		if err != nil {
			return nil, err
		}
		for _, path := range reply.Paths {
			own = append(own, policy.Guarded(path))
		}
		return own, nil
	}
	home, _ := os.UserHomeDir() // An account may have none.
	named := action.Action{Kind: action.Kind(a.Kind), Command: a.Command, Cwd: a.Cwd, Tool: a.Tool, Server: a.Server, Input: a.Input, Path: a.Path}
	d, err := survey.Of(ctx, named, survey.Machine{Workspace: workspace, Home: home, Getenv: os.Getenv, Guarded: guarded})
	if d == nil {
		return nil, err
	}
	return &client.Disk{
		Links: wireFindings(d.Links), Aliases: wireFindings(d.Aliases), Reached: wireFindings(d.Reached),
		Checkouts: d.Checkouts, Unfinished: d.Unfinished,
	}, nil
}

func wireFindings(list []action.Finding) []client.Finding {
	var out []client.Finding
	for _, found := range list {
		out = append(out, client.Finding(found))
	}
	return out
}

// action is the call as the server judges it.
func (c *carrier) action(ctx context.Context, tool call) (client.Action, error) {
	t := c.translator()
	a, err := t.action(tool)
	if err != nil || !c.disk {
		return a, err
	}
	named := a
	if a.Kind == client.ActionEdit {
		// a.Path has its links resolved. The survey needs the name that the agent used, to find those links.
		named.Cwd, named.Path = t.cwd, cmp.Or(tool.editedPath(), a.Path)
	}
	var own []policy.Guarded
	if key := c.keyPattern(); key != "" {
		own = []policy.Guarded{{Pattern: key, Searched: true}}
	}
	if a.BoundFiles, err = boundScripts(ctx, a, c.session.Workspace); err != nil {
		return a, err
	}
	a.Disk, err = surveyWith(ctx, c.api, named, c.session.Workspace, own)
	return a, err
}

func (c *carrier) keyPattern() string {
	file, err := filepath.Abs(c.options.keyFile)
	if c.options.keyFile == "" || err != nil {
		return ""
	}
	return place.Escape(file)
}

// reachesKey reports whether the survey came to the hook's key, under whatever name.
func (c *carrier) reachesKey(a client.Action) bool {
	if a.Disk == nil {
		return false
	}
	pattern := c.keyPattern()
	key, err := place.Compile(pattern)
	return pattern != "" && err == nil && slices.ContainsFunc(slices.Concat(a.Disk.Links, a.Disk.Aliases, a.Disk.Reached), func(found client.Finding) bool {
		return key.Touches(place.File(place.Resolve("", found.File), "", false)) == place.Yes
	})
}
