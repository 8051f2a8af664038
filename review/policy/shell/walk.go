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

	// steady says that variables are followed. The fields below count only then.
	steady   bool
	assigned []*syntax.Lit
	// added is the bytes that values and further rounds of loops have added to the line.
	added int
	// repeats is above 0 in a further round of a loop.
	repeats  int
	readsPWD bool
	// gaveUp says that the line has to be walked again, without its values.
	gaveUp bool
}

func (w *walker) spend(bytes int) bool {
	w.added += bytes
	w.gaveUp = w.gaveUp || w.added > maxAdded
	return !w.gaveUp
}

// outcome is where the shell might stand after a statement succeeded, and after it failed.
type outcome struct{ ok, failed state }

func (o outcome) either() state { return o.ok.or(o.failed) }

func (w *walker) list(statements []*syntax.Stmt, at state) outcome {
	last := outcome{at, at}
	for _, s := range statements {
		last = w.statement(s, last.either())
	}
	return last
}

func (w *walker) statement(s *syntax.Stmt, at state) outcome {
	if w.steps++; s == nil || w.steps > 4*MaxCommands {
		return outcome{at, at}
	}
	call, isCall := s.Cmd.(*syntax.CallExpr)
	if isCall && (len(call.Args) > 0 || len(s.Redirs) > 0) {
		// Shells differ on whether the rest of the statement, and what follows it, see the new value.
		for _, a := range call.Assigns {
			at = at.without(a.Name.Value)
		}
	}
	c := Command{Dirs: at.Dirs, Piped: w.piped}
	for _, r := range s.Redirs {
		w.redirect(&c, r, at)
	}
	var after outcome
	if isCall {
		after = w.call(c, call, at, len(s.Redirs) > 0)
	} else {
		own, redirected := len(w.commands), c.Reads != nil || c.Writes != nil
		if redirected || c.Input != nil || c.Syntax {
			c.Inert = w.steady && s.Cmd != nil
			w.commands = append(w.commands, c)
		}
		piped := w.piped
		w.piped = c.Piped || c.Input != nil
		after = w.compound(s.Cmd, at)
		w.piped = piped
		if redirected {
			w.commands[own].Encloses = len(w.commands) - own - 1
		}
		if len(s.Redirs) > 0 {
			after.failed = after.failed.or(at) // If a redirection fails, nothing runs.
		}
	}
	if s.Negated || s.Background {
		all := after.either().or(at)
		return outcome{all, all}
	}
	return after
}

func (w *walker) compound(command syntax.Command, at state) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return w.binary(c, at)
	case *syntax.Block:
		return w.list(c.Stmts, at)
	case *syntax.TimeClause:
		return w.statement(c.Stmt, at)
	case *syntax.Subshell:
		cds := w.cds
		w.list(c.Stmts, at)
		w.cds = cds
	default:
		after := w.other(c, at)
		return outcome{after, after}
	}
	return outcome{at, at}
}

func (w *walker) binary(c *syntax.BinaryCmd, at state) outcome {
	x := w.statement(c.X, at)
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
		after := at.or(w.statement(c.Y, at).either())
		return outcome{after, after}
	}
}

// other handles loops, conditions, functions and declarations: any statement in them may run.
func (w *walker) other(command syntax.Command, at state) state {
	if w.steady {
		if after, ok := w.flow(command, at); ok {
			return after
		}
	}
	c := Command{Syntax: true, Dirs: at.Dirs}
	_, c.Unreadable = command.(*syntax.FuncDecl)
	if decl, ok := command.(*syntax.DeclClause); ok {
		c.Words = []Word{{Text: decl.Variant.Value}}
		for _, a := range decl.Args {
			if w.steady {
				at = at.without(a.Name.Value)
			}
			c.Words = append(c.Words, w.assignment(a, at))
		}
		c.Steady = w.steady
		w.commands = append(w.commands, c)
		return at
	}
	first, cds := len(w.commands), w.cds
	w.commands = append(w.commands, c)
	at = w.nested(command, at)
	switch command.(type) {
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		w.markRepeats(first)
	}
	if w.cds > cds {
		at.Lost = true
		w.loseDirs(first)
	}
	return at
}

func (w *walker) markRepeats(first int) {
	for i := first; i < len(w.commands); i++ {
		w.commands[i].Repeats = true
	}
}

// loseDirs is for the commands of a loop, which can repeat its cd any number of times.
func (w *walker) loseDirs(first int) {
	for i := first; i < len(w.commands); i++ {
		w.commands[i].Dirs.Lost = true
	}
}

// nested walks the statements anywhere beneath node.
func (w *walker) nested(node syntax.Node, at state) state {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			at = at.or(w.statement(n, at).either())
			return false
		case *syntax.ExtGlob:
			// The parser leaves a substitution in here unparsed.
			if strings.ContainsAny(n.Pattern.Value, "$`<>") {
				w.commands = append(w.commands, Command{Unreadable: true, Dirs: at.Dirs})
			}
		}
		return true
	})
	return at
}

func (w *walker) call(c Command, call *syntax.CallExpr, at state, redirected bool) outcome {
	sets := w.steady && len(call.Args) == 0 && !redirected
	c.Inert, c.Steady = sets, w.steady
	for _, a := range call.Assigns {
		word := w.assignment(a, at)
		if c.Assigns = append(c.Assigns, word); sets {
			c.Inert = c.Inert && (!word.Open || word.Made)
			// Its wildcards are mere text, unless they came from a loop over files.
			if word.Text = word.Text[len(a.Name.Value)+1:]; word.Glob && !word.Open {
				word = made
			}
			at = at.with(a.Name.Value, asValue(word))
		}
	}
	for _, arg := range call.Args {
		c.Words = append(c.Words, w.expand(arg, at)...)
	}
	w.commands = append(w.commands, c)
	return outcome{state{w.changeDir(c), at.variables}, at}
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

func (w *walker) assignment(a *syntax.Assign, at state) Word {
	var word Word
	if a.Value != nil {
		word = w.word(a.Value, at)
	}
	if a.Index != nil {
		word.Open = true
		w.nested(a.Index, at)
	}
	if a.Array != nil {
		word.Open = true
		w.nested(a.Array, at)
	}
	if a.Name != nil {
		word.Text = a.Name.Value + "=" + word.Text
	}
	return word
}

func (w *walker) redirect(c *Command, r *syntax.Redirect, at state) {
	c.Syntax = c.Syntax || r.N != nil && strings.HasPrefix(r.N.Value, "{")
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		c.Input = new(w.hereDocument(r, at))
		if w.repeats > 0 {
			w.spend(len(c.Input.Text)) // Its text may come after the loop's end.
		}
		return
	}
	targets := w.expand(r.Word, at)
	if len(targets) == 0 {
		targets = []Word{{Open: true}}
	}
	for _, target := range targets {
		switch {
		case r.Op == syntax.WordHdoc:
			c.Input = &target
			continue
		case !target.Open && isStream(r.Op, target.Text):
			continue
		case r.Op == syntax.RdrIn || r.Op == syntax.DplIn:
			c.Reads, c.Piped = append(c.Reads, target), true
		default:
			c.Writes = append(c.Writes, target)
		}
		// With other descriptors, a file that is opened for reading can be written by way of /dev/stdout.
		c.Syntax = c.Syntax || len(targets) > 1 || r.Op == syntax.DplIn || r.Op == syntax.DplOut || r.Op == syntax.RdrIn && r.N != nil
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
