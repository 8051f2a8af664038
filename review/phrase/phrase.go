// Package phrase words lists and durations for the sentences that the engine writes.
package phrase

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/plural"
)

// List joins items as "a, b and c".
func List(items []string) string { return joined(items, " and ") }

// Either joins items as "a, b or c".
func Either(items []string) string { return joined(items, " or ") }

func joined(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}

// Span words a duration in its largest whole unit. Up to three days, it counts hours.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d > 3*day && d%day == 0:
		return plural.Count(int(d/day), "day")
	case d%time.Hour == 0:
		return plural.Count(int(d/time.Hour), "hour")
	case d%time.Minute == 0:
		return plural.Count(int(d/time.Minute), "minute")
	}
	return d.String()
}
