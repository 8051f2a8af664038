package discordtest

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// maxSpans is about where Discord's clients silently stop showing a text. Escapes are counted too, in case they do.
const maxSpans = 100

// A mark is the kind of a formatted span.
type mark string

const (
	markPlain     mark = ""
	markBold      mark = "bold"
	markItalic    mark = "italic"
	markUnderline mark = "underline"
	markStruck    mark = "struck"
	markSpoiler   mark = "spoiler"
	markHeading   mark = "heading"
	markSmall     mark = "small"
	markMention   mark = "mention"
	markTime      mark = "time"
	markQuote     mark = "quote"
	markEntry     mark = "entry"
	markCode      mark = "code"
	markFence     mark = "fence"
	markLink      mark = "link"
	markAddress   mark = "address"
)

// node is a span of a text as a client parses it. Discord publishes no grammar; this follows what is known of it.
type node struct {
	mark     mark
	text     string
	children []node
	// detail is a link's target, a fence's language or a list entry's indentation.
	detail string
}

type grammar struct{ fence, code, quote, line, link, url, token *regexp.Regexp }

var markdown = sync.OnceValue(func() grammar {
	return grammar{
		fence: regexp.MustCompile("(?s)^```(?:([A-Za-z0-9_+.#-]+)\n)?\n*(.+?)\n*```"),
		code:  regexp.MustCompile("(?s)^(?:``(.+?)``|`([^`]+)`)"),
		quote: regexp.MustCompile(`^ *(?:>>> ((?s).*)|> ([^\n]*(?:\n> [^\n]*)*))`),
		line:  regexp.MustCompile(`^( *)(#{1,3}|-#|[-*]) +([^\n]*)`),
		link:  regexp.MustCompile(`^\[([^\]]+)\]\(<?(https?://[^\s)>]+)>?\)`),
		url:   regexp.MustCompile(`^(?:<(https?://[^\s>]+)>|https?://[^\s<]+)`),
		token: regexp.MustCompile(`^<(@&|@!?|#|t:|/[^:>]+:|a?:\w+:)(\d+)(?::[a-zA-Z])?>`),
	}
})

// parser reads one Text Display.
type parser struct {
	server *Server
	spans  int
}

func (s *Server) parse(markup string) []node { return (&parser{server: s}).parse(markup, true) }

func (p *parser) parse(markup string, lineStart bool) []node {
	var nodes []node
	for markup != "" && p.spans <= maxSpans {
		n, used := p.span(markup, lineStart)
		if used == 0 {
			_, used = utf8.DecodeRuneInString(markup)
			n = node{text: markup[:used]}
		} else {
			p.spans++
		}
		nodes = append(nodes, n)
		lineStart, markup = markup[used-1] == '\n', markup[used:]
	}
	return nodes
}

// span reads the formatted span at the start of the markup and says how many bytes it took, or zero if there is none.
func (p *parser) span(markup string, lineStart bool) (n node, used int) {
	if lineStart {
		if n, used = p.block(markup); used > 0 {
			return n, used
		}
	}
	g := markdown()
	switch markup[0] {
	case '\\':
		if next, size := utf8.DecodeRuneInString(markup[1:]); size > 0 && !unicode.IsSpace(next) && (next > unicode.MaxASCII || !unicode.IsLetter(next) && !unicode.IsDigit(next)) {
			return node{text: string(next)}, 1 + size
		}
	case '`':
		if m := g.fence.FindStringSubmatch(markup); m != nil {
			return node{mark: markFence, text: m[2], detail: m[1]}, len(m[0])
		}
		if m := g.code.FindStringSubmatch(markup); m != nil {
			return node{mark: markCode, text: m[1] + m[2]}, len(m[0])
		}
	case '[', '<', 'h':
		return p.reference(markup)
	case '*', '_', '~', '|':
		return p.emphasis(markup)
	}
	return node{}, 0
}

func (p *parser) block(markup string) (n node, used int) {
	if m := markdown().quote.FindStringSubmatch(markup); m != nil {
		return node{mark: markQuote, children: p.parse(m[1]+strings.ReplaceAll(m[2], "\n> ", "\n"), true)}, len(m[0])
	}
	m := markdown().line.FindStringSubmatch(markup)
	if m == nil {
		return node{}, 0
	}
	kind := cmp.Or(map[string]mark{"-": markEntry, "*": markEntry, "-#": markSmall}[m[2]], markHeading)
	return node{mark: kind, detail: m[1], children: p.parse(m[3], false)}, len(m[0])
}

func (p *parser) reference(markup string) (n node, used int) {
	g := markdown()
	if m := g.link.FindStringSubmatch(markup); m != nil {
		return node{mark: markLink, detail: m[2], children: p.parse(m[1], false)}, len(m[0])
	}
	// An address is shown as it was sent, backslashes included.
	if m := g.url.FindStringSubmatch(markup); m != nil {
		return node{mark: markAddress, text: cmp.Or(m[1], m[0])}, len(m[0])
	}
	if m := g.token.FindStringSubmatch(markup); m != nil {
		return p.server.token(m[1], m[2]), len(m[0])
	}
	return node{}, 0
}

// emphasis takes the longest span that starts here, as clients do.
func (p *parser) emphasis(markup string) (n node, used int) {
	content := ""
	for _, kind := range []struct {
		delimiter string
		mark      mark
	}{{"*", markItalic}, {"**", markBold}, {"__", markUnderline}, {"_", markItalic}, {"~~", markStruck}, {"||", markSpoiler}} {
		if rest, ok := strings.CutPrefix(markup, kind.delimiter); ok {
			if end := closing(rest, kind.delimiter); end > 0 && end+2*len(kind.delimiter) > used {
				n.mark, content, used = kind.mark, rest[:end], end+2*len(kind.delimiter)
			}
		}
	}
	n.children = p.parse(content, false)
	return n, used
}

// closing finds the delimiter that ends a span, or gives 0. Stars don't close before another star, a single one needs
// something other than a space on its inner side, and a backslash does not save a tilde or a bar.
func closing(rest, delimiter string) int {
	for at := 0; at < len(rest); at++ {
		closes := at > 0 && strings.HasPrefix(rest[at:], delimiter) && (delimiter[0] != '*' || !strings.HasPrefix(rest[at+len(delimiter):], "*"))
		switch {
		case closes && delimiter == "*" && strings.TrimSpace(rest[:at]) != rest[:at]:
			return 0
		case closes:
			return at
		case rest[at] == '\\' && strings.ContainsAny(delimiter, "*_"), delimiter == "*" && strings.HasPrefix(rest[at:], "**"):
			at++
		case delimiter == "*" && rest[at] == '*':
			return 0
		}
	}
	return 0
}

func (s *Server) token(kind, id string) node {
	switch {
	case kind == "t:":
		seconds, _ := strconv.ParseInt(id, 10, 64) // The pattern admits digits alone.
		return node{mark: markTime, text: time.Unix(seconds, 0).UTC().Format("2 January 2006 15:04")}
	case kind == "@&":
		return node{mark: markMention, text: "@" + s.roles[id].name}
	case kind[0] == '@' && s.users[id] != nil:
		return node{mark: markMention, text: "@" + s.users[id].profile.Name}
	}
	return node{mark: markMention, text: kind + id}
}

// rendering is a text as a person reads it.
type rendering struct {
	text, unquoted string
	links, styled  []string
}

func (s *Server) render(markup string) rendering {
	var r rendering
	var text, unquoted strings.Builder
	for _, n := range s.parse(markup) {
		shown := r.read(n)
		if text.WriteString(shown); n.mark != markQuote && n.mark != markFence {
			unquoted.WriteString(shown)
		}
	}
	r.text, r.unquoted = text.String(), unquoted.String()
	return r
}

func (r *rendering) read(n node) string {
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(n.text, "\u200b", ""))
	for _, child := range n.children {
		text.WriteString(r.read(child))
	}
	switch n.mark {
	case markPlain, markQuote, markCode, markFence, markAddress:
	case markEntry:
		return n.detail + "• " + text.String()
	case markLink:
		r.links = append(r.links, n.detail)
	default:
		r.styled = append(r.styled, text.String())
	}
	return text.String()
}
