package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

type walker struct {
	commands []Command
	piped    bool
	steps    int
	cds      int
}

// outcome is where the shell might stand after a statement succeeded, and after it failed.
type outcome struct{ ok, failed Dirs }

func (o outcome) either() Dirs { return o.ok.or(o.failed) }

func (w *walker) list(statements []*syntax.Stmt, dirs Dirs) outcome {
	last := outcome{dirs, dirs}
	for _, s := range statements {
		last = w.statement(s, last.either())
	}
	return last
}

func (w *walker) statement(s *syntax.Stmt, dirs Dirs) outcome {
	if w.steps++; s == nil || w.steps > 4*MaxCommands {
		return outcome{dirs, dirs}
	}
	c := Command{Dirs: dirs, Piped: w.piped}
	for _, r := range s.Redirs {
		w.redirect(&c, r)
	}
	var after outcome
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		after = w.call(c, call)
	} else {
		if c.Reads != nil || c.Writes != nil || c.Input != nil || c.Syntax {
			w.commands = append(w.commands, c)
		}
		piped := w.piped
		w.piped = c.Piped || c.Input != nil
		after = w.compound(s.Cmd, dirs)
		w.piped = piped
	}
	if s.Negated || s.Background {
		all := after.either().or(dirs)
		return outcome{all, all}
	}
	return after
}

func (w *walker) compound(command syntax.Command, dirs Dirs) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return w.binary(c, dirs)
	case *syntax.Block:
		return w.list(c.Stmts, dirs)
	case *syntax.TimeClause:
		return w.statement(c.Stmt, dirs)
	case *syntax.Subshell:
		w.list(c.Stmts, dirs)
	default:
		after := w.other(c, dirs)
		return outcome{after, after}
	}
	return outcome{dirs, dirs}
}

func (w *walker) binary(c *syntax.BinaryCmd, dirs Dirs) outcome {
	x := w.statement(c.X, dirs)
	switch c.Op {
	case syntax.AndStmt:
		y := w.statement(c.Y, x.ok)
		return outcome{y.ok, x.failed.or(y.failed)}
	case syntax.OrStmt:
		y := w.statement(c.Y, x.failed)
		return outcome{x.ok.or(y.ok), y.failed}
	default:
		w.piped = true
		// Some shells run the end of a pipeline in the current process.
		after := dirs.or(w.statement(c.Y, dirs).either())
		return outcome{after, after}
	}
}

// other handles loops, conditions, functions and declarations: any statement in them may run.
func (w *walker) other(command syntax.Command, dirs Dirs) Dirs {
	c := Command{Syntax: true, Dirs: dirs}
	_, c.Unreadable = command.(*syntax.FuncDecl)
	if decl, ok := command.(*syntax.DeclClause); ok {
		c.Words = []Word{{Text: decl.Variant.Value}}
		for _, a := range decl.Args {
			c.Words = append(c.Words, w.assignment(a, dirs))
		}
		w.commands = append(w.commands, c)
		return dirs
	}
	at, cds := len(w.commands), w.cds
	w.commands = append(w.commands, c)
	dirs = w.nested(command, dirs)
	if w.cds > cds {
		// A loop can repeat its cd any number of times.
		dirs.Lost = true
		for i := at; i < len(w.commands); i++ {
			w.commands[i].Dirs.Lost = true
		}
	}
	return dirs
}

// nested walks the statements anywhere beneath node.
func (w *walker) nested(node syntax.Node, dirs Dirs) Dirs {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			dirs = dirs.or(w.statement(n, dirs).either())
			return false
		case *syntax.ExtGlob:
			// The parser leaves a substitution in here unparsed.
			if strings.ContainsAny(n.Pattern.Value, "$`<>") {
				w.commands = append(w.commands, Command{Unreadable: true, Dirs: dirs})
			}
		}
		return true
	})
	return dirs
}

func (w *walker) call(c Command, call *syntax.CallExpr) outcome {
	for _, a := range call.Assigns {
		c.Assigns = append(c.Assigns, w.assignment(a, c.Dirs))
	}
	for _, arg := range call.Args {
		c.Words = append(c.Words, w.expand(arg, c.Dirs)...)
	}
	w.commands = append(w.commands, c)
	return outcome{w.changeDir(c), c.Dirs}
}

func (w *walker) changeDir(c Command) Dirs {
	words := c.Words
	for len(words) > 1 && (words[0].Text == "builtin" || words[0].Text == "command") {
		words = words[1:]
	}
	if len(words) == 0 || !slices.Contains([]string{"cd", "pushd", "popd"}, words[0].Text) {
		return c.Dirs
	}
	w.cds++
	target := words[len(words)-1]
	switch {
	case len(words) == 1 && words[0].Text == "cd":
		return c.Dirs.Enter(Word{Text: "~"})
	case len(words) == 1 || words[0].Text == "popd" || strings.HasPrefix(target.Text, "-") || strings.HasPrefix(target.Text, "+"):
		return Dirs{Known: c.Dirs.Known, Lost: true}
	default:
		return c.Dirs.Enter(target)
	}
}

func (w *walker) assignment(a *syntax.Assign, dirs Dirs) Word {
	var word Word
	if a.Value != nil {
		word = w.word(a.Value, dirs)
	}
	if a.Index != nil {
		word.Open = true
		w.nested(a.Index, dirs)
	}
	if a.Array != nil {
		word.Open = true
		w.nested(a.Array, dirs)
	}
	if a.Name != nil {
		word.Text = a.Name.Value + "=" + word.Text
	}
	return word
}

func (w *walker) redirect(c *Command, r *syntax.Redirect) {
	c.Syntax = c.Syntax || r.N != nil && strings.HasPrefix(r.N.Value, "{")
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		c.Input = new(w.hereDocument(r, c.Dirs))
		return
	}
	for _, target := range w.expand(r.Word, c.Dirs) {
		switch {
		case r.Op == syntax.WordHdoc:
			c.Input = &target
		case !target.Open && isStream(r.Op, target.Text):
		case r.Op == syntax.RdrIn || r.Op == syntax.DplIn:
			c.Reads, c.Piped = append(c.Reads, target), true
		default:
			c.Writes = append(c.Writes, target)
		}
	}
}

func isStream(op syntax.RedirOperator, target string) bool {
	if op == syntax.DplIn || op == syntax.DplOut {
		if target == "-" || target == "1" || target == "2" {
			return true
		}
	}
	return target == "/dev/null" || target == "/dev/stdout" || target == "/dev/stderr"
}
