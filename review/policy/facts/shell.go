package facts

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	maxWrappers = 16
	maxWords    = 20_000
)

// script reads the commands of one action, and those that they run in turn.
type script struct {
	*Facts
	words, bytes int
	derived      int // the parts that are no commands of their own
	// What is only guessed to be a command has limits of its own. Past them it is uncertain, not refused.
	tailWords, guessedBytes int
	downloads               []string            // the base names of what earlier commands fetched
	printed                 string              // what the last echo or here-document put out
	written                 map[string][]string // what earlier commands put into files, by base name
	moves                   []move              // what earlier commands moved, with resolved paths
	origins                 map[string][]string // the same, by the place that they moved it to
	mentioned               map[*regexp.Regexp]bool
	tails                   []tail
	err                     error
}

func newScript(f *Facts) *script {
	return &script{Facts: f, written: map[string][]string{}, origins: map[string][]string{}, mentioned: map[*regexp.Regexp]bool{}}
}

// mentions searches the whole line, only once however many of its commands ask.
func (s *script) mentions(pattern *regexp.Regexp) bool {
	if _, searched := s.mentioned[pattern]; !searched {
		s.mentioned[pattern] = pattern.MatchString(s.action.Command)
	}
	return s.mentioned[pattern]
}

// readShell adds the parts of a command line. Any of them is an error past the limits, as a deny
// rule must never miss what was left unread.
func (f *Facts) readShell(source, dir string) error {
	s := newScript(f)
	if parts := s.parse(source, shell.Dirs{Known: []string{dir}}, false, 0); len(parts) == 0 {
		s.command(shell.Command{Syntax: true}, 0)
	}
	return s.finish()
}

// readCode adds the commands that a tool's input runs, where that may be code in any language.
func (f *Facts) readCode(p *Part, code []string) error {
	s := newScript(f)
	c := &call{Part: p, script: s, source: shell.Command{Dirs: shell.Dirs{Known: []string{f.startDir()}}}}
	for _, text := range code {
		c.mayRunText(text)
		c.scanCode(text)
	}
	return s.finish()
}

func (s *script) finish() error {
	for _, t := range s.tails {
		if s.tailWords += len(t.words); s.tailWords > 2*maxGuesses*maxWords {
			t.carrier.Unreadable = true
			t.carrier.flag(cannotBeRead)
			continue
		}
		s.Parts = append(s.Parts, t.part())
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
	// What a wrapper or a tool runs may have another environment, or be on another machine.
	if depth == 0 && s.action.Kind == action.Shell {
		commands, s.err = shell.Expand(source, dirs)
	} else {
		commands, s.err = shell.Parse(source, dirs, piped)
	}
	var parts []*Part
	starts := []int{len(s.Parts)}
	for _, c := range commands {
		parts = append(parts, s.command(c, depth))
		starts = append(starts, len(s.Parts))
	}
	for i, c := range commands {
		if c.Encloses > 0 && s.err == nil {
			s.redirectAll(s.Parts[starts[i+1]:starts[i+1+c.Encloses]], s.Parts[starts[i]:starts[i+1]], false)
		}
	}
	return parts
}

func (s *script) command(source shell.Command, depth int) *Part {
	return s.read(source, depth, false)
}

// read adds one command. A guess is words that may just as well be the arguments of another.
func (s *script) read(source shell.Command, depth int, guess bool) *Part {
	p := &Part{Kind: string(action.Shell), Command: &Command{}, Literal: !source.Syntax}
	first := len(s.Parts)
	s.Parts = append(s.Parts, p)
	s.words += len(source.Words) + len(source.Assigns)
	if s.err == nil && (depth > maxWrappers || s.words > maxWords || len(s.Parts)-s.derived > shell.MaxCommands) {
		s.err = fmt.Errorf("%w: it has over %d parts, %d words or %d wrappers; split it up", shell.ErrTooLarge, shell.MaxCommands, maxWords, maxWrappers)
	}
	if s.err != nil {
		return p
	}
	c := &call{Part: p, script: s, source: source, depth: depth, inputs: source.Reads}
	p.call = c
	if len(source.Words) > 0 {
		c.split()
		if name := source.Words[0]; name.Open || name.Glob {
			c.unreadable()
		}
		if !source.Unreadable {
			c.classify(guess)
		}
	}
	redirections := c.splitRedirections(source)
	c.finish()
	c.harmsMachine()
	p.Ordinary = p.Ordinary && p.Boundary == ""
	c.addRedirections(redirections, s.Parts[first+1:])
	for _, part := range s.Parts[first:] {
		part.Repeats = part.Repeats || source.Repeats
	}
	s.notePrinted(c, source.Writes)
	s.noteMoves(c)
	return p
}

// notePrinted keeps the text that a command puts out, for a later one that reads or runs it.
func (s *script) notePrinted(c *call, writes []shell.Word) {
	files := wordTexts(writes)
	switch c.program {
	case "echo", "printf":
		words := slices.DeleteFunc(slices.Clone(c.args), wordSet(`-n -e %s %s\n`).has)
		s.printed = strings.ReplaceAll(strings.Join(words, " "), `\n`, "\n")
	case "cat", "tee":
		if s.printed = c.inputText(); c.program == "tee" {
			files = append(files, c.operands...)
		}
	default:
		s.printed = ""
	}
	for _, file := range files {
		if s.printed != "" {
			s.written[path.Base(file)] = append(s.written[path.Base(file)], s.printed)
		}
	}
}

func (s *script) takePrinted() string {
	text := s.printed
	s.printed = ""
	return text
}
