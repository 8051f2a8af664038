package hook

import (
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// patchedFile is a line such as "*** Update File: PATH", with the lines up to the next one.
type patchedFile struct {
	verb, path string
	lines      []string
}

// patch shows a change to one file as an edit. Any other patch goes as the tool call that it is,
// bound to the files that it names.
func (t translator) patch(c call) (client.Action, error) {
	var in struct {
		Command string `json:"command"`
	}
	if err := c.decode(&in); err != nil {
		return client.Action{}, err
	}
	if strings.TrimSpace(in.Command) == "" {
		return client.Action{}, errors.New("the input of apply_patch has no command")
	}
	files, plain := splitPatch(in.Command)
	var versions []string
	for _, file := range files {
		found, err := t.target(file.path)
		if err != nil {
			return client.Action{}, err
		}
		if plain && len(files) == 1 {
			if edit, ok := file.edit(found); ok {
				return edit, nil
			}
		}
		if t.disk && found.path != t.absolute(file.path) {
			return client.Action{}, errors.New(file.path + " leads through a link to " + found.path + ". Name that path in the patch")
		}
		versions = append(versions, found.version)
	}
	a := t.tool(c)
	a.TargetVersion = digest(versions...)
	return a, nil
}

// splitPatch finds every file that a patch may name. It reports as plain only a patch that can be
// read in one way: Codex is lenient about spaces, and about what surrounds the markers.
func splitPatch(patch string) (files []patchedFile, plain bool) {
	lines := strings.Split(strings.TrimSpace(patch), "\n")
	plain = len(lines) > 2 && lines[0] == "*** Begin Patch" && lines[len(lines)-1] == "*** End Patch" && !strings.Contains(patch, "\r")
	if plain {
		lines = lines[1 : len(lines)-1]
	}
	for _, line := range lines {
		trimmed := strings.TrimSpace(line)
		verb, path, _ := strings.Cut(trimmed, ": ")
		switch verb {
		case "*** Add File", "*** Update File", "*** Delete File", "*** Move to":
			files = append(files, patchedFile{verb: verb, path: path})
			plain = plain && trimmed == line && strings.TrimSpace(path) == path
		default:
			if len(files) == 0 {
				plain = false
				continue
			}
			last := &files[len(files)-1]
			last.lines = append(last.lines, line)
		}
	}
	return files, plain
}

func (p patchedFile) edit(file target) (client.Action, bool) {
	switch {
	case !file.whole:
	case p.verb == "*** Add File":
		var text strings.Builder
		for _, line := range p.lines {
			added, ok := strings.CutPrefix(line, "+")
			if !ok {
				return client.Action{}, false
			}
			text.WriteString(added + "\n")
		}
		return file.rewritten(text.String()), true
	case p.verb == "*** Update File" && file.exists:
		text, ok := applyHunks(file.text, p.lines)
		return file.rewritten(text), ok && len(text) <= maxShownBytes
	}
	return client.Action{}, false
}

type hunk struct {
	// after is a line that comes before the change.
	after         string
	before, later []string
}

func parseHunks(lines []string) ([]hunk, bool) {
	var hunks []hunk
	for _, line := range lines {
		if line == "@@" || strings.HasPrefix(line, "@@ ") {
			hunks = append(hunks, hunk{after: strings.TrimPrefix(line[2:], " ")})
			continue
		}
		if len(hunks) == 0 {
			hunks = append(hunks, hunk{})
		}
		h := &hunks[len(hunks)-1]
		switch {
		case line == "" || line[0] == ' ':
			text := strings.TrimPrefix(line, " ")
			h.before, h.later = append(h.before, text), append(h.later, text)
		case line[0] == '-':
			h.before = append(h.before, line[1:])
		case line[0] == '+':
			h.later = append(h.later, line[1:])
		default:
			return nil, false
		}
	}
	return hunks, len(hunks) > 0
}

// applyHunks takes each hunk's first exact match after the one before, as Codex does. Where Codex
// would go on to looser matches, it gives up.
func applyHunks(text string, lines []string) (string, bool) {
	hunks, ok := parseHunks(lines)
	if !ok {
		return "", false
	}
	// Each line keeps the line end before it, so that only whole lines match.
	rest := "\n" + strings.TrimSuffix(text, "\n") + "\n"
	var done strings.Builder
	for _, h := range hunks {
		if len(h.before) == 0 {
			return "", false
		}
		if h.after != "" {
			skipped, tail, found := strings.Cut(rest, "\n"+h.after+"\n")
			if !found {
				return "", false
			}
			done.WriteString(skipped + "\n" + h.after)
			rest = "\n" + tail
		}
		skipped, tail, found := strings.Cut(rest, "\n"+strings.Join(h.before, "\n")+"\n")
		if !found {
			return "", false
		}
		done.WriteString(strings.Join(slices.Concat([]string{skipped}, h.later), "\n"))
		rest = "\n" + tail
	}
	return (done.String() + rest)[1:], true
}
