package facts

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	maxWrappers      = 16
	maxWords         = 20_000
	maxOperandStarts = 64

	// harmlessVariables change how a program reports or what it builds, never what it runs.
	harmlessVariables wordSet = `CI NO_COLOR FORCE_COLOR TERM LANG LC_ALL TZ DEBUG CGO_ENABLED GOOS GOARCH GOMAXPROCS NODE_ENV
		RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE`
	systemFolders wordSet = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin /usr/local/go/bin"
)

// script reads the commands of one action, and those that they run in turn.
type script struct {
	*Facts
	words, bytes int
	downloads    []string // the base names of what earlier commands fetched
	err          error
}

// readShell adds the parts of a command line. Any of them is an error past the limits, as a deny
// rule must never miss what was left unread.
func (f *Facts) readShell(source, dir string) error {
	s := &script{Facts: f}
	if parts := s.parse(source, shell.Dirs{Known: []string{dir}}, false, 0); len(parts) == 0 {
		s.command(shell.Command{Syntax: true}, 0)
	}
	return s.err
}

func (s *script) parse(source string, dirs shell.Dirs, piped bool, depth int) []*Part {
	if s.bytes += len(source); s.err == nil && s.bytes > 4*shell.MaxBytes {
		s.err = fmt.Errorf("%w: put it in a file", shell.ErrTooLarge)
	}
	if s.err != nil {
		return nil
	}
	var commands []shell.Command
	commands, s.err = shell.Parse(source, dirs, piped)
	var parts []*Part
	for _, c := range commands {
		parts = append(parts, s.command(c, depth))
	}
	return parts
}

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
	listing  bool         // it sees only their names, not what they hold
	writes   bool
	harmless bool // no argument can make it do harm
}

func (s *script) command(source shell.Command, depth int) *Part {
	p := &Part{Kind: string(action.Shell), Command: &Command{}, Literal: !source.Syntax}
	s.Parts = append(s.Parts, p)
	s.words += len(source.Words) + len(source.Assigns)
	if s.err == nil && (depth > maxWrappers || s.words > maxWords || len(s.Parts) > shell.MaxCommands) {
		s.err = fmt.Errorf("%w: it has over %d parts, %d words or %d wrappers; split it up", shell.ErrTooLarge, shell.MaxCommands, maxWords, maxWrappers)
	}
	if s.err != nil {
		return p
	}
	c := &call{Part: p, script: s, source: source, depth: depth}
	if len(source.Words) > 0 {
		c.split()
		if name := source.Words[0]; name.Open || name.Glob {
			c.unreadable()
		}
		if !source.Unreadable {
			c.classify()
		}
	}
	c.finish()
	return p
}

func (c *call) unreadable() {
	c.Unreadable, c.Literal = true, false
	c.flag(cannotBeRead)
}

// split fills in the forms that command patterns see.
func (c *call) split() {
	words, command := c.source.Words, c.Command
	c.program = ProgramName(words[0].Text)
	var starts []int  // where in the joined operands each could begin
	var bare []string // the operands that cannot be a flag's value
	length, known := 0, -1
	leading, afterFlag, flagsEnded := true, false, false
	for _, word := range words[1:] {
		c.args = append(c.args, word.Text)
		if word.Glob {
			command.Globs = append(command.Globs, word.Text)
		}
		if word.Open && known < 0 {
			command.Open, known = true, length
		}
		if len(word.Text) > 1 && (word.Text[0] == '-' || word.Text[0] == '+' && leading) && !flagsEnded {
			flagsEnded, afterFlag = word.Text == "--", !strings.Contains(word.Text, "=")
			c.addFlag(word)
			continue
		}
		if leading {
			starts = append(starts, length)
		}
		if !afterFlag {
			bare = append(bare, word.Text)
		}
		leading, afterFlag = leading && afterFlag, false
		length += len(word.Text) + 1
		c.operands, c.files = append(c.operands, word.Text), append(c.files, word)
	}
	if leading {
		starts = append(starts, length)
	}
	if len(starts) > maxOperandStarts {
		starts = starts[:maxOperandStarts]
		c.unreadable()
	}
	joined := strings.Join(c.operands, " ")
	for _, start := range starts {
		start = min(start, len(joined))
		command.Operands = append(command.Operands, joined[start:])
		if command.Open {
			command.KnownOperands = append(command.KnownOperands, joined[start:max(start, min(known, len(joined)))])
		}
	}
	if len(bare) > 0 && len(bare) < len(c.operands) {
		command.Operands = append(command.Operands, strings.Join(bare, " "))
	}
	command.Text = strings.Join(append([]string{words[0].Text}, c.args...), " ")
	command.Program, command.Flags = c.program, c.flags
}

// sameFlags are the spellings of one flag, for the programs that rules most often name with flags.
var sameFlags = [...]struct {
	programs  wordSet
	spellings wordSet
}{
	{"rm cp", "-r -R --recursive"},
	{"chmod chown chgrp", "-R --recursive"},
	{"rm cp mv git docker", "-f --force"},
}

func (c *call) addFlag(word shell.Word) {
	name, value, hasValue := strings.Cut(word.Text, "=")
	flags := SplitFlag(word.Text)
	switch {
	case hasValue:
		flags = append(flags, name)
		word.Text = value
		c.files = append(c.files, word)
	case word.Text[1] != '-' && strings.ContainsAny(word.Text, "/.~"):
		// The value may be joined to the flag, as in -o/etc/x, or to a group of flags.
		letters := strings.IndexFunc(word.Text[1:], func(r rune) bool { return !isAlphanumeric(r) }) + 1
		flags = append(flags, SplitFlag(word.Text[:max(2, letters)])...)
		c.files = append(c.files, shell.Word{Text: word.Text[2:], Glob: word.Glob})
		if letters > 2 {
			c.files = append(c.files, shell.Word{Text: word.Text[letters:], Glob: word.Glob})
		}
	}
	for _, same := range sameFlags {
		shortened := len(name) > 2 && strings.HasPrefix(name, "--") && strings.Contains(string(same.spellings), name)
		if same.programs.has(c.program) && (shortened || same.spellings.hasAny(flags)) {
			flags = append(flags, strings.Fields(string(same.spellings))...)
		}
	}
	c.flags = append(c.flags, flags...)
}

// has reports whether the command may carry one of the flags. Many programs accept the start of a
// long flag for the whole, and a one-letter flag may have its value joined to it.
func (c *call) has(flags wordSet) bool {
	for _, flag := range c.flags {
		switch {
		case flags.has(flag):
			return true
		case strings.HasPrefix(flag, "--"):
			if len(flag) > 2 && strings.Contains(string(flags), flag) {
				return true
			}
		case len(flag) > 2:
			for i := 1; i < len(flag) && isAlphanumeric(rune(flag[i])); i++ {
				if flags.has("-" + flag[i:i+1]) {
					return true
				}
			}
		}
	}
	return false
}

func (c *call) operand(i int) string {
	if i < len(c.operands) {
		return c.operands[i]
	}
	return ""
}

// finish applies what holds for every program: redirections, variables, files and doubt.
func (c *call) finish() {
	source := c.source
	if source.Unreadable {
		c.unreadable()
	}
	c.nameFiles(c.files, c.deep)
	private := !c.listing && anyPrivate(c.Paths)
	outside := c.writes && c.script.leavesWorkspace(c.Paths)
	named := len(c.Paths)
	c.nameFiles(source.Writes, false)
	outside = outside || c.script.leavesWorkspace(c.Paths[named:])
	c.nameFiles(source.Reads, false)
	for _, assign := range source.Assigns {
		name, value, _ := strings.Cut(assign.Text, "=")
		c.Literal = c.Literal && harmlessVariables.has(name) && !assign.Open && len(source.Words) > 0
		if strings.ContainsAny(value, "/.") {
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
	known := c.Literal && c.trusted()
	c.ReadOnly = c.ReadOnly && known
	c.Fetch = c.Fetch && known
	c.PathsKnown = known && (c.ReadOnly || c.writes)
	c.InWorkspace = !c.Vague && !c.Unreadable && c.Needs == nil && allInside(c.Paths) && c.startsInside()
	c.Ordinary = (c.Ordinary && known && !anyStartup(c.Paths) || c.ReadOnly) && c.InWorkspace && c.Boundary == ""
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
	if c.Command.Open || openInput {
		c.Literal = false
	}
	if (c.Command.Open || openInput) && !c.harmless || slices.ContainsFunc(redirected, open) || slices.ContainsFunc(redirected, socket) ||
		source.Dirs.Lost && !c.harmless && !source.Syntax {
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
	return name == base || systemFolders.has(dir) || c.Ordinary && (projectFolders.has(dir) || name == "./gradlew" || name == "./mvnw")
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
		for _, name := range names {
			for _, dir := range c.source.Dirs.Known {
				if name != "" && name != "/dev/null" {
					c.script.name(c.Part, dir, name, word.Glob, deep)
				}
			}
		}
	}
}

func (c *call) startsInside() bool {
	dirs := c.source.Dirs
	return !dirs.Lost && !slices.ContainsFunc(dirs.Known, func(dir string) bool { return !c.script.inside(dir) })
}

func (c *call) exactOperation() string {
	source := c.source
	words := slices.Clone(source.Dirs.Known)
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

// isPlainWord reports whether word looks like a program or subcommand, rather than data.
func isPlainWord(word string) bool {
	return word != "" && len(word) <= 24 && word[0] != '-' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}
