package action

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/countersign-bot/countersign/review/visible"
)

const maxSummaryRunes = 200

// Summary is the action on one line of at most 200 code points, ending in "…" if it was cut.
// It masks nothing: call it on a masked action.
func (a Action) Summary() string {
	var line string
	switch a.Kind {
	case Shell:
		line = strings.TrimSpace(a.Command)
	case HTTP:
		line = a.Method + " " + withoutUser(a.URL)
	case Tool:
		line = a.Tool
		if a.Server != "" {
			line = a.Server + ": " + line
		}
		if input := string(canonicalJSON(a.Input)); input != "" && input != "{}" && input != "null" {
			line += " " + input
		}
	case Edit:
		line = "Edit " + a.Path
	}
	return cut(visible.Line(visible.Code(cut(line))))
}

// withoutUser drops a URL's user, which could pose as its host or push that off the line.
func withoutUser(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	if at := strings.LastIndexByte(rest[:end], '@'); at >= 0 {
		return scheme + "://" + rest[at+1:]
	}
	return address
}

func cut(line string) string {
	count, last := 0, 0
	for i := range line {
		if count++; count > maxSummaryRunes {
			return line[:last] + "…"
		}
		last = i
	}
	return line
}

// Diff is the unified diff of an edit: its text, then its properties. It is empty if nothing changes.
func (a Action) Diff() string {
	return Diff(a.Path, a.Current, a.Proposed) +
		Diff(a.Path+" (properties)", propertyLines(a.CurrentProperties), propertyLines(a.ProposedProperties))
}

// Diff is the unified diff of two texts, or empty if they are equal. The search is bounded:
// past about a hundred changed lines, it may show unchanged ones as removed and added again.
func Diff(name, before, after string) string {
	name = visible.Line(visible.Code(name))
	return udiff.Unified(name, name, before, after)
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
