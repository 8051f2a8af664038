package web

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/visible"
)

// maxDiffRows is as many table rows as a browser lays out quickly. A longer diff is shown whole, as plain text.
const maxDiffRows = 20_000

// The kinds of line in a diff, which are also their CSS classes.
const (
	lineSame    = ""
	lineAdded   = "add"
	lineRemoved = "del"
	lineHeading = "hunk"
	lineGap     = "gap"
)

// diffLine is one line of a diff. Its text is Lead, Changed and Tail, joined.
type diffLine struct {
	Kind                string
	Old, New            int
	Lead, Changed, Tail string
}

// diffView is a unified diff, ready to draw. It has either Lines or Plain.
type diffView struct {
	Title, Fullscreen string
	Added, Removed    int
	Lines             []diffLine
	Plain             string
}

// diffPair is one row of the side-by-side view.
type diffPair struct{ Left, Right diffLine }

func newDiffView(unified string) *diffView {
	view := &diffView{}
	tooLong := strings.Count(unified, "\n") > maxDiffRows
	if tooLong {
		view.Plain = visible.Code(unified)
	}
	var reader diffReader
	for text := range strings.Lines(unified) {
		line := reader.read(strings.TrimSuffix(text, "\n"))
		switch line.Kind {
		case lineAdded:
			view.Added++
		case lineRemoved:
			view.Removed++
		}
		if !tooLong {
			view.Lines = append(view.Lines, line)
		}
	}
	view.dropFileNames()
	view.markChanges()
	for i := range view.Lines {
		line := &view.Lines[i]
		line.Lead, line.Changed, line.Tail = visible.Code(line.Lead), visible.Code(line.Changed), visible.Code(line.Tail)
	}
	return view
}

// diffReader counts off each hunk's lines, so that content such as "--- x" can't pass for a heading.
type diffReader struct{ old, new, oldLeft, newLeft int }

func (r *diffReader) read(text string) diffLine {
	switch {
	case r.newLeft > 0 && strings.HasPrefix(text, "+"):
		r.new, r.newLeft = r.new+1, r.newLeft-1
		return diffLine{Kind: lineAdded, New: r.new, Lead: text[1:]}
	case r.oldLeft > 0 && strings.HasPrefix(text, "-"):
		r.old, r.oldLeft = r.old+1, r.oldLeft-1
		return diffLine{Kind: lineRemoved, Old: r.old, Lead: text[1:]}
	case r.oldLeft > 0 && r.newLeft > 0 && strings.HasPrefix(text, " "):
		r.old, r.oldLeft, r.new, r.newLeft = r.old+1, r.oldLeft-1, r.new+1, r.newLeft-1
		return diffLine{Kind: lineSame, Old: r.old, New: r.new, Lead: text[1:]}
	case strings.HasPrefix(text, "@@ -"):
		before, after, _ := strings.Cut(text[len("@@ -"):], " +")
		r.old, r.oldLeft = hunkRange(before)
		r.new, r.newLeft = hunkRange(after)
	}
	return diffLine{Kind: lineHeading, Lead: text}
}

// hunkRange reads "start,count", where the count may be left out, and returns the line before start.
func hunkRange(text string) (before, count int) {
	start, count := 0, 1
	_, _ = fmt.Sscanf(text, "%d,%d", &start, &count)
	return start - 1, count
}

// dropFileNames removes the opening "---" and "+++" of a diff of one file, which the title names already.
func (v *diffView) dropFileNames() {
	names := 0
	for _, line := range v.Lines {
		if line.Kind == lineHeading && strings.HasPrefix(line.Lead, "--- ") {
			names++
		}
	}
	if names == 1 && len(v.Lines) > 2 && strings.HasPrefix(v.Lines[0].Lead, "--- ") {
		v.Lines = v.Lines[2:]
	}
}

// replacement splits off the removed lines at the start, and the added ones that follow them.
func replacement(lines []diffLine) (removed, added []diffLine) {
	i := 0
	for i < len(lines) && lines[i].Kind == lineRemoved {
		i++
	}
	j := i
	for j < len(lines) && lines[j].Kind == lineAdded {
		j++
	}
	return lines[:i], lines[i:j]
}

func (v *diffView) markChanges() {
	for rest := v.Lines; len(rest) > 0; {
		removed, added := replacement(rest)
		if len(removed) == len(added) {
			for i := range removed {
				markChange(&removed[i], &added[i])
			}
		}
		rest = rest[max(1, len(removed)+len(added)):]
	}
}

// markChange sets off the words in which two versions of a line differ.
func markChange(before, after *diffLine) {
	a, b := before.Lead, after.Lead
	lead, tail := 0, 0
	for lead < min(len(a), len(b)) && a[lead] == b[lead] {
		lead++
	}
	for lead > 0 && inWord(a[lead-1]) {
		lead--
	}
	for tail < min(len(a), len(b))-lead && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && inWord(a[len(a)-tail]) {
		tail--
	}
	if strings.TrimSpace(a[:lead]+a[len(a)-tail:]) == "" {
		return
	}
	before.Lead, before.Changed, before.Tail = a[:lead], a[lead:len(a)-tail], a[len(a)-tail:]
	after.Lead, after.Changed, after.Tail = b[:lead], b[lead:len(b)-tail], b[len(b)-tail:]
}

// inWord is true of every byte of a longer character too, so that none is split.
func inWord(b byte) bool {
	return b >= utf8.RuneSelf || b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// Pairs lays the lines out side by side.
func (v *diffView) Pairs() []diffPair {
	var pairs []diffPair
	for rest := v.Lines; len(rest) > 0; {
		removed, added := replacement(rest)
		if len(removed)+len(added) == 0 {
			pairs = append(pairs, diffPair{rest[0], rest[0]})
		}
		for i := range max(len(removed), len(added)) {
			pairs = append(pairs, diffPair{lineOrGap(removed, i), lineOrGap(added, i)})
		}
		rest = rest[max(1, len(removed)+len(added)):]
	}
	return pairs
}

func lineOrGap(lines []diffLine, i int) diffLine {
	if i < len(lines) {
		return lines[i]
	}
	return diffLine{Kind: lineGap}
}
