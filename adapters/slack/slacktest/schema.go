package slacktest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	maxMessageBlocks = 50
	maxViewBlocks    = 100
	maxIndent        = 8
	maxViewBytes     = 250_000
	// Slack documents no limit on a whole message. The smallest one seen refused had 11,341 characters.
	defaultMessageCap = 11_000
)

// node is any Block Kit object: a view, a block, an element or a text.
type node struct {
	Type, Value, URL, Format, Fallback, Range, Name string

	BlockID            string  `json:"block_id"`
	ActionID           string  `json:"action_id"`
	UserID             string  `json:"user_id"`
	UsergroupID        string  `json:"usergroup_id"`
	AccessibilityLabel string  `json:"accessibility_label"`
	InitialValue       string  `json:"initial_value"`
	PrivateMetadata    string  `json:"private_metadata"`
	CallbackID         string  `json:"callback_id"`
	InitialDate        string  `json:"initial_date"`
	MaxLength          int     `json:"max_length"`
	InitialOption      *node   `json:"initial_option"`
	InitialOptions     []*node `json:"initial_options"`
	Decimal            *bool   `json:"is_decimal_allowed"`
	FocusOnLoad        bool    `json:"focus_on_load"`

	Text, Accessory, Element, Label, Hint, Placeholder, Description, Title, Submit, Close *node

	Blocks, Elements, Fields, Options []*node
	Style                             json.RawMessage
	Verbatim, Optional, Multiline     bool
	Timestamp                         int64
	Indent, Offset, Border            int

	// literal is set where the JSON was a string, as the "text" of a text object is.
	literal string
	keys    []string
}

// UnmarshalJSON also keeps the names of the properties, since Slack refuses unknown ones.
func (n *node) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &n.literal)
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	n.keys = slices.Sorted(maps.Keys(fields))
	type plain node
	return json.Unmarshal(data, (*plain)(n))
}

// words is the string in a text object, or in the text object of a button or section.
func (n *node) words() string {
	switch {
	case n == nil:
		return ""
	case n.Text != nil:
		return n.Text.words()
	}
	return n.literal
}

// units is the length of all text in the nodes, in UTF-16 units.
func units(nodes ...*node) (total int) {
	for _, n := range nodes {
		if n != nil {
			total += len(utf16.Encode([]rune(n.literal))) + units(n.Text, n.Accessory) + units(n.Elements...) + units(n.Fields...)
		}
	}
	return total
}

// properties lists what each type may hold beside "type".
func properties(kind string) []string {
	return strings.Fields(map[string]string{
		"modal":                  "title blocks close submit private_metadata callback_id clear_on_close notify_on_close external_id",
		"home":                   "blocks private_metadata callback_id external_id",
		"section":                "block_id text fields accessory expand",
		"header":                 "block_id text",
		"divider":                "block_id",
		"context":                "block_id elements",
		"actions":                "block_id elements",
		"rich_text":              "block_id elements",
		"input":                  "block_id label element hint optional dispatch_action",
		"plain_text":             "text emoji",
		"mrkdwn":                 "text verbatim",
		"button":                 "text action_id value url style accessibility_label",
		"plain_text_input":       "action_id placeholder initial_value multiline min_length max_length focus_on_load",
		"radio_buttons":          "action_id options initial_option focus_on_load",
		"static_select":          "action_id options initial_option placeholder focus_on_load",
		"multi_static_select":    "action_id options initial_options placeholder max_selected_items focus_on_load",
		"checkboxes":             "action_id options initial_options focus_on_load",
		"number_input":           "action_id is_decimal_allowed initial_value min_value max_value placeholder focus_on_load",
		"datepicker":             "action_id initial_date placeholder focus_on_load",
		"overflow":               "action_id options",
		"":                       "text value description",
		"rich_text_section":      "elements",
		"rich_text_quote":        "elements border",
		"rich_text_preformatted": "elements border language",
		"rich_text_list":         "elements style indent offset border",
		"text":                   "text style",
		"link":                   "url text style unsafe",
		"user":                   "user_id style",
		"usergroup":              "usergroup_id style",
		"emoji":                  "name unicode style",
		"broadcast":              "range style",
		"date":                   "timestamp format fallback url style",
	}[kind])
}

// checker collects schema errors in Slack's own form.
type checker struct{ problems []string }

func (c *checker) fail(at, format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf("[ERROR] %s [json-pointer:%s]", fmt.Sprintf(format, args...), at))
}

// is checks that n is there, has one of the types and holds nothing unknown.
func (c *checker) is(at string, n *node, kinds ...string) bool {
	if n == nil || !slices.Contains(kinds, n.Type) {
		c.fail(at, "must be one of %q", kinds)
		return false
	}
	for _, key := range n.keys {
		if key != "type" && !slices.Contains(properties(n.Type), key) {
			c.fail(at, "invalid additional property: %s", key)
		}
	}
	return true
}

func (c *checker) within(at string, size, least, most int) {
	if size < least {
		c.fail(at, "must be more than %d characters or items", least-1)
	}
	if size > most {
		c.fail(at, "must be less than %d characters or items", most+1)
	}
}

// text counts bytes as Slack stores them, with entities: the largest of the units reported.
func (c *checker) text(at string, n *node, most int, kinds ...string) {
	if !c.is(at, n, append(kinds, "plain_text")...) {
		return
	}
	stored := n.words()
	if n.Type == "plain_text" {
		stored = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(stored)
	}
	c.within(at+"/text", len(stored), 1, most)
}

func (c *checker) optionalText(at string, n *node, most int) {
	if n != nil {
		c.text(at, n, most)
	}
}

func (c *checker) each(at string, nodes []*node, least, most int, check func(at string, n *node)) {
	c.within(at, len(nodes), least, most)
	seen := map[string]bool{}
	for i, n := range nodes {
		check(fmt.Sprintf("%s/%d", at, i), n)
		if n == nil {
			continue
		}
		id := n.BlockID + n.ActionID
		if id != "" && seen[id] {
			c.fail(at, "id %q already exists", id)
		}
		seen[id] = true
	}
}

func (c *checker) block(at string, n *node) {
	if !c.is(at, n, "section", "header", "divider", "context", "actions", "rich_text", "input") {
		return
	}
	c.within(at+"/block_id", len(n.BlockID), 0, 255)
	switch n.Type {
	case "section":
		if n.Text != nil || len(n.Fields) == 0 {
			c.text(at+"/text", n.Text, 3000, "mrkdwn")
		}
		c.each(at+"/fields", n.Fields, 0, 10, func(at string, n *node) { c.text(at, n, 2000, "mrkdwn") })
		if n.Accessory != nil {
			c.control(at+"/accessory", n.Accessory)
		}
	case "header":
		c.text(at+"/text", n.Text, 150)
	case "context":
		c.each(at+"/elements", n.Elements, 1, 10, func(at string, n *node) { c.text(at, n, 3000, "mrkdwn") })
	case "actions":
		c.each(at+"/elements", n.Elements, 1, 25, c.control)
	case "rich_text":
		c.each(at+"/elements", n.Elements, 1, defaultMessageCap, c.paragraph)
	case "input":
		c.text(at+"/label", n.Label, 2000)
		c.optionalText(at+"/hint", n.Hint, 2000)
		c.input(at+"/element", n.Element)
	}
}

func (c *checker) paragraph(at string, n *node) {
	if !c.is(at, n, "rich_text_section", "rich_text_quote", "rich_text_preformatted", "rich_text_list") {
		return
	}
	kinds := []string{"text", "link", "user", "usergroup", "broadcast", "date", "emoji"}
	switch n.Type {
	case "rich_text_preformatted":
		kinds = kinds[:2]
	case "rich_text_list":
		kinds = []string{"rich_text_section"}
		if style := string(n.Style); style != `"bullet"` && style != `"ordered"` {
			c.fail(at+"/style", "must be bullet or ordered")
		}
		if n.Indent < 0 || n.Indent > maxIndent || n.Offset < 0 {
			c.fail(at, "indent must be 0 to %d, and offset 0 or more", maxIndent)
		}
	}
	if n.Border != 0 && n.Border != 1 {
		c.fail(at+"/border", "must be 0 or 1")
	}
	c.each(at+"/elements", n.Elements, 1, defaultMessageCap, func(at string, n *node) {
		switch {
		case !c.is(at, n, kinds...):
		case n.Type == "rich_text_section":
			c.paragraph(at, n)
		case n.Type == "text" && n.words() == "":
			c.fail(at+"/text", "must be more than 0 characters")
		case n.Type == "link" && !strings.Contains(n.URL, ":"):
			c.fail(at+"/url", "invalid url")
		case n.Type == "user" && !isID(n.UserID, "UW"), n.Type == "usergroup" && !isID(n.UsergroupID, "S"):
			c.fail(at, "must name an ID")
		}
	})
}

// isID is the harshest reading: Slack does not say what becomes of a mention that names no ID.
func isID(id, initials string) bool {
	return strings.IndexAny(id, initials) == 0 && !strings.ContainsFunc(id, func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
}

func parseBlocks(raw string) ([]*node, []string) {
	var blocks []*node
	if err := json.Unmarshal([]byte(raw), &blocks); err != nil {
		return nil, []string{"[ERROR] " + err.Error()}
	}
	var c checker
	c.each("/blocks", blocks, 0, maxMessageBlocks, c.block)
	return blocks, c.problems
}

func parseView(raw, kind string) (*node, []string) {
	var v *node
	if err := json.Unmarshal([]byte(raw), &v); err != nil {
		return nil, []string{"[ERROR] " + err.Error()}
	}
	var c checker
	if !c.is("/view", v, kind) {
		return nil, c.problems
	}
	c.each("/view/blocks", v.Blocks, 1, maxViewBlocks, c.block)
	c.within("/view/private_metadata", len(v.PrivateMetadata), 0, 3000)
	c.within("/view/callback_id", len(v.CallbackID), 0, 255)
	if focused := slices.DeleteFunc(slices.Clone(v.Blocks), func(b *node) bool { return b == nil || b.Element == nil || !b.Element.FocusOnLoad }); len(focused) > 1 {
		c.fail("/view", "only one element may have focus_on_load")
	}
	if kind == "modal" {
		c.text("/view/title", v.Title, 24)
		c.optionalText("/view/submit", v.Submit, 24)
		c.optionalText("/view/close", v.Close, 24)
		if v.Submit == nil && slices.ContainsFunc(v.Blocks, func(b *node) bool { return b != nil && b.Type == "input" }) {
			c.fail("/view", "must define `submit` to use an input block in modals")
		}
	}
	return v, c.problems
}
