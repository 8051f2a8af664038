// Package facts works out what an action would do: its parts, what each of them names, whether it
// only reads, what it needs, and whether it lies on the boundary. Nothing here takes the agent's word:
// what its disk showed only adds to what the text shows, and whatever is not recognised counts as a change.
package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	needHost    = "host"
	needNetwork = "network:"

	// maxPathSegments bounds the work of matching one action's paths against the rules.
	maxPathSegments = 200_000
)

// Facts is what is known of one action.
type Facts struct {
	// Parts is never empty.
	Parts []*Part
	// Needs are the derived and the declared needs, sorted.
	Needs []string
	// Workspace is normalised, and empty if there is none.
	Workspace string

	action   action.Action
	declared []string
	document document // the JSON body, or the tool's input
	sent     []string // the bodies of curl and wget commands
	segments int
	// backslashed is nil until windowsNames has filled it.
	backslashed map[string][]string

	named     []Named
	findings  map[string]*findings
	checkouts []string
	// checksOutFile says that what git checkout names may be a file.
	checksOutFile bool
}

// Part is one command of a shell line, or the whole of any other action.
type Part struct {
	Kind string
	// Edits marks a tool call that changes files, which rules for edits apply to as well.
	Edits   bool
	Command *Command
	// Words are a command's words, program first, without their quotes.
	Words []string
	Tool  *Tool

	Methods []string
	Hosts   []string
	Paths   []place.Path
	// PathsKnown says that Paths is all that the part works on.
	PathsKnown bool

	// Literal says that nothing can make the part do more than its words say, such as a variable or a redirection. Only
	// then may an allow rule match it: `ls src` is literal, while `ls $DIR` and `ls > out` are not.
	Literal bool
	// Carried marks a command that another part runs. Only deny and ask rules look at it; what it
	// needs and risks is counted with its carrier.
	Carried bool
	// Repeats marks a part in a loop that may run it any number of times.
	Repeats bool
	// Vague says that it may name paths and hosts that cannot be seen.
	Vague bool
	// Unchecked says that it may reach files that its carrier did not get to look at.
	Unchecked bool
	// Unreadable says that it could be any command at all.
	Unreadable bool

	ReadOnly    bool
	InWorkspace bool
	// Ordinary marks everyday work on a project: building, testing, editing, committing. It may use temporary folders.
	Ordinary bool
	// StatusRead marks a read of the project's own remotes or forge, or of the state of containers, clusters
	// and services. It has needs, so it is neither ReadOnly nor Ordinary.
	StatusRead bool
	// NamesOnly says that it neither changes its files nor shows what they hold.
	NamesOnly bool
	// Fetch marks a request that goes to Hosts and nowhere else.
	Fetch bool
	// Credentials and WebSocket are those of a request at the gate.
	Credentials []string
	WebSocket   bool

	Needs    []string
	Boundary string
	// Operations name the part in a grant's scope.
	Operations []string

	call     *call    // how a command was read; nil for other parts
	carrier  *Part    // the part that runs it, if it is Carried
	carried  []*Part  // the parts that it runs itself
	ownNeeds []string // its needs, before its carrier took them on

	listing bool     // it sees only the names of its files, not what they hold
	linked  []string // where the links among its paths and folders lead
}

// Tool is a tool call's names, in lower case.
type Tool struct {
	Name, Server string
	// FullName is mcp__server__name for an MCP server's tool.
	FullName string
	// Hosts has the host of a remote server.
	Hosts        []string
	ReadOnlyHint bool
}

// Of reads a valid action. It fails for one that is too large to be read in full.
func Of(a action.Action, workspace string) (*Facts, error) {
	f := &Facts{action: a, Workspace: place.Workspace(workspace)}
	f.readDisk()
	var err error
	switch a.Kind {
	case action.Shell:
		err = f.readShell(a.Command, f.startDir())
	case action.HTTP:
		err = f.readRequest()
	case action.Tool:
		err = f.readTool()
	case action.Edit:
		f.readEdit()
	default:
		err = fmt.Errorf("the kind %q is unknown", a.Kind)
	}
	if err == nil && f.segments > maxPathSegments {
		err = fmt.Errorf("its paths have more than %d segments; split it up", maxPathSegments)
	}
	if err != nil {
		return nil, err
	}
	f.doubtDisk()
	for _, need := range a.Needs {
		if name, ok := strings.CutPrefix(need, needNetwork); ok {
			need = needNetwork + place.Host(name)
		}
		f.declared = append(f.declared, need)
	}
	f.Needs = slices.Clone(f.declared)
	for _, p := range f.Parts {
		f.Needs = append(f.Needs, p.Needs...)
	}
	slices.Sort(f.Needs)
	f.Needs = slices.Compact(f.Needs)
	return f, nil
}

func (f *Facts) startDir() string {
	if f.action.Cwd == "" {
		return f.Workspace
	}
	return place.Resolve(f.Workspace, f.action.Cwd)
}

// Kinds returns the kinds of action that the parts amount to.
func (f *Facts) Kinds() []string {
	kinds := []string{string(f.action.Kind)}
	for _, p := range f.Parts {
		if p.Edits {
			kinds = append(kinds, string(action.Edit))
		}
		if !slices.Contains(kinds, p.Kind) {
			kinds = append(kinds, p.Kind)
		}
	}
	return kinds
}

// Reaches reports whether a part needs the host or the network, beyond an HTTP request's own host.
func (f *Facts) Reaches(p *Part) bool {
	if f.action.Kind == action.HTTP {
		return len(f.Needs) > 1
	}
	return len(p.Needs) > 0 || len(f.declared) > 0
}

// DeclaresNeeds reports whether the agent asked for needs, beside those that were found.
func (f *Facts) DeclaresNeeds() bool { return len(f.declared) > 0 }

// Declared returns the needs that the agent asked for.
func (f *Facts) Declared() []string { return f.declared }

// Routine reports whether a grant for the part's needs is enough, with no operation named.
func (p *Part) Routine() bool {
	if !p.Literal || p.Boundary != "" {
		return false
	}
	if p.Kind == string(action.Shell) && (p.Ordinary || p.InWorkspace && p.ReadOnly) {
		return true
	}
	return p.Fetch && len(p.Operations) == 0
}

// IsTail reports whether the part is only another reading of some other part's last words.
func (p *Part) IsTail() bool { return p.Command != nil && p.Command.Tail }

func (p *Part) flag(boundary string) { p.Boundary = cmp.Or(p.Boundary, boundary) }

func (p *Part) reach(host string) {
	p.Hosts = append(p.Hosts, host)
	p.Needs = append(p.Needs, needNetwork+host)
}

func (f *Facts) inside(dir string) bool { return place.Within(f.Workspace, dir) }

func allInside(paths []place.Path) bool {
	return !slices.ContainsFunc(paths, func(p place.Path) bool { return p.IsFile() && !p.Inside })
}

// leavesWorkspace reports whether changing these files would change the machine beyond the
// workspace and the temporary folders.
func (f *Facts) leavesWorkspace(paths []place.Path) bool {
	return f.Workspace != "" && slices.ContainsFunc(paths, func(p place.Path) bool {
		return p.IsFile() && !p.Inside && !isTemporary(p.Text)
	})
}

func isTemporary(file string) bool {
	file = strings.TrimPrefix(file, "/private") // macOS
	return place.Within("/tmp", file) || place.Within("/var/folders", file) || place.Within(place.Temporary, file)
}

func (f *Facts) readEdit() {
	p := &Part{Kind: string(action.Edit)}
	f.name(p, f.startDir(), f.action.Path, false, false)
	f.edits(p)
	f.Parts = append(f.Parts, p)
}

// edits completes a part that writes the files in its Paths.
func (f *Facts) edits(p *Part) {
	p.Literal, p.PathsKnown = true, true
	p.InWorkspace = len(p.Paths) > 0 && allInside(p.Paths)
	memories := f.areMemories(p.Paths)
	p.Ordinary = memories || len(p.Paths) > 0 && f.allInsideOrScratch(p.Paths) && !anyStartup(p.Paths)
	if anyPrivate(p.Paths) {
		p.flag(privateFiles)
	}
	if f.leavesWorkspace(p.Paths) && !memories {
		p.Needs = append(p.Needs, needHost)
	}
	for _, file := range p.Paths {
		p.Operations = append(p.Operations, "edit "+file.String())
	}
}
