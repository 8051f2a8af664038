package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

var (
	// temporaryPath splits a path into its temporary folder, and the entry of that folder in which it lies.
	temporaryPath = lazyPattern(`^(?:/private)?(/tmp|/var/folders(?:/[^/]+){1,2}/T|/\$TMPDIR)(?:/([^/]+)|$)`)
	// reservedEntry matches what other programs keep there and rely on: sockets, locks, tickets, the gate's certificates,
	// and the file that tells Claude Code which folder its shell is in.
	reservedEntry = lazyPattern(`(?i)^(\.|tmux-|ssh-|krb5cc|systemd-|countersign-gate-)|\.(sock|socket|lock)$|^claude-.*-cwd$|[*?\[]`)
	// outputFlag matches the flags by which a build or a test is told where to leave, or find, mere data.
	outputFlag = lazyPattern(`^-o$|^--?([a-z]+-)*(out|output|outfile|outdir|outDir|outputFile|[a-z]*profile|report|junit-?xml|patch|log|cache|target-dir|html|func)(-(file|dir|path))?$`)
)

// isScratch reports whether a file lies in a temporary folder, where an agent may work as in its workspace.
func (f *Facts) isScratch(file place.Path) bool {
	at := temporaryPath().FindStringSubmatch(file.Text)
	if at == nil || f.Workspace == "" || !file.IsFile() || file.Ambiguous || reservedEntry().MatchString(at[2]) {
		return false
	}
	// Where the workspace lies in a temporary folder itself, its neighbours are other projects or a home folder.
	own := temporaryPath().FindStringSubmatch(f.Workspace)
	return own == nil || own[1] != at[1] || !strings.EqualFold(own[2], at[2])
}

func (f *Facts) allInsideOrScratch(paths []place.Path) bool {
	return !slices.ContainsFunc(paths, func(p place.Path) bool { return p.IsFile() && !p.Inside && !f.isScratch(p) })
}

// usesScratch reports whether a command leaves the workspace only to keep data in temporary folders.
// Code that lies there is not the project's, so building or testing it is no ordinary work.
func (c *call) usesScratch() bool {
	if c.Vague || c.Unreadable || c.Needs != nil || c.source.Dirs.Lost || !c.script.allInsideOrScratch(c.Paths) {
		return false
	}
	if c.writes || c.ReadOnly {
		return !slices.ContainsFunc(c.source.Dirs.Known, func(dir string) bool {
			return !c.script.allInsideOrScratch(c.script.withFindings(&Part{}, dir, false))
		})
	}
	return c.startsInside() && (c.program == "git" || c.namesOutsideOnlyAsOutput())
}

func (c *call) namesOutsideOnlyAsOutput() bool {
	outside := func(name string) bool {
		return slices.ContainsFunc(c.source.Dirs.Known, func(dir string) bool { return !c.script.leadsInside(place.Resolve(dir, name)) })
	}
	words := 0
	for _, file := range c.files {
		if outside(file.Text) || outside(file.Text[strings.LastIndexAny(file.Text, "@=:<")+1:]) {
			words++
		}
	}
	for i, arg := range c.args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(c.args) && !isFlag(c.args[i+1]) {
			value = c.args[i+1]
		}
		if outputFlag().MatchString(flag) && value != "" && outside(value) {
			words--
		}
	}
	return words == 0
}

// discardsFolder reports whether mv may take a folder, or many files, out of the workspace. In a temporary
// folder they are as good as deleted.
func (c *call) discardsFolder() bool {
	inside, outside := false, false
	for _, file := range c.files {
		for _, dir := range c.source.Dirs.Known {
			if !c.script.leadsInside(place.Resolve(dir, file.Text)) {
				outside = true
			} else if isSource := file.Text != c.operand(len(c.operands)-1) || c.has("-t --target-directory"); isSource {
				inside = inside || file.Glob || !hasFileEnding(file.Text) || strings.HasPrefix(path.Base(file.Text), ".")
			}
		}
	}
	return c.program == "mv" && inside && outside
}

// takesTemporaryFolder reports whether cp or mv may have all of a temporary folder for a source.
func (c *call) takesTemporaryFolder() bool {
	sources := c.operands
	if len(sources) > 0 && !c.has("-t --target-directory") {
		sources = sources[:len(sources)-1]
	}
	for _, source := range sources {
		for _, dir := range c.source.Dirs.Known {
			if at := temporaryPath().FindStringSubmatch(place.Resolve(dir, source)); at != nil && at[2] == "" {
				return true
			}
		}
	}
	return false
}
