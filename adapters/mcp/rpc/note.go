package rpc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// NoteField carries a note in a structured result. Claude Code and Codex show their model that result in place of the text.
const NoteField = "countersign_note"

// Paragraphs joins the texts that are not empty.
func Paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// AddNote puts a note for the model in a server's reply. It is nil for a reply that is neither an error nor a finished result.
func AddNote(reply Object, note string, inStructure bool) jsontext.Value {
	if failure := ObjectOf(reply.Get("error")); failure != nil {
		var message string
		_ = Loose(failure.Get("message"), &message) // Without one, the note stands alone.
		return reply.With("error", failure.With("message", Quote(Paragraphs(message, note))).Encode()).Encode()
	}
	var parts struct {
		Content []jsontext.Value `json:"content"`
		Type    string           `json:"resultType"`
		Task    jsontext.Value   `json:"task"`
	}
	result := ObjectOf(reply.Get("result"))
	if result == nil || Loose(reply.Get("result"), &parts) != nil || parts.Task != nil || cmp.Or(parts.Type, "complete") != "complete" {
		return nil
	}
	result = result.With("content", List(append(parts.Content, Object{{"type", Quote("text")}, {"text", Quote(note)}}.Encode())))
	if structured := ObjectOf(result.Get("structuredContent")); structured != nil && inStructure {
		result = result.With("structuredContent", structured.With(NoteField, Quote(note)).Encode())
	}
	return reply.With("result", result.Encode()).Encode()
}
