package hook

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// editInput holds the fields of every host's editing tools.
type editInput struct {
	FilePath     string `json:"file_path"`
	Path         string `json:"path"`
	NotebookPath string `json:"notebook_path"`

	Content  *string `json:"content"`
	Contents *string `json:"contents"`
	replacement
	Edits []replacement `json:"edits"`

	NewSource string `json:"new_source"`
	CellID    string `json:"cell_id"`
	CellType  string `json:"cell_type"`
	EditMode  string `json:"edit_mode"`
}

func (in editInput) path() string { return cmp.Or(in.FilePath, in.NotebookPath, in.Path) }

// editedPath returns the file of a call that became an edit, as the agent wrote it.
func (c call) editedPath() string {
	var in struct {
		editInput
		Patch string `json:"command"`
	}
	_ = c.decode(&in) // It was read once to make the edit.
	if files, _ := splitPatch(in.Patch); c.kind == patchTool && len(files) > 0 {
		return files[0].path
	}
	return in.path()
}

type replacement struct {
	Old           string  `json:"old_string"`
	New           *string `json:"new_string"`
	ReplaceAll    bool    `json:"replace_all"`
	AllowMultiple bool    `json:"allow_multiple"`
	Expected      int     `json:"expected_replacements"`
}

func (r replacement) everywhere() bool { return r.ReplaceAll || r.AllowMultiple || r.Expected > 1 }

// apply reports false unless the old text is there, letter for letter, as often as the call allows,
// and the result is small enough to show.
func (r replacement) apply(kind toolKind, text string) (string, bool) {
	before, after := r.Old, *r.New
	if before == "" {
		return after, text == ""
	}
	// Hosts match with plain line ends, and then give the whole file one kind.
	crlf := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	text, before = strings.ReplaceAll(text, "\r\n", "\n"), strings.ReplaceAll(before, "\r\n", "\n")
	count := strings.Count(text, before)
	if count == 0 || count > 1 && !r.everywhere() || len(text)+count*(len(after)-len(before)) > maxShownBytes {
		return "", false
	}
	if (kind == lineReplaceTool || kind == multiReplaceTool) && after == "" && !strings.HasSuffix(before, "\n") && strings.Contains(text, before+"\n") {
		before += "\n" // These tools delete the line end too, which can join the next line to a comment.
	}
	text = strings.ReplaceAll(text, before, after)
	if crlf {
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}
	return text, len(text) <= maxShownBytes
}

func (t translator) edit(c call) (client.Action, error) {
	var in editInput
	if err := c.decode(&in); err != nil {
		return client.Action{}, err
	}
	path := in.path()
	if path == "" {
		return client.Action{}, fmt.Errorf("the input of %s has no file_path", c.tool)
	}
	file, err := t.target(path)
	if err != nil {
		return client.Action{}, err
	}
	switch content := cmp.Or(in.Content, in.Contents); {
	case c.kind == deleteTool:
		return file.deleted(), nil
	case c.kind == notebookTool:
		return file.excerpt("", in.NewSource, strings.TrimSpace(fmt.Sprintf("One notebook cell: %s %s %s",
			cmp.Or(in.EditMode, "replace"), in.CellType, in.CellID))), nil
	case content != nil && c.kind == writeTool:
		return file.rewritten(*content), nil
	case c.kind == multiReplaceTool:
		return file.replaced(c, in.Edits)
	}
	return file.replaced(c, []replacement{in.replacement})
}

func (f target) rewritten(text string) client.Action {
	if !f.whole {
		return f.excerpt("", text, "The whole new text. It replaces whatever the file holds, which is not shown.")
	}
	return client.Action{Kind: client.ActionEdit, Path: f.path, Current: f.text, Proposed: text}
}

func (f target) deleted() client.Action {
	a := client.Action{Kind: client.ActionEdit, Path: f.path, Current: f.text, ProposedProperties: map[string]string{"file": "deleted"}}
	if !f.whole {
		a.TargetVersion = f.version
	}
	return a
}

// excerpt shows a part of the file, says so, and binds the decision to the whole of it.
func (f target) excerpt(before, after, shown string) client.Action {
	return client.Action{
		Kind: client.ActionEdit, Path: f.path, Current: before, Proposed: after,
		ProposedProperties: map[string]string{"shown": shown}, TargetVersion: f.version,
	}
}

func (f target) replaced(c call, edits []replacement) (client.Action, error) {
	if len(edits) == 0 {
		return client.Action{}, fmt.Errorf("the input of %s has no edits", c.tool)
	}
	text, ok := f.text, f.whole
	for _, edit := range edits {
		if edit.New == nil {
			return client.Action{}, fmt.Errorf("the input of %s has no new text", c.tool)
		}
		if ok {
			text, ok = edit.apply(c.kind, text)
		}
	}
	switch {
	case ok:
		return f.rewritten(text), nil
	case c.kind == guessingReplaceTool && f.whole && !f.exists:
		// The host would search the workspace for a file of that name, and edit that.
		return client.Action{}, fmt.Errorf("%s does not exist. Give the file's full path", f.path)
	case c.kind == guessingReplaceTool && f.whole:
		// The host would guess at a near match, or have a model rewrite the edit.
		return client.Action{}, fmt.Errorf("old_string does not match %s exactly once, so the result can't be shown. "+
			"Read the file again and copy the text letter for letter", f.path)
	}
	return f.passages(edits), nil
}

// passages shows replacements without the text around them.
func (f target) passages(edits []replacement) client.Action {
	if len(edits) == 1 {
		shown := "Only the passage that is replaced."
		if edits[0].everywhere() {
			shown = "Only the passage that is replaced, wherever it occurs."
		}
		return f.excerpt(edits[0].Old, *edits[0].New, shown)
	}
	var before, after strings.Builder
	for i, edit := range edits {
		heading := "[passage " + strconv.Itoa(i+1) + "]\n"
		if edit.everywhere() {
			heading = "[passage " + strconv.Itoa(i+1) + ", wherever it occurs]\n"
		}
		before.WriteString(heading + edit.Old + "\n")
		after.WriteString(heading + *edit.New + "\n")
	}
	return f.excerpt(before.String(), after.String(), fmt.Sprintf("Only the %d passages that are replaced.", len(edits)))
}
