// Package shell takes a Bash command line apart into the simple commands that it could run. It
// knows the grammar, and of what commands do only how the shell's own change its folder and variables.
package shell

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// The limits beyond which a command line is refused, rather than read in part.
const (
	MaxBytes    = 256 << 10
	MaxCommands = 1000
	maxFrames   = 2000 // of the parser's stack: some 200 levels of nesting
	maxDirs     = 8
	// maxAdded bounds the bytes that values and loops add to a line. Past it, they count as unknown.
	maxAdded = 32 << 10
)

// ErrTooLarge marks a command line past one of the limits.
var ErrTooLarge = errors.New("the command is too large to read in full")

// Command is a simple command, or the shell's own syntax where that has an effect.
type Command struct {
	// Words is empty for assignments, redirections and syntax that stand alone.
	Words []Word
	// Assigns are the variables that it sets, as NAME=value.
	Assigns []Word
	// Reads and Writes are the files of its redirections, but for /dev/null and other streams.
	Reads, Writes []Word
	// Input is the text of its here-document.
	Input *Word
	// Piped says that its input comes from another command or a file.
	Piped bool
	Dirs  Dirs
	// Syntax marks a loop, a condition, a declaration or the like.
	Syntax bool
	// Inert marks a loop, a condition, a group or an assignment that does nothing by itself, but for its redirections.
	Inert bool
	// Encloses is how many of the next commands lie in a group or a loop, whose redirections this one stands for.
	Encloses int
	// Repeats marks a command in a loop or a function that may run it any number of times.
	Repeats bool
	// Steady says that the line changes its variables and the shell's options only in ways that were followed.
	Steady bool
	// Unreadable marks what does not parse, or changes what later commands mean.
	Unreadable bool
}

// Dirs are the folders that a command might run in, as a cd before it may have failed.
type Dirs struct {
	Known []string
	// Lost says that it might also be one that cannot be worked out.
	Lost bool
}

func (d Dirs) or(o Dirs) Dirs {
	all := Dirs{Known: slices.Clip(d.Known), Lost: d.Lost || o.Lost}
	for _, dir := range o.Known {
		if !slices.Contains(all.Known, dir) {
			all.Known = append(all.Known, dir)
		}
	}
	if len(all.Known) > maxDirs {
		all = Dirs{Known: all.Known[len(all.Known)-maxDirs:], Lost: true}
	}
	return all
}

// Enter returns the folders after a change to target.
func (d Dirs) Enter(target Word) Dirs {
	after := Dirs{Lost: d.Lost || target.Open || target.Glob || target.Text == "-"}
	for _, dir := range d.Known {
		if dir = place.Resolve(dir, target.Text); len(dir) > 4096 {
			return Dirs{Known: d.Known, Lost: true}
		}
		after = after.or(Dirs{Known: []string{dir}})
	}
	return after
}

// Parse returns every command that source could run when it starts in dirs. A shell runs the lines
// before a syntax error, so those are returned too, followed by an unreadable command.
func Parse(source string, dirs Dirs, piped bool) ([]Command, error) {
	return parse(source, dirs, piped, false)
}

// Expand is Parse for a line that starts a shell with the user's own environment. It fills in the
// variables whose values are known, and returns a loop's commands once for each item.
func Expand(source string, dirs Dirs) ([]Command, error) { return parse(source, dirs, false, true) }

func parse(source string, dirs Dirs, piped, expand bool) ([]Command, error) {
	if len(source) > MaxBytes {
		return nil, fmt.Errorf("%w: it has over %d bytes; put it in a file", ErrTooLarge, MaxBytes)
	}
	in := &shallowReader{Reader: strings.NewReader(source)}
	var statements []*syntax.Stmt
	failed := false
	// No break: the parser can yield its error twice, which panics a loop that has been left.
	for statement, err := range syntax.NewParser().StmtsSeq(in) {
		if failed = failed || err != nil; !failed {
			statements = append(statements, statement)
		}
	}
	if in.tooDeep {
		return nil, fmt.Errorf("%w: it is nested too deeply; put it in a file", ErrTooLarge)
	}
	// The parser drops these two characters, where a shell would not.
	failed = failed || strings.ContainsAny(source, "\x00\r")
	w := walker{piped: piped}
	if expand && !failed {
		w.assigned, w.steady = findAssignments(statements)
	}
	w.list(statements, state{Dirs: dirs})
	if w.steady && (w.gaveUp || w.added > 0 && (w.steps > 2*MaxCommands || len(w.commands) > MaxCommands/2)) {
		w = walker{piped: piped}
		w.list(statements, state{Dirs: dirs})
	}
	if w.steps > 4*MaxCommands || len(w.commands) > MaxCommands {
		return nil, fmt.Errorf("%w: it has over %d parts; split it up", ErrTooLarge, MaxCommands)
	}
	if failed {
		c := Command{Unreadable: true, Dirs: dirs}
		for _, field := range strings.Fields(source) {
			c.Words = append(c.Words, Word{Text: strings.Trim(field, `"'`)})
		}
		w.commands = append(w.commands, c)
	}
	return w.commands, nil
}

// shallowReader stops the parser, which recurses without limit, before it exhausts the stack.
type shallowReader struct {
	*strings.Reader
	tooDeep bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.Size() > 256 && runtime.Callers(maxFrames, frame[:]) > 0 {
		r.tooDeep = true
		return 0, ErrTooLarge
	}
	return r.Reader.Read(p)
}
