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

// rendering is a text as a client draws it. Discord publishes no grammar; this follows what is known of it.
type rendering struct {
	text   string
	links  []string
	styled []string
	spans  int
}

type grammar struct{ fence, code, line, link, url, token *regexp.Regexp }

var markdown = sync.OnceValue(func() grammar {
	return grammar{
		fence: regexp.MustCompile("(?s)^```(?:[A-Za-z0-9_+.#-]+\n)?\n*(.+?)\n*```"),
		code:  regexp.MustCompile("(?s)^(?:``(.+?)``|`([^`]+)`)"),
		line:  regexp.MustCompile(`^ *(#{1,3}|-#|>>>|>|[-*]) +([^\n]*)`),
		link:  regexp.MustCompile(`^\[([^\]]+)\]\(<?(https?://[^\s)>]+)>?\)`),
		url:   regexp.MustCompile(`^(?:<(https?://[^\s>]+)>|https?://[^\s<]+)`),
		token: regexp.MustCompile(`^<(@&|@!?|#|t:|/[^:>]+:|a?:\w+:)(\d+)(?::[a-zA-Z])?>`),
	}
})

func (s *Server) render(markup string) rendering {
	var r rendering
	r.text = strings.ReplaceAll(s.draw(&r, markup, true), "\u200b", "")
	return r
}

func (s *Server) draw(r *rendering, markup string, lineStart bool) string {
	var text strings.Builder
	for markup != "" && r.spans <= maxSpans {
		shown, used := s.span(r, markup, lineStart)
		if used == 0 {
			_, used = utf8.DecodeRuneInString(markup)
			shown = markup[:used]
		} else {
			r.spans++
		}
		text.WriteString(shown)
		lineStart, markup = markup[used-1] == '\n', markup[used:]
	}
	return text.String()
}

// span draws the formatted span at the start of the markup and says how many bytes it took, or zero if there is none.
func (s *Server) span(r *rendering, markup string, lineStart bool) (shown string, used int) {
	g := markdown()
	if lineStart {
		if m := g.line.FindStringSubmatch(markup); m != nil {
			return s.drawLine(r, m[1], m[2]), len(m[0])
		}
	}
	switch markup[0] {
	case '\\':
		if next, size := utf8.DecodeRuneInString(markup[1:]); size > 0 && !unicode.IsSpace(next) && (next > unicode.MaxASCII || !unicode.IsLetter(next) && !unicode.IsDigit(next)) {
			return string(next), 1 + size
		}
	case '`':
		if m := g.fence.FindStringSubmatch(markup); m != nil {
			return m[1], len(m[0])
		}
		if m := g.code.FindStringSubmatch(markup); m != nil {
			return m[1] + m[2], len(m[0])
		}
	case '[':
		if m := g.link.FindStringSubmatch(markup); m != nil {
			r.links = append(r.links, m[2])
			return s.draw(r, m[1], false), len(m[0])
		}
	case '<', 'h':
		// An address is shown as it was sent, backslashes included.
		if m := g.url.FindStringSubmatch(markup); m != nil {
			return cmp.Or(m[1], m[0]), len(m[0])
		}
		if m := g.token.FindStringSubmatch(markup); m != nil {
			r.styled = append(r.styled, s.name(m[1], m[2]))
			return s.name(m[1], m[2]), len(m[0])
		}
	case '*', '_', '~', '|':
		return s.drawEmphasis(r, markup)
	}
	return "", 0
}

func (s *Server) drawLine(r *rendering, marker, rest string) string {
	shown := s.draw(r, rest, marker[0] == '>')
	if marker == "-" || marker == "*" {
		return "• " + shown
	}
	if marker[0] != '>' {
		r.styled = append(r.styled, shown)
	}
	return shown
}

func (s *Server) drawEmphasis(r *rendering, markup string) (shown string, used int) {
	for _, mark := range []string{"**", "__", "~~", "||", "*", "_"} {
		if !strings.HasPrefix(markup, mark) {
			continue
		}
		for end := len(mark); end < len(markup); end++ {
			if markup[end] == '\\' {
				end++
			} else if end > len(mark) && strings.HasPrefix(markup[end:], mark) {
				shown = s.draw(r, markup[len(mark):end], false)
				r.styled = append(r.styled, shown)
				return shown, end + len(mark)
			}
		}
	}
	return "", 0
}

func (s *Server) name(kind, id string) string {
	switch {
	case kind == "t:":
		seconds, _ := strconv.ParseInt(id, 10, 64) // The pattern admits digits alone.
		return time.Unix(seconds, 0).UTC().Format("2 January 2006 15:04")
	case kind == "@&":
		return "@" + s.roles[id].name
	case kind[0] == '@' && s.users[id] != nil:
		return "@" + s.users[id].profile.Name
	}
	return kind + id
}
