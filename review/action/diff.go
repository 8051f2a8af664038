package action

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/countersign-bot/countersign/review/visible"
)

const contextLines = 3

// Diff is the unified diff of an edit: its text, then its properties. It is empty if nothing changes.
func (a Action) Diff() string {
	return Diff(a.Path, a.Current, a.Proposed) +
		Diff(a.Path+" (properties)", propertyLines(a.CurrentProperties), propertyLines(a.ProposedProperties))
}

// Diff is the unified diff of two texts, or empty if they are equal. The search is bounded: among
// many changes to lines that repeat, it may show unchanged ones as removed and added again.
func Diff(name, before, after string) string {
	if before == after {
		return ""
	}
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var out strings.Builder
	fmt.Fprintf(&out, "--- %[1]s\n+++ %[1]s\n", visible.Line(visible.Code(name)))
	for rest := changes(a, b); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Start-rest[n-1].End <= 2*contextLines {
			n++
		}
		writeHunk(&out, a, b, rest[:n])
		rest = rest[n:]
	}
	return out.String()
}

// changes searches between anchors only. The library gives up after about a hundred changed lines,
// and one small change could then be lost among thousands of lines that only seem to change.
func changes(a, b []string) []lcs.Diff {
	var all []lcs.Diff
	var from pair
	for _, to := range append(anchors(a, b), pair{len(a), len(b)}) {
		if gapA, gapB := a[from.a:to.a], b[from.b:to.b]; !slices.Equal(gapA, gapB) {
			for _, d := range lcs.DiffLines(gapA, gapB) {
				all = append(all, lcs.Diff{Start: from.a + d.Start, End: from.a + d.End, ReplStart: from.b + d.ReplStart, ReplEnd: from.b + d.ReplEnd})
			}
		}
		from = pair{to.a + 1, to.b + 1}
	}
	return all
}

// pair is a line's place in both texts.
type pair struct{ a, b int }

// anchors returns the longest series of lines that occur once in each text, in the same order.
func anchors(a, b []string) []pair {
	type link struct {
		pair
		previous *link
	}
	inA, inB := places(a), places(b)
	// ends[n] is the series of n+1 lines that ends earliest in b.
	var ends []*link
	for i, line := range a {
		j, shared := inB[line]
		if !shared || j < 0 || inA[line] < 0 {
			continue
		}
		n, _ := slices.BinarySearchFunc(ends, j, func(end *link, j int) int { return cmp.Compare(end.b, j) })
		end := &link{pair: pair{i, j}}
		if n > 0 {
			end.previous = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, nil)
		}
		ends[n] = end
	}
	series := make([]pair, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		series[n] = ends[n].pair
		if n > 0 {
			ends[n-1] = ends[n].previous
		}
	}
	return series
}

// places gives each line's index, or -1 if it repeats.
func places(lines []string) map[string]int {
	index := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, repeats := index[line]; repeats {
			i = -1
		}
		index[line] = i
	}
	return index
}

// writeHunk stands in for the library's writer, which takes quadratic time on many changes.
func writeHunk(out *strings.Builder, a, b []string, hunk []lcs.Diff) {
	first, last := hunk[0], hunk[len(hunk)-1]
	lead, trail := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineRange(first.Start-lead, last.End+trail), lineRange(first.ReplStart-lead, last.ReplEnd+trail))
	next := first.Start - lead
	for _, change := range hunk {
		writeLines(out, ' ', a[next:change.Start])
		writeLines(out, '-', a[change.Start:change.End])
		writeLines(out, '+', b[change.ReplStart:change.ReplEnd])
		next = change.End
	}
	writeLines(out, ' ', a[next:next+trail])
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func writeLines(out *strings.Builder, sign byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(sign)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func propertyLines(properties map[string]string) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		lines.WriteString(quoteIf(name, `":`) + ": " + quoteIf(properties[name], `"`) + "\n")
	}
	return lines.String()
}

// quoteIf keeps one property from reading as another, or as several.
func quoteIf(s, special string) string {
	if s == "" || s != strings.TrimSpace(s) || strings.ContainsAny(s, special) || strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}
