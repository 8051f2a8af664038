package rpc

import (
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
	var parts resultParts
	result := ObjectOf(reply.Get("result"))
	if result == nil || Loose(reply.Get("result"), &parts) != nil || !parts.finished() {
		return nil
	}
	result = result.With("content", List(append(parts.Content, Object{{"type", Quote("text")}, {"text", Quote(note)}}.Encode())))
	if structured := ObjectOf(result.Get("structuredContent")); structured != nil && inStructure {
		result = result.With("structuredContent", structured.With(NoteField, Quote(note)).Encode())
	}
	return reply.With("result", result.Encode()).Encode()
}

// ModelReadsText reports whether a reply is a finished result whose text every host shows to its model.
func ModelReadsText(reply Object) bool {
	result := ObjectOf(reply.Get("result"))
	return reply.Get("error") == nil && ObjectOf(result.Get("structuredContent")) == nil && AddNote(slices.Clone(reply), "", false) != nil
}
