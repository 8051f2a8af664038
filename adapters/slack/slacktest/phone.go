package slacktest

import (
	"cmp"
	_ "embed" // For the page's template.
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed phone.html
var phoneTemplate string

// Phone is one screen of a phone, 390 pixels wide: a channel, a thread or a modal.
type Phone struct {
	Heading  string
	Messages []Message
	Modal    *View
}

// Rendering is a web page that draws the JSON which the app sent much as Slack's phone client does. It is
// for judging a layout, and is no evidence of what Slack does. Times are shown in UTC, as seen at now.
func (s *Server) Rendering(now time.Time, phones ...Phone) (string, error) {
	all := s.Messages()
	defer s.read()()
	r := renderer{users: s.users, now: now.UTC()}
	page, err := template.New("page").Funcs(template.FuncMap{
		"blocks": func(raw string) (blocks []*node, err error) {
			err = json.Unmarshal([]byte(raw), &blocks)
			return blocks, err
		},
		"words":  (*node).words,
		"styles": styles,
		"text":   r.text,
		"name":   r.name,
		"date":   r.date,
		"clock":  func() string { return r.now.Format("3:04 PM") },
		"emoji":  emoji,
		"image":  imageURL,
		"start":  func(n *node) int { return n.Offset + 1 },
		"head":   preview,
		"has":    slices.Contains[[]string],
		"field": func(v *View, n *node) Input {
			return v.Inputs[slices.IndexFunc(v.Inputs, func(i Input) bool { return i.Label == n.Label.words() })]
		},
		"replies": func(m Message) int {
			return len(slices.DeleteFunc(slices.Clone(all), func(other Message) bool { return other.Thread != m.TS }))
		},
	}).Parse(phoneTemplate)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = page.Execute(&out, phones)
	return out.String(), err
}

type renderer struct {
	users map[string]User
	now   time.Time
}

func (r renderer) name(id string) string { return cmp.Or(r.users[id].Name, id) }

func (r renderer) date(unix int64) string {
	at := time.Unix(unix, 0).UTC()
	days := int(at.Truncate(24*time.Hour).Sub(r.now.Truncate(24*time.Hour)).Hours() / 24)
	return cmp.Or(map[int]string{-1: "yesterday", 0: "today", 1: "tomorrow"}[days], at.Format("Jan 2, 2006")) + at.Format(" at 3:04 PM")
}

// A run is text with the CSS classes of its styles.
type run struct{ Class, Text string }

// text reads a text object.
func (r renderer) text(n *node) []run {
	if n.Type != "mrkdwn" {
		return []run{{Text: n.words()}}
	}
	return r.runs(n.words(), "")
}

func (r renderer) runs(source, class string) (runs []run) {
	add := func(style, text string) { runs = append(runs, run{class + " " + style, unescape(text)}) }
	done := 0
	for _, match := range markup().FindAllStringIndex(source, -1) {
		add("", source[done:match[0]])
		mark, inner := source[match[0]], source[match[0]+1:match[1]-1]
		target, label, _ := strings.Cut(inner, "|")
		switch done = match[1]; {
		case mark == '`':
			add("code", inner)
		case mark != '<':
			runs = append(runs, r.runs(inner, class+" "+map[byte]string{'*': "bold", '_': "italic", '~': "strike"}[mark])...)
		case strings.HasPrefix(target, "!date^"):
			unix, _ := strconv.ParseInt(strings.Split(target, "^")[1], 10, 64)
			add("", r.date(unix))
		default:
			add("link", cmp.Or(label, target))
		}
	}
	add("", source[done:])
	return runs
}

// styles gives the CSS classes for a style, which is a word or an object of flags.
func styles(n *node) string {
	var flags struct{ Bold, Italic, Strike, Code bool }
	if json.Unmarshal(n.Style, &flags) != nil {
		return strings.Trim(string(n.Style), `"`)
	}
	var classes []string
	for class, on := range map[string]bool{"bold": flags.Bold, "italic": flags.Italic, "strike": flags.Strike, "code": flags.Code} {
		if on {
			classes = append(classes, class)
		}
	}
	slices.Sort(classes)
	return strings.Join(classes, " ")
}

func emoji(name string) string {
	return cmp.Or(map[string]string{"hourglass_flowing_sand": "⏳", "white_check_mark": "✅", "no_entry": "⛔", "warning": "⚠️"}[name], ":"+name+":")
}

// imageURL is empty for a file that is no picture.
func imageURL(data []byte) template.URL {
	kind := http.DetectContentType(data)
	if !strings.HasPrefix(kind, "image/") {
		return ""
	}
	return template.URL(fmt.Sprintf("data:%s;base64,%s", kind, base64.StdEncoding.EncodeToString(data))) //nolint:gosec // Both parts are encoded here.
}

// preview is the first lines of a text file.
func preview(data []byte) string {
	lines := strings.Split(string(data), "\n")
	return strings.Join(lines[:min(len(lines), 5)], "\n")
}
