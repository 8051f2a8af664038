package facts

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const deedKeys wordSet = "action actions operation operations op method verb subcommand mode task tool"

// deeds flags the outermost fields of a body that name a harmful deed.
func (p *Part) deeds(body any) {
	fields, _ := body.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if text, ok := fields[key].(string); ok {
			p.deed(key, text)
		}
	}
}

// deed flags a field such as "action": "delete".
func (p *Part) deed(key, text string) {
	if len(text) <= maxNameBytes && strings.Count(text, " ") < 3 && isDeedKey(key) {
		// A mode of "token" says how it signs in, and a task with spaces in it is prose.
		boundary, last := nameBoundary(nameWords(text)), lastWord(key)
		if (last != "mode" || boundary == deletesData) && (last != "task" || !strings.Contains(text, " ")) {
			p.flag(boundary)
		}
	}
}

func isDeedKey(key string) bool {
	words := slices.DeleteFunc(nameWords(key), wordSet("name type id").has)
	return len(words) > 0 && deedKeys.has(words[len(words)-1])
}

// endpoint flags a writing request whose path ends in a harmful deed, as in /jobs/7/delete or /delete/7.
func (p *Part) endpoint(urlPath string) {
	dir, last := path.Split(urlPath)
	if len(last) <= maxNameBytes {
		p.flag(nameBoundary(nameWords(last)))
	}
	if destroyingVerbs.has(path.Base(dir)) {
		p.flag(deletesData)
	}
}

// structured looks into an argument that is JSON, for a deed or a command's words. It reports whether it is JSON.
func (c *call) structured(text string) bool {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return false
	}
	doc := readDocument(text)
	var words []string
	eachString("", doc.value, func(key, text string) {
		c.deed(key, text)
		switch {
		case key == "" || commandFlags.has(lastWord(key)) || lastWord(key) == "args":
			words = append(words, text)
		case !textFlags.has(lastWord(key)) && destroysUnlessProse(text):
			c.flag(deletesData)
		}
	})
	c.mayRunText(strings.Join(words, " "))
	if len(words) > 1 {
		c.mayRunText(strings.Join(words, "\n")) // They may be a command each.
	}
	return doc.valid
}
