package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// flow walks the conditions and loops of a steady line. It reports false for other syntax.
func (w *walker) flow(command syntax.Command, at state) (after state, ok bool) {
	switch c := command.(type) {
	case *syntax.IfClause:
		w.commands = append(w.commands, Command{Inert: true, Dirs: at.Dirs})
		return w.branches(c, at), true
	case *syntax.WhileClause:
		w.commands = append(w.commands, Command{Inert: true, Dirs: at.Dirs})
		defer w.markRepeats(len(w.commands))
		return w.loop(c, at, func(start state) state { return w.list(slices.Concat(c.Cond, c.Do), start).either() }), true
	case *syntax.ForClause:
		return w.forEach(c, c.Loop.(*syntax.WordIter), at), true // The other kind of loop is not steady.
	case *syntax.TestClause:
		w.test(c.X, at)
		return at, true
	}
	return at, false
}

func (w *walker) branches(c *syntax.IfClause, at state) state {
	if c == nil {
		return at
	}
	if len(c.Cond) == 0 { // else
		return w.list(c.Then, at).either()
	}
	tested := w.list(c.Cond, at)
	return w.list(c.Then, tested.ok).either().or(w.branches(c.Else, tested.failed))
}

// loop walks the rounds of a loop. A round may end anywhere, so none starts with what another one set.
func (w *walker) loop(node syntax.Node, at state, rounds func(start state) state) state {
	for _, name := range w.assigned {
		if name.Pos().After(node.Pos()) && node.End().After(name.Pos()) {
			at = at.without(name.Value)
		}
	}
	first, cds := len(w.commands), w.cds
	at.Dirs = at.Dirs.or(rounds(at).Dirs)
	if w.cds > cds {
		at.Lost = true
		// A later round starts elsewhere, and so has another $PWD.
		w.gaveUp = w.gaveUp || w.readsPWD
		w.loseDirs(first)
	}
	return at
}

// forEach walks the body once for each item.
func (w *walker) forEach(c *syntax.ForClause, each *syntax.WordIter, at state) state {
	var items []Word
	for _, item := range each.Items {
		items = append(items, w.expand(item, at)...)
	}
	foreign := slices.ContainsFunc(items, func(item Word) bool { return item.Open && !item.Made })
	w.commands = append(w.commands, Command{Inert: !foreign, Syntax: foreign, Dirs: at.Dirs})
	if items == nil {
		items = []Word{made} // Deny rules still see the body.
	}
	if c.Select || slices.ContainsFunc(items, func(item Word) bool { return item.Open || item.Glob }) {
		defer w.markRepeats(len(w.commands))
	}
	return w.loop(c, at, func(start state) state {
		end := start
		for i, item := range items {
			if i > 0 && !w.spend(int(c.DonePos.Offset()-c.DoPos.Offset())) {
				break
			}
			w.repeats += i
			end = end.or(w.list(c.Do, start.with(each.Name.Value, asValue(item))).either())
			w.repeats -= i
		}
		return end
	})
}

// test takes [[ … ]] for one command test for each of its comparisons.
func (w *walker) test(expr syntax.TestExpr, at state) {
	operand := func(expr syntax.TestExpr) Word {
		word, ok := expr.(*syntax.Word)
		if !ok {
			w.nested(expr, at)
			return Word{Text: Unknown, Open: true}
		}
		whole := w.word(word, at)
		whole.Glob, whole.Splits = false, false
		return whole
	}
	words := []Word{{Text: "test"}}
	switch e := expr.(type) {
	case *syntax.ParenTest:
		w.test(e.X, at)
		return
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			w.test(e.X, at)
			return
		}
		words = append(words, Word{Text: e.Op.String()}, operand(e.X))
	case *syntax.BinaryTest:
		if e.Op == syntax.AndTest || e.Op == syntax.OrTest {
			w.test(e.X, at)
			w.test(e.Y, at)
			return
		}
		words = append(words, operand(e.X), Word{Text: e.Op.String()}, operand(e.Y))
	default:
		words = append(words, Word{Text: "-n"}, operand(e))
	}
	w.commands = append(w.commands, Command{Words: words, Dirs: at.Dirs})
}
