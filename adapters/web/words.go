package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/visible"
)

const day = 24 * time.Hour

// sentence draws one of the engine's messages, whose commands stand in backticks.
func sentence(message string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(visible.Text(message)), "`")
	if len(parts)%2 == 0 {
		return template.HTML(strings.Join(parts, "`"))
	}
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}

func initial(name string) string {
	first, _ := utf8.DecodeRuneInString(name)
	return strings.ToUpper(string(first))
}

// size tells a reader how much there is, so that no tail hides below blank lines or a scroll bar.
func size(text string) string {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		return plural.Count(lines, "line")
	}
	return plural.Count(utf8.RuneCountInString(text), "character")
}

func duration(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute), " 0m")
	}
	return fmt.Sprintf("%dd", d/day)
}

func relative(t, now time.Time) string {
	gap := now.Sub(t).Abs()
	switch {
	case gap >= 2*day:
		gap = gap.Round(day)
	case gap >= time.Hour:
		gap = gap.Round(time.Hour)
	case gap >= time.Minute:
		gap = gap.Round(time.Minute)
	}
	switch {
	case gap >= 30*day:
		return t.UTC().Format("2 Jan 2006")
	case t.After(now.Add(time.Second)):
		return "in " + duration(gap)
	case gap < time.Minute:
		return "just now"
	}
	return duration(gap) + " ago"
}

func exactTime(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 MST") }

func timeElement(t time.Time, attributes, label string) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s"%s>%s</time>`, t.UTC().Format(time.RFC3339), exactTime(t), attributes, label))
}

// capitalized is for our own words, which are ASCII.
func capitalized(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
