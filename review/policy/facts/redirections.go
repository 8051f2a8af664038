package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

// splitRedirections takes redirections to known files off a command, and returns them as parts of their
// own: "a < b > c" is judged as a read of b, the command a, and an edit of c. So a rule that allows
// the command covers neither file. source is the command as the shell sees it, before any git -C.
func (c *call) splitRedirections(source shell.Command) []*Part {
	targets := slices.Concat(source.Reads, source.Writes)
	// A grant to read from a host is not one to put its bytes anywhere.
	saves := c.Fetch && source.Writes != nil
	if targets == nil || saves || source.Syntax || source.Dirs.Lost || source.Words == nil && !source.Inert ||
		slices.ContainsFunc(targets, func(w shell.Word) bool { return !isPlainFile(w, source.Dirs) }) {
		c.mayEdit = c.mayEdit || source.Writes != nil
		c.Ordinary = c.Ordinary && source.Writes == nil
		return nil
	}
	naming := func(p *Part, files []shell.Word) *Part {
		(&call{Part: p, script: c.script, source: source}).nameFiles(files, false)
		return p
	}
	var parts []*Part
	if source.Reads != nil {
		p := naming(&Part{Kind: string(action.Shell), Command: &Command{}, Literal: true, ReadOnly: true, PathsKnown: true}, source.Reads)
		if anyPrivate(p.Paths) {
			p.flag(privateFiles)
		}
		p.InWorkspace = allInside(p.Paths)
		p.Ordinary = p.Boundary == "" && c.script.allInsideOrScratch(p.Paths)
		parts = append(parts, p)
	}
	if source.Writes != nil {
		p := naming(&Part{Kind: string(action.Edit)}, source.Writes)
		c.script.edits(p)
		// Emptying a file is truncate by another name.
		if c.printsNothing() && slices.ContainsFunc(p.Paths, func(file place.Path) bool { return !c.script.isScratch(file) }) {
			p.Ordinary = false
		}
		parts = append(parts, p)
	}
	for _, p := range parts {
		c.linked = append(c.linked, p.linked...)
	}
	for _, p := range parts {
		p.Operations = []string{c.exactOperation()}
	}
	c.source.Reads, c.source.Writes = nil, nil
	return parts
}

// isPlainFile leaves out devices, sockets, and what zsh reads as >! FILE.
func isPlainFile(target shell.Word, dirs shell.Dirs) bool {
	if target.Open || target.Glob || target.Text == "" || target.Text[0] == '!' || isURL(target.Text) {
		return false
	}
	return !slices.ContainsFunc(dirs.Known, func(dir string) bool {
		file := place.Resolve(dir, target.Text)
		return place.Within("/dev", file) || place.Within("/proc", file) || place.Within("/sys", file)
	})
}

func (c *call) printsNothing() bool {
	text := strings.Join(c.operands, "")
	return wordSet(": true false").has(c.program) || wordSet("echo printf").has(c.program) && text == "" ||
		c.program == "cat" && (text == "/dev/null" || text == "" && !c.source.Piped && c.source.Input == nil)
}

// addRedirections adds the parts that were split off. carried are the commands that this one runs.
func (c *call) addRedirections(parts, carried []*Part) {
	mayEdit := c.mayEdit && !c.Edits
	if parts == nil && !mayEdit {
		return
	}
	c.script.derive(parts...)
	c.script.addTogether(c.Part, parts, mayEdit)
	if parts != nil {
		c.script.redirectAll(carried, parts, mayEdit)
	}
}

// redirectAll ties files to each of the commands that a wrapper, a group or a loop runs under its redirections.
func (s *script) redirectAll(commands, files []*Part, mayEdit bool) {
	for _, p := range commands {
		if p.Words != nil && !p.IsTail() && s.segments <= maxPathSegments {
			s.addTogether(p, files, mayEdit)
		}
	}
}

func (s *script) addTogether(p *Part, files []*Part, mayEdit bool) {
	whole := p.together(files, mayEdit)
	s.derive(whole)
	s.segments += len(whole.Paths) // Each is matched against the rules once more.
}

func (s *script) derive(parts ...*Part) {
	s.Parts, s.derived = append(s.Parts, parts...), s.derived+len(parts)
}

// together returns a command and its files as one part, for the deny and ask rules that name both.
// They also get as an edit whatever may be one.
func (p *Part) together(files []*Part, mayEdit bool) *Part {
	whole, command := *p, *p.Command
	command.Tail = true
	whole.Command, whole.Carried, whole.Needs, whole.Edits, whole.carrier = &command, true, nil, mayEdit, p
	if whole.Paths = slices.Clone(p.Paths); p.NamesOnly {
		whole.Paths, whole.NamesOnly = nil, false
	}
	for _, q := range files {
		whole.Paths = append(whole.Paths, q.Paths...)
		whole.ReadOnly, whole.InWorkspace, whole.Ordinary = whole.ReadOnly && q.ReadOnly, whole.InWorkspace && q.InWorkspace, whole.Ordinary && q.Ordinary
	}
	return &whole
}
