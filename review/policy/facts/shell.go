package facts

import (
	"fmt"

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
