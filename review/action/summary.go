package action

import (
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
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
		if a.WebSocket {
			line += " as a WebSocket"
		}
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
	if len(a.Credentials) > 0 {
		line += " with the gate's " + a.credentialsInWords()
	}
	return shortLine(line)
}

func shortLine(text string) string {
	return clip.Runes(visible.Line(visible.Code(clip.Runes(text, maxSummaryRunes))), maxSummaryRunes)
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
