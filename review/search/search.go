// Package search brings a record's text, and what people type to find it, into one form.
package search

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
)

const (
	// MaxDetails bounds the bytes of what Detail, Value and JSON add to a Text.
	MaxDetails = 16 << 10
	// maxValue keeps one long value, such as a file's content, from crowding out those after it.
	maxValue   = 300
	maxNumbers = 200
)

var (
	// number is an amount as it stands in text: 129, 129.00 or 1,290.5.
	number = regexp.MustCompile(`\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?`)
	// typedAmount is a search for nothing but an amount, perhaps with a currency's sign, or with a decimal comma.
	typedAmount = regexp.MustCompile(`^\p{Sc}? ?(?:(\d{1,3}(?:[. ]\d{3})+|\d+),(\d\d?)|(` + number.String() + `)) ?\p{Sc}?$`)
)

// Text gathers what one record can be found by, a line for each field. Give it nothing that is not masked.
type Text struct {
	lines   strings.Builder
	details int
}

func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// Whole adds fields that have a small limit of their own.
func (t *Text) Whole(fields ...string) {
	for _, field := range fields {
		if field != "" {
			t.lines.WriteString(fold(field) + "\n")
		}
	}
}

// Detail adds as much of the fields as there is room for.
func (t *Text) Detail(fields ...string) {
	for _, field := range fields {
		field = strings.ToValidUTF8(field[:min(len(field), max(MaxDetails-t.details, 0))], "")
		if field != "" {
			t.details += len(field) + 1
			t.Whole(field)
		}
	}
}

// Value adds the start of a value.
func (t *Text) Value(value string) { t.Detail(clip.Runes(value, maxValue)) }

// JSON adds the names and values in a JSON text, or else the text itself.
func (t *Text) JSON(text []byte) {
	if !json.Valid(text) {
		t.Detail(string(text))
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for t.details < MaxDetails {
		token, err := decoder.Token()
		if err != nil {
			return
		}
		switch value := token.(type) {
		case string:
			t.Value(value)
		case json.Number:
			t.Value(value.String())
		}
	}
}

// String is the text to store. It ends with each of its first numbers in the form that Patterns gives an amount.
func (t *Text) String() string {
	text, seen := t.lines.String(), map[string]bool{}
	var amounts strings.Builder
	for _, found := range numbersIn(text) {
		if amount := amountKey(found); !seen[amount] && len(found) <= 20 {
			seen[amount] = true
			amounts.WriteString(amount)
		}
	}
	return text + amounts.String()
}

// numbersIn lists a text's first numbers. It runs at each write of a review, so the slow pattern sees only the runs of digits.
func numbersIn(text string) (found []string) {
	const digits = "0123456789"
	for len(found) < maxNumbers {
		start := strings.IndexAny(text, digits)
		if start < 0 {
			break
		}
		rest := strings.TrimLeft(text[start:], digits+",.")
		// The byte after a run tells whether it ends a word.
		run := text[start:min(len(text)-len(rest)+1, len(text))]
		found, text = append(found, number.FindAllString(run, maxNumbers-len(found))...), rest
	}
	return found
}

// amountKey is the same for every way to write a number. It stands between tabs, which no folded text holds.
func amountKey(number string) string {
	if number = strings.ReplaceAll(number, ",", ""); strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return "\t" + number + "\t"
}

// Patterns gives two texts, of which a stored Text has to hold one to match what someone typed. They differ only for an amount.
func Patterns(typed string) (words, amount string) {
	words = fold(typed)
	switch m := typedAmount.FindStringSubmatch(words); {
	case m == nil:
		return words, words
	case m[3] == "":
		return words, amountKey(strings.NewReplacer(".", "", " ", "").Replace(m[1]) + "." + m[2])
	default:
		return words, amountKey(m[3])
	}
}
