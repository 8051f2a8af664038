package install

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/review/visible"
)

func bullets(items []string) string { return "  - " + strings.Join(items, "\n  - ") + "\n" }

// sandboxReport says what became of the host's sandbox.
func (p *plan) sandboxReport(o Options) string {
	if p.obstacle != nil {
		return fmt.Sprintf("The agent's commands are not confined: %v.\n", p.obstacle)
	}
	c := p.confinement
	items := []string{
		"Closed: " + strings.Join(c.Closed, ", "),
		"Read-only: " + strings.Join(c.ReadOnly, ", "),
		"Commands write only in the workspace and temporary folders, and reach no network, unless your own settings allow more. Those that are approved for the host or the network run outside.",
		"While your settings allow no more, scripts and unknown programs count as ordinary work. Status reads, such as gh pr view, run outside under a guard.",
	}
	if len(c.OtherHosts) > 0 {
		items[1] += ", and in each workspace " + strings.Join(c.OtherHosts, ", ")
	}
	if len(c.Variables) > 0 {
		items = append(items, "Commands don't get COUNTERSIGN_TOKEN, nor our other keys and secrets, from the environment.")
	}
	if c.GoCache != "" {
		items = append(items, "Unless you have set GOCACHE there, Go keeps its build cache in "+c.GoCache+".")
	}
	return fmt.Sprintf("Switched on %s's sandbox in %s. If it can't start, commands fail.\n%s%s",
		p.host.Title, p.sandboxFile().path, bullets(append(items, p.notes...)), p.wideSettingsReport(o))
}

// wideSettingsReport says which settings end the hook's vouch: the user's, and those of the project at hand.
func (p *plan) wideSettingsReport(o Options) string {
	workspace := o.Workspace
	if !p.forUser {
		workspace = filepath.Dir(filepath.Dir(p.path))
	}
	if workspace == "" || realpath.Contains(realpath.Of(workspace), realpath.Of(o.Home)) {
		workspace = filepath.Join(o.Home, "PROJECT") // It stands for any project with no settings of its own.
	}
	settings := p.host.WideSettings(o.Home, workspace, o.Getenv)
	if settings == nil {
		return ""
	}
	for i, setting := range settings {
		settings[i] = visible.Line(setting)
	}
	return "\nScripts and unknown programs will ask first, as long as these settings let commands reach further:\n" + bullets(settings) +
		"Remove them to be asked less. You need not install again.\n"
}

// gaps are what can still get through.
func (p *plan) gaps(o Options) []string {
	var gaps []string
	switch {
	case p.exposure != "" && p.obstacle != nil:
		gaps = append(gaps, "The agent can approve itself, since "+p.exposure+". Keep it off the server's own OS account.")
	case p.server.down:
		gaps = append(gaps, "The server could not say where its data lies. If that is on this machine, install again once it runs.")
	case p.exposure == "" && onThisMachine(o.URL) && !forbidden(p.server.files.DataDir):
		gaps = append(gaps, "The server's data was not found on this machine. If it is here, as a container's volume can be, install again with COUNTERSIGN_DATA_DIR set to its folder.")
	}
	if files := readableHere(p.server.files.CredentialFiles.All()...); p.obstacle != nil && len(files) > 0 {
		gaps = append(gaps, "A program that the agent runs can read the gate's credentials in "+visible.Line(strings.Join(files, ", "))+
			", and go around the gate. Keep the agent off the server's own OS account.")
	}
	if p.obstacle == nil {
		gaps = append(gaps,
			"A command that is let out runs whatever its files hold by then, and MCP servers run outside. Under the server's own OS account, these are as strong as the server.",
			"A flag or a choice at the host's prompt can switch the sandbox off.")
	} else {
		gaps = append(gaps,
			"A program that the agent may run can read the hook's key, and then forge the user's intent and calls' outcomes. It can't approve with that key.",
			"Such a program can also edit these settings and remove the hook. Under the server's own OS account, it is as strong as the server.")
	}
	gaps = append(gaps, "The hook sees a command, not what that command goes on to do. For network traffic, add the gate.")
	return append(gaps, p.host.Setup.Gaps(hook.Installed{Settings: p.edited, ForUser: p.forUser, Sandboxed: p.obstacle == nil})...)
}
