package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/plural"
)

// A parser notices a wrongly indented line only once the text stops making sense, which can be lines later.
// So we move the lines before that place, the oddest first, until one move mends the file.

const (
	// trialBytes and maxTrials bound the parsing that goes into finding one faulty line.
	trialBytes = 4 * MaxBytes
	maxTrials  = 40
	// suspectsBefore and suspectsAfter count the lines around a problem that may have caused it.
	suspectsBefore, suspectsAfter = 5, 2
)

// textLine is a line of the file, split after its indentation.
type textLine struct{ indent, text string }

func splitLines(source []byte) []textLine {
	var lines []textLine
	for line := range strings.SplitSeq(strings.TrimPrefix(string(source), "\uFEFF"), "\n") {
		text := strings.TrimLeft(line, " \t")
		lines = append(lines, textLine{line[:len(line)-len(text)], text})
	}
	return lines
}

func (l textLine) blank() bool { return strings.TrimSpace(l.text) == "" || l.text[0] == '#' }

// opening is what lines of one kind have in common: their key, or the dash of a list's item.
func (l textLine) opening() string {
	if key, _, ok := strings.Cut(l.text, ":"); ok && !strings.ContainsAny(key, `"'{[`) {
		return key
	}
	return l.text[:1]
}

// move gives the line at an index another indentation. The more it makes the line like the others, the higher its odds.
type move struct {
	index, spaces int
	odds          float64
}

func (m move) applyTo(lines []textLine) []byte {
	var moved []byte
	for i, line := range lines {
		if i == m.index {
			line.indent = strings.Repeat(" ", m.spaces)
		}
		moved = append(append(append(moved, line.indent...), line.text...), '\n')
	}
	return moved
}

// suspects lists the indexes of the lines with content around those of the first problems.
func suspects(lines []textLine, problems Problems) []int {
	var found []int
	for _, p := range problems[:min(len(problems), 3)] {
		for step, left := range map[int]int{-1: suspectsBefore, 1: suspectsAfter + 1} {
			for i := min(p.Line, len(lines)) - 1; i >= 0 && i < len(lines) && left > 0; i += step {
				if !lines[i].blank() {
					found, left = append(found, i), left-1
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// likelyMoves has the likeliest first.
func likelyMoves(lines []textLine, indexes []int) []move {
	const deepest, likeLineWeight = 16, 5
	uses := map[textLine]float64{}
	for _, line := range lines {
		if !line.blank() {
			uses[textLine{indent: line.indent}]++
			uses[textLine{line.indent, line.opening()}] += likeLineWeight
		}
	}
	usual := func(indent string, line textLine) float64 {
		return 1 + uses[textLine{indent: indent}] + uses[textLine{indent, line.opening()}]
	}
	var moves []move
	for _, i := range indexes {
		line := lines[i]
		present := usual(line.indent, line) - 1 - likeLineWeight // Without the line itself.
		for spaces := range deepest + 1 {
			indent := strings.Repeat(" ", spaces)
			odds, distance := usual(indent, line)/present, float64(max(spaces-len(line.indent), len(line.indent)-spaces))
			switch {
			case strings.Contains(line.indent, "\t"):
				moves = append(moves, move{i, spaces, odds * float64(len(lines))})
			case indent != line.indent && (uses[textLine{indent: indent}] > 0 || spaces%2 == 0):
				moves = append(moves, move{i, spaces, odds / max(distance-1, 1) / max(distance-1, 1) * float64(1+3*(len(line.indent)%2))})
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Or(cmp.Compare(b.odds, a.odds), b.index-a.index) })
	return moves
}

// blameIndentation finds the one line whose indentation causes a file's problems, and returns its problem in their
// place. If there is no such line, it returns the problems themselves. check gives the problems of a text.
func blameIndentation(source []byte, problems Problems, check func([]byte) Problems) Problems {
	if len(source) > MaxBytes {
		return problems
	}
	if problems[0].syntax {
		problems[0].Line = failingLine(source, problems[0].Line)
	}
	lines := splitLines(source)
	suspected := suspects(lines, problems)
	moves := likelyMoves(lines, suspected)
	var best *move
	fewest := maxProblems
	for _, m := range moves[:min(len(moves), maxTrials, trialBytes/max(len(source), 1))] {
		left := check(m.applyTo(lines))
		// A file that was no YAML can have other faults too, away from the moved line. One that was must be wholly mended.
		unmended := func(p Problem) bool {
			return !problems[0].syntax || p.syntax || max(p.Line-1-m.index, m.index+1-p.Line) <= 1
		}
		if len(left) < fewest && !slices.ContainsFunc(left, unmended) {
			if best, fewest = &m, len(left); fewest == 0 {
				break
			}
		}
	}
	if best == nil {
		return problems
	}
	return Problems{best.problem(lines[best.index], problems)}
}

func (m move) problem(line textLine, found Problems) Problem {
	wanted := plural.Count(m.spaces, "space")
	p := Problem{Line: m.index + 1, Cause: "the line is indented by " + plural.Count(len(line.indent), "space"), Fix: "Indent it by " + wanted}
	switch {
	case strings.Contains(line.indent, "\t"):
		p.Cause, p.Fix = "the line is indented with a tab", "Indent with spaces, not tabs: this line by "+wanted
	case m.spaces == 0:
		p.Fix = "Remove the spaces before it"
	case line.indent == "":
		p.Cause = "the line is not indented"
	}
	if found[0].syntax {
		p.Cause = notYAML + p.Cause
	} else if i := slices.IndexFunc(found, func(other Problem) bool { return other.Line == p.Line }); i >= 0 {
		p.Cause, p.Fix = found[i].Cause, fmt.Sprintf("%s. Or else: %s", p.Fix, found[i].Fix)
	} else {
		p.Cause += fmt.Sprintf(", so that on line %d, %s", found[0].Line, found[0].Cause)
	}
	return p
}
