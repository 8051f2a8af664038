package hook

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
)

// subagent names the subagent that an event comes from. It is empty for the main agent, whose events may have a type but no ID.
func (e *event) subagent() string {
	const maxNameRunes = 90
	if e.AgentID == "" || e.AgentType == "" {
		return clip.Prose(e.AgentID, maxNameRunes)
	}
	return clip.Prose(e.AgentType, maxNameRunes) + " (" + clip.Prose(e.AgentID, maxNameRunes) + ")"
}

// ownTranscript finds the transcript of whoever makes the call. For a subagent without one, it returns the session's and false.
// Codex names a subagent's in the event. Claude Code names the session's, and keeps those of subagents in a folder beside that.
func (e *event) ownTranscript() (path string, own bool) {
	stem := strings.TrimSuffix(e.TranscriptPath, ".jsonl")
	if e.AgentID == "" || strings.HasSuffix(stem, "-"+e.AgentID) {
		return e.TranscriptPath, true
	}
	if stem != "" && !strings.ContainsAny(e.AgentID, `/\*?[`) {
		for _, folder := range []string{"subagents", "subagents/workflows/*"} {
			if found, _ := fs.Glob(os.DirFS(stem), folder+"/agent-"+e.AgentID+".jsonl"); found != nil {
				return filepath.Join(stem, found[0]), true
			}
		}
	}
	return e.TranscriptPath, false
}

// lastWords is what the caller itself last said, in this turn.
func (e *event) lastWords() string {
	path, own := e.ownTranscript()
	words, now := "", e.turn()
	for line := range entries(path) {
		if !e.wrote(line, own) {
			continue
		}
		// The transcript may not have the new prompt yet. So use the words only once an earlier line puts them in this turn.
		if turn := line.turn(); turn != "" && now != "" {
			if turn != now {
				return ""
			}
			if words != "" {
				return words
			}
		}
		if line.startsTurn() {
			return words
		}
		if words == "" && line.speaker() == cmp.Or(e.host.modelRole, "assistant") {
			words = line.text()
		}
		if words != "" && now == "" {
			return words // The event names no turn to compare with.
		}
	}
	return words
}

// wrote reports whether a line of a transcript is the caller's.
func (e *event) wrote(line *entry, ownFile bool) bool {
	if line.AgentID != "" || !ownFile {
		return line.AgentID == e.AgentID
	}
	return e.AgentID != "" || !line.Sidechain
}

// turn is the ID of the event's turn. A subagent of Claude Code has none, since it can outlast several of the user's prompts.
func (e *event) turn() string {
	if e.AgentID != "" {
		return e.TurnID
	}
	return cmp.Or(e.PromptID, e.TurnID)
}
