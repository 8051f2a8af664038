package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	systemFolders wordSet = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin /usr/local/go/bin"
)

// call is one command while it is being classified.
type call struct {
	*Part
	script *script
	source shell.Command
	depth  int

	program  string
	args     []string // all words after the program
	flags    []string // as in Command
	operands []string

	files    []shell.Word // the words that may name files
	deep     bool         // it works on all beneath them
	swept    []swept      // how it does so; nil for a program that takes in all of them
	moves    []move       // the files and folders that it moves, or copies whole
	writes   bool
	standsIn bool // it does nothing but run the command that it carries
	mayEdit  bool // it writes into its files, though perhaps among other things
	stages   bool // it only adds its files to git's index
	harmless bool // no argument can make it do harm

	runsScriptFile bool
	inputs         []shell.Word // the files that it is fed, which source loses to a part of their own
}

type swept struct {
	roots []shell.Word
	how   Sweep
}

func (c *call) sweeps(roots []shell.Word, how Sweep) {
	c.swept = append(c.swept, swept{slices.Clone(roots), how})
}

func (c *call) nameSweeps() {
	if c.deep && c.swept == nil {
		c.sweeps(c.files, Sweep{})
	}
	for _, s := range c.swept {
		for _, root := range s.roots {
			for _, dir := range c.source.Dirs.Known {
				if c.listing || root.Text == "" || root.Text == "/dev/null" || strings.Contains(root.Text, "://") {
					continue
				}
				c.script.sweep(c.Part, dir, root.Text, root.Glob, s.how)
				if c.moves == nil {
					for _, earlier := range c.script.movedInto(place.Resolve(dir, root.Text)) {
						c.script.sweep(c.Part, dir, earlier, root.Glob, s.how)
					}
				}
			}
		}
	}
}

func (c *call) unreadable() {
	c.Unreadable, c.Literal = true, false
	c.flag(cannotBeRead)
}

// finish applies what holds for every program: redirections, variables, files and doubt.
func (c *call) finish() {
	source := c.source
	if source.Unreadable {
		c.unreadable()
	}
	c.nameFiles(c.files, c.deep)
	c.nameSweeps()
	private := !c.listing && anyPrivate(c.Paths)
	outside := c.writes && c.script.leavesWorkspace(c.Paths)
	named := len(c.Paths)
	c.nameFiles(source.Writes, false)
	outside = outside || c.script.leavesWorkspace(c.Paths[named:])
	c.nameFiles(source.Reads, false)
	for _, assign := range source.Assigns {
		c.Literal = c.Literal && (source.Inert || len(source.Words) > 0 && c.isHarmless(assign))
		if _, value, _ := strings.Cut(assign.Text, "="); strings.ContainsAny(value, "/.") {
			c.nameFiles([]shell.Word{{Text: value}}, false)
		}
	}
	if private || anyPrivate(c.Paths[named:]) {
		c.flag(privateFiles)
	}
	if outside {
		c.Needs = append(c.Needs, needHost)
	}
	c.doubt()

	c.Literal = c.Literal && source.Writes == nil && source.Reads == nil
	known := c.Literal && (source.Inert || c.trusted())
	if source.Inert {
		c.ReadOnly, c.listing = true, true
	}
	c.Edits = c.mayEdit && c.Ordinary && known
	c.ReadOnly = c.ReadOnly && known
	c.Fetch = c.Fetch && known
	c.PathsKnown = known && (c.ReadOnly || c.writes)
	c.InWorkspace = c.startsInside() && !c.Vague && !c.Unreadable && c.Needs == nil && allInside(c.Paths)
	stages := c.stages && c.Ordinary && known && !c.mayGainFlags()
	c.NamesOnly = stages || c.ReadOnly && c.listing && !wordSet("cd pushd popd").has(c.program)
	c.Ordinary = (c.Ordinary && known && (stages || !anyStartup(c.Paths)) || c.ReadOnly) && c.Boundary == "" && (c.InWorkspace || c.usesScratch())
	c.StatusRead = c.StatusRead && known && !outside && c.Boundary == "" && c.Hosts == nil
	if !known || outside || c.Operations == nil && !c.Fetch {
		c.Operations = []string{c.exactOperation()}
	}
}

func (c *call) doubt() {
	source := c.source
	open := func(w shell.Word) bool { return w.Open }
	socket := func(w shell.Word) bool {
		return strings.HasPrefix(w.Text, "/dev/tcp/") || strings.HasPrefix(w.Text, "/dev/udp/")
	}
	redirected := slices.Concat(source.Reads, source.Writes)
	openInput := source.Input != nil && source.Input.Open
	openWords := c.Command.Open && !c.takesAnyValue()
	if openWords || openInput {
		c.Literal = false
	}
	if (openWords || openInput) && !c.harmless || slices.ContainsFunc(redirected, open) || slices.ContainsFunc(redirected, socket) ||
		source.Dirs.Lost && (redirected != nil || !c.harmless && !source.Syntax && !source.Inert) {
		c.Literal, c.Vague = false, true
		c.flag(unknownWords)
	}
	if len(source.Words) > 0 && strings.ContainsAny(source.Words[0].Text, " \t\n") {
		c.Literal = false
	}
}

// trusted reports whether the program is the one that its name suggests, as far as can be told.
func (c *call) trusted() bool {
	if len(c.source.Words) == 0 {
		return false
	}
	name := c.source.Words[0].Text
	dir, base := path.Split(name)
	if base != c.program {
		return false
	}
	dir = strings.TrimSuffix(dir, "/")
	return name == base || systemFolders.has(dir) || c.Ordinary && (projectFolders.has(dir) || projectLaunchers.has(name))
}

func (c *call) nameFiles(words []shell.Word, deep bool) {
	for _, word := range words {
		// Some programs take @FILE, NAME=FILE, REVISION:FILE or HOST:FILE.
		names := []string{word.Text}
		if i := strings.LastIndexAny(word.Text, "@=:<"); i >= 0 && !strings.ContainsAny(word.Text, " \n") {
			if strings.Contains(word.Text, "://") && !strings.HasPrefix(word.Text, "file://") && !strings.Contains(word.Text, "..") {
				continue
			}
			names = append(names, word.Text[i+1:])
		}
		if address, ok := strings.CutPrefix(word.Text, "file:"); ok {
			name, _, _ := strings.Cut(address, "?")
			names = append(names, name)
		}
		names = append(names, c.script.windowsNames()[word.Text]...)
		for _, name := range names {
			for _, dir := range c.source.Dirs.Known {
				if name != "" && name != "/dev/null" {
					c.nameFile(dir, name, word.Glob, deep)
				}
			}
		}
	}
}

func (c *call) nameFile(dir, name string, glob, deep bool) {
	c.script.name(c.Part, dir, name, glob, deep)
	if c.script.moves == nil {
		return
	}
	for _, earlier := range c.script.earlierNames(place.Resolve(dir, name)) {
		c.script.name(c.Part, dir, earlier, glob, deep)
	}
}

func (c *call) startsInside() bool {
	dirs := c.source.Dirs
	inside := !dirs.Lost
	for _, dir := range dirs.Known {
		inside = c.script.enter(c.Part, dir) && inside
	}
	return inside
}

func (c *call) exactOperation() string {
	source := c.source
	words := slices.Concat(source.Dirs.Known, c.linked)
	for _, list := range [][]shell.Word{source.Assigns, source.Words, source.Reads, source.Writes} {
		for _, word := range list {
			words = append(words, word.Text)
		}
		words = append(words, "\x01")
	}
	if source.Input != nil {
		words = append(words, source.Input.Text)
	}
	// What it does also depends on the rest of the line, if that feeds it or fills in its words.
	if source.Piped || source.Syntax || c.Command.Open || len(source.Words) == 0 {
		words = append(words, c.script.action.Command)
	}
	name := "shell syntax"
	if len(source.Words) > 0 {
		name = "a program"
		if isPlainWord(c.program) {
			name = c.program
		}
	}
	return exactly(name, words...)
}
