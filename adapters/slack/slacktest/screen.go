package slacktest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Screen is a message or a view as a person sees it.
type Screen struct {
	// Text is all that is shown but the buttons, with markup applied and a line for each block.
	Text    string
	Buttons []Button
	// Pings are the user and group IDs that it notifies, and "here", "channel" or "everyone".
	Pings []string
	Links []Link
	// Bold lists the runs of text that are shown in bold, and Code those shown in a code block.
	Bold, Code     []string
	Italic, Struck []string
	// Quoted lists the lines that stand behind a quote bar. An entry of a list starts with its indent and its bullet or number.
	Quoted []string
	// Blocks is the JSON that the app sent, and BlockCount how many blocks that holds.
	Blocks     string
	BlockCount int
}

// Link is text that leads somewhere.
type Link struct{ Text, URL string }

// Button is a button as it was when the screen was read. It can be clicked after the screen has changed.
type Button struct {
	Label string
	// Beside is the text of the section that the button belongs to, if any.
	Beside string
	// Spoken is what a screen reader says.
	Spoken     string
	Style, URL string

	// InMenu marks an entry of an overflow or select menu, which is pressed like a button.
	InMenu bool
	// ActionID and Value are not shown.
	ActionID, Value string

	blockID, kind string
	message       *message
	view          *view
}

// Has reports whether the text contains every one of texts.
func (sc Screen) Has(texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(sc.Text, text) })
}

// Labels lists the labels of the buttons that act, leaving out links.
func (sc Screen) Labels() []string {
	var labels []string
	for _, b := range sc.Buttons {
		if b.URL == "" {
			labels = append(labels, b.Label)
		}
	}
	return labels
}

// Button finds the button with that label or, failing that, the only one beside text that contains it.
func (sc Screen) Button(label string) (Button, error) {
	var beside []Button
	for _, b := range sc.Buttons {
		if b.Label == label {
			return b, nil
		}
		if strings.Contains(b.Beside, label) {
			beside = append(beside, b)
		}
	}
	if len(beside) != 1 {
		return Button{}, fmt.Errorf("no single button for %q among %q in:\n%.1500s", label, sc.Labels(), sc.Text)
	}
	return beside[0], nil
}

// painter turns blocks into a Screen.
type painter struct {
	Screen
	users map[string]User
	lines []string
}

func (s *Server) paint(blocks []*node, raw string) *painter {
	p := &painter{users: s.users, Screen: Screen{Blocks: raw, BlockCount: len(blocks)}}
	for i, block := range blocks {
		p.block(block, cmp.Or(block.BlockID, fmt.Sprint("auto", i)))
	}
	p.Text = strings.Join(p.lines, "\n")
	return p
}

func (p *painter) block(n *node, id string) {
	switch n.Type {
	case "section", "header":
		text := p.text(n.Text)
		if n.Text != nil {
			p.lines = append(p.lines, text)
		}
		for _, field := range n.Fields {
			p.lines = append(p.lines, p.text(field))
		}
		if n.Accessory != nil {
			p.button(n.Accessory, id, text)
		}
	case "context":
		var parts []string
		for _, element := range n.Elements {
			parts = append(parts, p.text(element))
		}
		p.lines = append(p.lines, strings.Join(parts, " "))
	case "actions":
		for _, element := range n.Elements {
			p.button(element, id, "")
		}
	case "rich_text":
		p.paragraphs(n.Elements)
	case "input":
		p.lines = append(p.lines, n.Label.words())
		for _, option := range n.Element.Options {
			p.lines = append(p.lines, option.words())
		}
		if n.Hint != nil {
			p.lines = append(p.lines, n.Hint.words())
		}
	}
}

func (p *painter) button(n *node, blockID, beside string) {
	for _, option := range n.Options {
		p.Buttons = append(p.Buttons, Button{
			Label: option.words(), Spoken: option.words(), InMenu: true, blockID: blockID, kind: n.Type, ActionID: n.ActionID, Value: option.Value,
		})
	}
	if n.Type == "button" {
		p.Buttons = append(p.Buttons, Button{
			Label: n.words(), Beside: beside, Spoken: cmp.Or(n.AccessibilityLabel, n.words()),
			Style: strings.Trim(string(n.Style), `"`), URL: n.URL,
			blockID: blockID, kind: n.Type, ActionID: n.ActionID, Value: n.Value,
		})
	}
}

func (p *painter) paragraphs(nodes []*node) {
	for _, n := range nodes {
		start := len(p.lines)
		if n.Type == "rich_text_list" {
			p.list(n)
		} else {
			p.lines = append(p.lines, p.runs(n))
		}
		if n.Type == "rich_text_preformatted" {
			p.Code = append(p.Code, p.lines[start])
		}
		if n.Type == "rich_text_quote" || n.Border > 0 {
			p.Quoted = append(p.Quoted, p.lines[start:]...)
		}
	}
}

func (p *painter) list(n *node) {
	for i, entry := range n.Elements {
		mark := "•"
		if string(n.Style) == `"ordered"` {
			mark = fmt.Sprintf("%d.", n.Offset+i+1)
		}
		p.lines = append(p.lines, strings.Repeat("  ", n.Indent)+mark+" "+p.runs(entry))
	}
}

func (p *painter) runs(n *node) string {
	var line strings.Builder
	for _, element := range n.Elements {
		line.WriteString(p.run(element))
	}
	return line.String()
}

func (p *painter) run(n *node) string {
	switch n.Type {
	case "user":
		return p.ping(n.UserID)
	case "usergroup":
		return p.ping(n.UsergroupID)
	case "broadcast":
		return p.ping(n.Range)
	case "emoji":
		return ":" + n.Name + ":"
	case "date":
		return n.Fallback
	case "link":
		return p.link(n.URL, n.words())
	}
	for style, runs := range map[string]*[]string{"bold": &p.Bold, "italic": &p.Italic, "strike": &p.Struck} {
		if strings.Contains(string(n.Style), `"`+style+`":true`) {
			*runs = append(*runs, n.words())
		}
	}
	return n.words()
}

func (p *painter) ping(id string) string {
	if !slices.Contains(p.Pings, id) {
		p.Pings = append(p.Pings, id)
	}
	return "@" + cmp.Or(p.users[id].Name, id)
}

func (p *painter) link(url, text string) string {
	text = cmp.Or(text, url)
	p.Links = append(p.Links, Link{Text: text, URL: url})
	return text
}

func (p *painter) text(n *node) string {
	if n != nil && n.Type == "mrkdwn" {
		return p.mrkdwn(n.words(), n.Verbatim)
	}
	return n.words()
}

var (
	markup = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("<[^<>]+>|\\B\\*[^*\n]+\\*\\B|\\b_[^_\n]+_\\b|\\B~[^~\n]+~\\B|(?s:```.+?```)|`[^`\n]+`")
	})
	bareBroadcast = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B@(here|channel|everyone)\b`) })
)

// mrkdwn applies Slack's markup, so that text which was not made safe comes out changed.
func (p *painter) mrkdwn(source string, verbatim bool) string {
	if !verbatim {
		for _, match := range bareBroadcast().FindAllStringSubmatch(source, -1) {
			p.ping(match[1])
		}
	}
	source = strings.TrimPrefix(source, "&gt; ") // It starts a quote, escaped or not.
	return unescape(p.applyMarkup(source))
}

func unescape(text string) string {
	return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(text)
}

func (p *painter) applyMarkup(source string) string {
	return markup().ReplaceAllStringFunc(source, func(match string) string {
		inner := match[1 : len(match)-1]
		switch match[0] {
		case '<':
			return p.angled(inner)
		case '`':
			return strings.Trim(match, "`")
		case '*':
			p.Bold = append(p.Bold, inner)
		}
		return p.applyMarkup(inner)
	})
}

func (p *painter) angled(inner string) string {
	target, label, _ := strings.Cut(inner, "|")
	switch {
	case strings.HasPrefix(target, "!date^"):
		return label
	case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "!"):
		return p.ping(strings.TrimPrefix(target[1:], "subteam^"))
	}
	return p.link(strings.ReplaceAll(target, "&amp;", "&"), label)
}
