package web

import (
	"io"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// markdownElements are all that an agent's document may draw, besides links.
var markdownElements = []string{
	"p", "br", "hr", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "pre", "code",
	"em", "strong", "del", "table", "thead", "tbody", "tr", "th", "td",
}

// keepAllowed is the second guard, behind a parser that takes no HTML. It copies nothing through: it escapes
// all text, and writes anew each tag that is allowed. The tests hold it to bluemonday's results. That library
// stays out of the binary, since it compiles its patterns at each start, and the hook starts for every tool call.
func keepAllowed(rendered io.Reader) string {
	var out strings.Builder
	var linksKept []bool // For each link that is open, so that its end goes the way of its start.
	for tokens := html.NewTokenizer(rendered); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		keep := token.Type == html.TextToken
		switch starts, ends := token.Type == html.StartTagToken, token.Type == html.EndTagToken; {
		case starts && token.Data == "a":
			token.Attr = linkAttributes(token.Attr)
			keep = token.Attr != nil
			linksKept = append(linksKept, keep)
		case ends && token.Data == "a" && len(linksKept) > 0:
			last := len(linksKept) - 1
			keep, linksKept = linksKept[last], linksKept[:last]
		case starts || ends:
			token.Attr = slices.DeleteFunc(token.Attr, func(a html.Attribute) bool { return token.Data != "ol" || !isListStart(a) })
			keep = slices.Contains(markdownElements, token.Data)
		}
		if keep {
			out.WriteString(token.String())
		}
	}
	return out.String()
}

func isListStart(a html.Attribute) bool {
	return a.Key == "start" && a.Val != "" && strings.Trim(a.Val, "0123456789") == ""
}

func leadsToWeb(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// linkAttributes is nil unless the link leads to the web.
func linkAttributes(given []html.Attribute) []html.Attribute {
	for _, a := range given {
		if a.Key != "href" || !leadsToWeb(a.Val) {
			continue
		}
		address := strings.TrimSpace(a.Val)
		if parsed, err := url.Parse(address); err == nil && !strings.ContainsAny(address, " \t\n") {
			return []html.Attribute{{Key: "href", Val: parsed.String()}, {Key: "rel", Val: "nofollow noreferrer"}}
		}
	}
	return nil
}
