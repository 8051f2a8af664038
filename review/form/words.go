package form

import (
	"cmp"
	"encoding/json"
	"strings"
)

// Rules says in a few words what fits, such as "a whole number from 1 to 10". It is empty where anything does that its input allows.
func (f Field) Rules() string {
	switch f.Type {
	case Number:
		return words("a number", f.bounds("from ", "of "))
	case Integer:
		return words("a whole number", f.bounds("from ", "of "))
	case Date:
		return "a date such as 2026-12-31"
	case JSON:
		return "a list or an object, in JSON"
	case Several:
		if picks := f.bounds("", ""); picks != "" {
			return picks + " of the options"
		}
	case Text:
		return f.textRules()
	}
	return ""
}

func (f Field) textRules() string {
	var what string
	switch f.Format {
	case Email:
		what = "an email address"
	case URI:
		what = "an address such as https://example.com"
	case DateTime:
		what = "a time with its zone, such as 2026-12-31T14:00:00Z"
	}
	length := f.bounds("", "")
	switch {
	case length == "":
		return what
	case strings.HasSuffix(" "+length, " 1"):
		length += " character"
	default:
		length += " characters"
	}
	if what == "" {
		return length
	}
	return what + ", of " + length
}

// bounds words Min and Max. One prefix goes before a range, and the other before a single bound.
func (f Field) bounds(beforeRange, beforeBound string) string {
	switch {
	case f.Min != nil && f.Max != nil && *f.Min == *f.Max:
		return beforeBound + "exactly " + digits(*f.Min)
	case f.Min != nil && f.Max != nil:
		return beforeRange + digits(*f.Min) + " to " + digits(*f.Max)
	case f.Min != nil:
		return beforeBound + "at least " + digits(*f.Min)
	case f.Max != nil:
		return beforeBound + "at most " + digits(*f.Max)
	}
	return ""
}

func words(parts ...string) string { return strings.TrimSpace(strings.Join(parts, " ")) }

// unfit asks for a value that fits. It never repeats the one that was given, which could be a secret.
func (f Field) unfit() error {
	values := make([]string, len(f.Options))
	for i, o := range f.Options {
		values[i] = o.Value
	}
	switch f.Type {
	case Boolean:
		return problem("Give true or false.")
	case One:
		return problem("Pick one of the options: %s.", strings.Join(values, ", "))
	case Several:
		return problem("Pick %s: %s.", cmp.Or(f.Rules(), "a list from the options"), strings.Join(values, ", "))
	}
	return problem("Give %s.", cmp.Or(f.Rules(), "a text"))
}

// Show is a value as people read it.
func (f Field) Show(value json.RawMessage) string {
	switch {
	case f.Type == Boolean && string(value) == "true":
		return "Yes"
	case f.Type == Boolean && string(value) == "false":
		return "No"
	case f.Type == JSON:
		return string(compact(value))
	}
	shown := f.Typed(value)
	for i, text := range shown {
		if at := f.optionAt(text); at >= 0 {
			shown[i] = f.Options[at].Label()
		}
	}
	return strings.Join(shown, ", ")
}
