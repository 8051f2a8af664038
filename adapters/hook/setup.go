package hook

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// Setup is what the installer needs to know of a host.
type Setup struct {
	// The user's settings are File, in Folder under the home folder. FolderVariable names an environment
	// variable that moves the folder, and HomeVariable one that moves the home folder.
	Folder, File, FolderVariable, HomeVariable string
	// StrictJSON says that the host goes on without its hooks if the file has a comment or a trailing comma.
	StrictJSON bool
	// Gates are the events that can stop a call, the usual one first. Notices are the others.
	Gates, Notices []string
	// Register adds the hook to the settings, for one event.
	Register func(s *settings.JSON, r Registration) error
	// Sample is an event for a shell command, which the self-test sends.
	Sample string
	// Denies reads a reply as the host does: anything but its own form of a deny lets the call run.
	Denies func(stdout []byte) bool
	// Sandbox is nil where the host's is of no use to us, and NoSandbox then says why.
	Sandbox   *Sandbox
	NoSandbox string
	// Gaps says what can still get through on this host, and Next what the user has to do now.
	Gaps func(Installed) []string
	Next string

	// The rest is optional.

	// PromptEvent is how the host asks whether a command may leave its sandbox, unless that is one of its gates.
	PromptEvent string
	// Flags are added to the hook's command line.
	Flags []string
	// FailsClosed says that the host itself blocks a call whose hook is missing or gets killed.
	FailsClosed bool
	// GuardKey keeps the host's own tools from the key's file.
	GuardKey func(s *settings.JSON, keyFile string) error
	// SwitchedOff names a setting that keeps the host from running hooks, if there is one.
	SwitchedOff func(s *settings.JSON) string
	// Extension is installed beside the user's own settings.
	Extension *Extension
}

// UserFolder holds the user's own settings and transcripts.
func (s Setup) UserFolder(getenv func(string) string, home string) string {
	return cmp.Or(getenv(s.FolderVariable), filepath.Join(cmp.Or(getenv(s.HomeVariable), home), s.Folder))
}

// Registration is the hook as one event starts it.
type Registration struct {
	Event, Command string
	// Gate is set if the event can stop a call.
	Gate    bool
	Timeout time.Duration
	// Status is for a host to show while the hook runs.
	Status string
}

// Installed is how an install turned out.
type Installed struct {
	Settings *settings.JSON
	// ForUser is unset for a project's settings.
	ForUser, Sandboxed bool
}

// Extension is a second copy of the hook, for the folders in which the host skips its settings.
type Extension struct {
	// Folder is relative to that of the settings, and HooksFile and ManifestFile to Folder.
	Folder, HooksFile, ManifestFile string
	Manifest                        string
}

// Sandbox says how a host's sandbox is switched on.
type Sandbox struct {
	// Config names a TOML file beside the settings, if the sandbox is set there. ConfigTable is the table that we add to it.
	Config      string
	ConfigTable []string
	// Confine edits the config if the host has one, and else the settings. Its notes say what became of the user's own.
	Confine func(s *settings.JSON, config *settings.TOML, c Confinement) (notes []string, err error)
	// OwnProbe, if the host has one, starts its sandbox once, with an empty folder to work in.
	OwnProbe func(scratch string) Probe
	// LinuxProbes try what the sandbox needs there besides bubblewrap.
	LinuxProbes []Probe
}

// Probe is a command that succeeds where a sandbox can start.
type Probe struct {
	Program   string
	Args, Env []string
}

// Confinement is what a sandbox has to keep from the agent's commands. Its paths are real ones, free of links.
type Confinement struct {
	// Closed can be neither read nor written, and ReadOnly not written.
	Closed, ReadOnly []string
	// DataPaths are those closed paths that may hold the server's data, its credentials or the key.
	DataPaths Closed
	// OtherHosts are the folders in a workspace that hold the settings of the user's other hosts.
	OtherHosts []string
	// Variables are kept out of the commands' environment.
	Variables []string
	// GoCache stands in for Go's build cache, without which no Go test runs. The user's own stays
	// read-only, or a test could plant code in what they build next.
	GoCache string
	// Home and SettingsFolder are where ~ and relative paths in the user's settings start.
	Home, SettingsFolder string
}

// registerInGroup adds a handler in the layout that Claude Code introduced and others follow:
// each event has groups of handlers, and a group with no matcher applies to every tool.
func registerInGroup[Handler any](s *settings.JSON, r Registration, handler Handler) error {
	group := struct {
		Matcher string    `json:"matcher,omitempty"`
		Hooks   []Handler `json:"hooks"`
	}{Hooks: []Handler{handler}}
	if r.Event == permissionRequest && !r.Gate {
		group.Matcher = "Bash|apply_patch"
	}
	return settings.AddHook(s, r.Event, group)
}

// commandHandler holds the fields that every handler in a group has.
type commandHandler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
}

// handler gives the time-out in the host's unit.
func (r Registration) handler(unit time.Duration) commandHandler {
	return commandHandler{Type: "command", Command: r.Command, Timeout: int64(r.Timeout / unit)}
}
