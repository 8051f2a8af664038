package form

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/input"
)

// Read turns what a person typed, or the values of the options that they picked, into a JSON value. It is nil if they left the field empty.
// Its error is a sentence for the field.
//
// A text keeps the white space around it, as it may be a file or a command. An input that still holds its default gives exactly that,
// and a text whose default was wiped gives "".
func (f Field) Read(typed []string) (json.RawMessage, error) {
	text := withLF(strings.Join(typed, "\n"))
	switch {
	case !utf8.ValidString(text):
		return nil, problem("This is not UTF-8 text.")
	case f.Default != nil && text == withLF(strings.Join(f.Typed(f.Default), "\n")):
		return f.Default, nil
	case input.Blank(text) && f.Type == Text && f.Default != nil:
		return quoted(text), nil
	case input.Blank(text):
		return nil, nil
	}
	value, err := f.convert(text)
	if err != nil {
		return nil, err
	}
	return f.fit(value)
}

func (f Field) convert(text string) (json.RawMessage, error) {
	trimmed := strings.TrimSpace(text)
	switch f.Type {
	case Number, Integer:
		return f.readNumber(trimmed)
	case Boolean:
		return f.readBoolean(trimmed)
	case One:
		return quoted(f.meant(text)), nil
	case Several:
		return json.Marshal(f.readPicks(text))
	case JSON:
		return readJSON(trimmed)
	}
	if f.Format == DateTime {
		text = readTime(trimmed)
	}
	// Inputs lose the difference between line ends, so an edited text keeps those that it had.
	if before, _ := textOf(f.Default); strings.Contains(before, "\r\n") && strings.Count(before, "\r\n") == strings.Count(before, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return quoted(text), nil
}

func (f Field) readBoolean(text string) (json.RawMessage, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y":
		return json.RawMessage("true"), nil
	case "false", "no", "n":
		return json.RawMessage("false"), nil
	}
	return nil, f.unfit()
}

// readPicks takes a pick on each line, or several with commas between them.
func (f Field) readPicks(text string) []string {
	var picks []string
	for line := range strings.SplitSeq(text, "\n") {
		items := []string{line}
		if f.optionAt(f.meant(line)) < 0 {
			items = strings.Split(line, ",")
		}
		for _, item := range items {
			if !input.Blank(item) {
				picks = append(picks, f.meant(item))
			}
		}
	}
	slices.Sort(picks)
	return slices.Compact(picks)
}

// readTime also takes a space for the T, and no seconds. It never guesses a time zone.
func readTime(text string) string {
	upper := strings.Replace(strings.ToUpper(text), "UTC", "Z", 1)
	joined := strings.ReplaceAll(upper, " ", "")
	for _, layout := range []string{"2006-01-02T15:04:05Z07:00", "2006-01-0215:04:05Z07:00", "2006-01-02T15:04Z07:00", "2006-01-0215:04Z07:00"} {
		if at, err := time.Parse(layout, joined); err == nil {
			return at.Format(time.RFC3339Nano)
		}
	}
	return text
}

func readJSON(text string) (json.RawMessage, error) {
	value := jsontext.Value(text)
	err := value.Compact(jsontext.AllowDuplicateNames(false))
	broken, located := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
		return json.RawMessage(value), nil
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, problem("An object here has the same name twice. Keep one.")
	case strings.ContainsAny(text, "“”"):
		return nil, problem(`This is not valid JSON. Use straight quotes (") in place of curly ones.`)
	case located:
		return nil, problem("This is not valid JSON. Check the quotes, commas and brackets near line %d.", 1+strings.Count(text[:min(len(text), int(broken.ByteOffset))], "\n"))
	}
	return nil, problem("This is not valid JSON.")
}

// Typed is the reverse of Read: a value as an input holds it.
func (f Field) Typed(value json.RawMessage) []string {
	var picks []string
	var indented bytes.Buffer
	switch text, isText := textOf(value); {
	case isText:
		return []string{text}
	case f.Type == Several && json.Unmarshal(value, &picks) == nil:
		return picks
	case json.Indent(&indented, bytes.TrimSpace(value), "", "  ") == nil:
		return []string{indented.String()}
	}
	return nil
}

// withLF ends each line with a line feed alone. A browser sends CRLF, whatever the input held.
func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
