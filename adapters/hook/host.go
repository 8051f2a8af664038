package hook

import (
	"context"
	"time"
)

// knownHosts lists every host. To add one, describe it in a file of its own, like host_gemini.go, and name it here.
func knownHosts() []*Host {
	return []*Host{claudeCode(), codex(), gemini(), cursor()}
}

// Hosts lists the names of the hosts whose dialects the hook speaks.
func Hosts() []string {
	var names []string
	for _, h := range knownHosts() {
		names = append(names, h.Name)
	}
	return names
}

// HostNamed is nil for a name that Hosts does not list.
func HostNamed(name string) *Host {
	for _, h := range knownHosts() {
		if h.Name == name {
			return h
		}
	}
	return nil
}

// Host is all that we know of one coding agent's host: how it talks to a hook, and how one is installed in it.
type Host struct {
	// Name is for the command line, and Title for sentences.
	Name, Title string
	Setup       Setup

	// defaultWait ends before the time-out that the host applies when its settings name none.
	defaultWait time.Duration
	events      map[string]stage
	tools       map[string]toolKind
	// reply is what the hook prints, or nil for nothing.
	reply func(e *event, a answer) ([]byte, error)

	// The rest is optional.

	// read fills in an event from the fields that only this host sends.
	read func(e *event) error
	// workspace finds the project's root. By default it is the event's cwd.
	workspace func(e *event, p Process) string
	// checkForeign looks at an event that another host's hook got, and fails if this host sent it.
	checkForeign func(e *event) error
	// precheck may answer for a call before the server hears of it.
	precheck func(c *carrier, tool call) (*answer, error)
	// outcome says how a call ended. By default that is read from the tool's response.
	outcome func(e *event) (outcome, detail string)
	// modelRole is what the transcript calls the model, if not "assistant".
	modelRole string
	// takesNotes says that the model reads a note that comes with an allow. Otherwise the note waits for the call's end.
	takesNotes bool
	// dropsNote reports whether the host ignores a note on this event, which follows a call or a prompt.
	dropsNote func(e *event) bool
	// runsEdited reports whether the host runs the input that our allow gives, in place of the model's.
	// Set it only on proof: a host that ignored ours would run what nobody approved.
	runsEdited func(e *event, tool call) bool
	// promptsMeanwhile says that the user gets the host's own prompt while a PermissionRequest hook waits, and the first answer wins.
	promptsMeanwhile bool
	// echoesDenials says that the host may report a call that we denied as ended, with our own words as the cause.
	echoesDenials bool
	// userTools are the tools by which the model asks its user. Our reviewers answer them instead.
	userTools map[string]func(c *carrier, ctx context.Context, tool call) (answer, error)
	// planFolder is where the model drafts plans.
	planFolder func(getenv func(string) string) string
	// planAdvice names the host's own way to submit a plan.
	planAdvice string
	// sandbox is set where Setup.Sandbox is.
	sandbox  *sandboxDialect
	terminal terminalDialect
}

// sandboxDialect is how commands get out of a host's sandbox.
type sandboxDialect struct {
	// leaves reports whether a command would run outside, though its input does not say so.
	// It fails if the project has switched the sandbox off.
	leaves func(c *carrier, command string) (bool, error)
	// exempts is leaves for a command that people edited. It is nil where the command's text makes no difference.
	exempts func(c *carrier, command string) (bool, error)
	// openings lists what settings and the call itself add to the sandbox that the installer set up.
	openings func(c *carrier) []opening
	// writesGit says that commands can write in .git, but for its settings.
	writesGit bool
	// letOut turns an allow that names needs into the answer that gets the command outside.
	letOut func(c *carrier, allowed answer) (answer, error)
	// exitPrefix is what letOut puts before a command, if anything.
	exitPrefix string
}
