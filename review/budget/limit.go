// Package budget keeps the totals behind an allow rule's limit, and says whether a call still fits.
// The policy works out what an action costs, and the core sends what does not fit to people.
package budget

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign-bot/countersign/review/phrase"
)

// The bounds of a limit's window.
const (
	MinWindow = time.Second
	MaxWindow = 366 * 24 * time.Hour
)

// Limit is the `limit` of one rule. Its JSON is hashed into the record.
type Limit struct {
	Rule string `json:"rule"`
	// Sum and By are places in an action, such as action.input.cents. Without Sum, calls are counted.
	Sum string        `json:"sum,omitempty"`
	By  string        `json:"by,omitempty"`
	Max Amount        `json:"max"`
	Per time.Duration `json:"per"`
}

// SharesTotals reports whether two limits go on from each other's totals: they differ only in Max and Per.
func (l Limit) SharesTotals(other Limit) bool { return l.series() == other.series() }

func (l Limit) series() string { return fmt.Sprintf("%q %q %q", strings.ToLower(l.Rule), l.Sum, l.By) }

// String words the limit, as in "a total of 500 in cents per 24 hours, for each order".
func (l Limit) String() string {
	words := l.Max.String() + " calls"
	if l.Sum != "" {
		words = "a total of " + l.Max.String() + " in " + fieldName(l.Sum)
	} else if l.Max == Count(1) {
		words = "1 call"
	}
	if words += " per " + l.window(); l.By != "" {
		words += ", for each " + fieldName(l.By)
	}
	return words
}

func (l Limit) window() string { return strings.TrimPrefix(phrase.Span(l.Per), "1 ") }

// fieldName is a place without the start that all places of its kind have.
func fieldName(place string) string {
	path := strings.SplitN(place, ".", 3)
	return path[len(path)-1]
}

// Charge is what one action costs under one limit.
type Charge struct {
	Limit
	Amount Amount
	// Key is the value at By, as KeyOf gives it. It may be a secret, so only ShownKey is stored or shown.
	Key, ShownKey string
	// Problem says why the action can't be counted. It quotes nothing from the action.
	Problem string
}

// String words the charge, for someone who knows no totals.
func (c Charge) String() string {
	words := fmt.Sprintf("Rule %q allows %s.", c.Rule, c.Limit)
	switch {
	case c.Problem != "":
		return words + " This can't be counted: " + c.Problem + "."
	case c.Amount.Exceeds(c.Max):
		return fmt.Sprintf("%s This alone is %s.", words, c.Amount)
	}
	return fmt.Sprintf("%s This adds %s, and goes to people if there is no room for that.", words, c.Amount)
}

// KeyOf gives one form to the values that a service may take for the same: "A-1" and " a-1", or 5, 5.0 and "05".
// Taking two keys for one only makes a budget stricter, while telling them apart would give each a budget of its own.
func KeyOf(value string) string {
	key := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(value)))
	if n, err := ParseAmount(strings.TrimPrefix(key, "+")); err == nil {
		return n.String()
	}
	if n, err := ParseAmount(strings.TrimPrefix(key, "-")); err == nil {
		return "-" + n.String()
	}
	return key
}

// Total is how much of one budget is used. Its JSON is hashed into the record.
type Total struct {
	Limit
	// Key is masked.
	Key  string `json:"key,omitempty"`
	Used Amount `json:"used,omitempty"`
	// Private says that a private call is among those counted.
	Private bool `json:"private,omitempty"`
}

// Scope words what the total is of, as in `Total of cents in the last 24 hours for order "A-1"`.
func (t Total) Scope() string {
	words := "Calls"
	if t.Sum != "" {
		words = "Total of " + fieldName(t.Sum)
	}
	if words += " in the last " + t.window(); t.By != "" {
		words += fmt.Sprintf(" for %s %q", fieldName(t.By), t.Key)
	}
	return words
}

// Overrun is a budget that has no room for an action. Its JSON is hashed into the record.
type Overrun struct {
	Total
	// Amount is what the action would add, unless there is a Problem.
	Amount  Amount `json:"amount,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func (o Overrun) String() string {
	if o.Problem != "" {
		return fmt.Sprintf("This can't be counted: %s. The limit is %s.", o.Problem, o.Limit)
	}
	return fmt.Sprintf("%s: %s so far, and this adds %s. The limit is %s.", o.Scope(), o.Used, o.Amount, o.Max)
}

// Against returns the overrun that the charge makes on top of what is used, or nil if it fits.
func (c Charge) Against(used Amount) *Overrun {
	if c.Problem == "" && !used.Plus(c.Amount).Exceeds(c.Max) {
		return nil
	}
	return &Overrun{Total: Total{Limit: c.Limit, Key: c.ShownKey, Used: used}, Amount: c.Amount, Problem: c.Problem}
}
