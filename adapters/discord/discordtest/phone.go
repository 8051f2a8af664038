package discordtest

import (
	_ "embed" // For the page's template.
	"encoding/base64"
	"html/template"
	"net/http"
	"slices"
	"strings"
)

//go:embed phone.html
var phoneTemplate string

// Phone is one screen of a phone, 390 pixels wide: a channel, a thread or a modal.
type Phone struct {
	Heading  string
	Messages []Message
	Modal    *Modal
}

// drawn is a node as the template takes it.
type drawn struct {
	Mark, Text string
	Indent     int
	Children   []drawn
}

// shown is a component with the message whose files it names.
type shown struct {
	component
	In Message
}

// Rendering is a web page that draws the JSON which the application sent much as Discord's phone client does.
// It is for judging a layout, and is no evidence of what Discord does.
func (s *Server) Rendering(phones ...Phone) (string, error) {
	defer s.read()()
	page, err := template.New("page").Funcs(template.FuncMap{
		"components": func(m Message) []shown { return shownIn(m, m.sent.components) },
		"children":   func(c shown) []shown { return shownIn(c.In, c.Components) },
		"fields":     func(m *Modal) []component { return m.opener.modal.Components },
		"field":      fieldOf,
		"markdown":   func(markup string) []drawn { return draw(s.parse(markup)) },
		"file":       func(m Message, address string) *File { return m.sent.file(address) },
		"image":      imageURL,
		"thread": func(m Message) *threadSummary {
			if thread := s.channels[m.ID]; thread != nil {
				return &threadSummary{thread.name, len(thread.messages)}
			}
			return nil
		},
	}).Parse(phoneTemplate)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = page.Execute(&out, phones)
	return out.String(), err
}

type threadSummary struct {
	Name     string
	Messages int
}

func shownIn(m Message, components []component) []shown {
	var all []shown
	for _, c := range components {
		all = append(all, shown{c, m})
	}
	return all
}

// draw leaves out the line break that ends a block, as clients do.
func draw(nodes []node) []drawn {
	var all []drawn
	for i, n := range nodes {
		if i > 0 && n.text == "\n" && slices.Contains([]mark{markQuote, markFence, markEntry, markSmall, markHeading}, nodes[i-1].mark) {
			continue
		}
		d := drawn{Mark: string(n.mark), Text: n.text, Children: draw(n.children)}
		switch {
		case n.mark == markEntry:
			d.Indent = len(n.detail) / 2
		case n.mark == markFence && n.detail == "diff":
			d.Text, d.Children = "", diffLines(n.text)
		case n.mark == markAddress && strings.HasPrefix(n.text, "https://discord.com/channels/"):
			d.Mark, d.Text = string(markMention), "# thread ›"
		}
		all = append(all, d)
	}
	return all
}

func diffLines(diff string) []drawn {
	var lines []drawn
	for line := range strings.Lines(diff) {
		lines = append(lines, drawn{Mark: map[byte]string{'+': "added", '-': "removed"}[line[0]], Text: line})
	}
	return lines
}

func imageURL(f *File) template.URL {
	data := []byte(f.Content)
	return template.URL("data:" + http.DetectContentType(data) + ";base64," + base64.StdEncoding.EncodeToString(data)) //nolint:gosec // Both parts are encoded here.
}
