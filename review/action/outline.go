package action

import (
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
)

// Outline is the action without its bulk, for records that are read many at a time. It has no file contents, and no
// body, input, headers or bound files of more than limit bytes. A command or a URL is cut at four times that.
// Call it on a masked action, since half a secret is not recognised.
func (a Action) Outline(limit int) Action {
	a = a.WithoutContents(limit)
	if a.Command = cutBytes(a.Command, 4*limit); len(a.URL) > 4*limit {
		// Drop the user first: https://good.example@evil.example, cut before the @, would show the wrong host.
		a.URL = cutBytes(withoutUser(a.URL), 4*limit)
	}
	headers := 0
	for name, value := range a.Headers {
		headers += len(name) + len(value)
	}
	if headers > limit {
		a.Headers = nil
	}
	return a
}

// WithoutContents is the part of Outline that cuts nothing in two, so it is safe before masking.
func (a Action) WithoutContents(limit int) Action {
	a.Current, a.Proposed, a.CurrentProperties, a.ProposedProperties, a.Explanation = "", "", nil, nil, ""
	if len(a.Body) > limit {
		a.Body, a.BodyEncoding = "", ""
	}
	if b := a.LargeBody; b != nil && len(b.Start) > limit {
		a.LargeBody = &LargeBody{Size: b.Size, SHA256: b.SHA256, Risks: b.Risks}
	}
	if len(a.Input) > limit {
		a.Input = nil
	}
	if len(a.Params) > limit {
		a.Params = nil
	}
	if len(appendBoundFiles(nil, a.BoundFiles)) > limit {
		a.BoundFiles = nil
	}
	return a
}

func cutBytes(text string, limit int) string {
	if head, tail := clip.Split(text, limit, clip.InBytes); tail != "" {
		return strings.ToValidUTF8(head, "") + clip.Mark
	}
	return text
}
