package slack

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/clip"
)

const dateFormat = "{date_short_pretty} at {time}"

// plainText is never read as markup.
func plainText(text string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.PlainTextType, Text: text, Emoji: new(false)}
}

// storedSize measures text against a limit. Slack does not say what it counts, so this is the most
// that it has been seen to: the bytes of the text once its entities are escaped.
func storedSize(text string) int { return len(slackutilsx.EscapeMessage(text)) }

// fit is for labels alone, and only where the whole text is shown beside them.
func fit(label string, limit int) string { return clip.To(label, limit, storedSize) }

func unmarked(text string) slack.RichTextSectionElement {
	return slack.NewRichTextSectionTextElement(text, nil)
}

// richText shows every span literally: in rich text, only an element's type makes a mention or a link.
func richText(line card.Line) []slack.RichTextSectionElement {
	var elements []slack.RichTextSectionElement
	for _, span := range line {
		style := &slack.RichTextSectionTextStyle{Bold: span.Bold, Italic: span.Italic, Strike: span.Struck, Code: span.Kind == card.Literal}
		if *style == (slack.RichTextSectionTextStyle{}) {
			style = nil
		}
		switch span.Kind {
		case card.Link:
			elements = append(elements, slack.NewRichTextSectionLinkElement(span.URL, span.Text, style))
		case card.Address:
			elements = append(elements, slack.NewRichTextSectionLinkElement(span.URL, span.URL, style))
		case card.Time:
			elements = append(elements, slack.NewRichTextSectionDateElement(span.At.Unix(), dateFormat, nil, &span.Text))
		default:
			elements = append(elements, slack.NewRichTextSectionTextElement(span.Text, style))
		}
	}
	return elements
}

// active matches whatever mrkdwn might read as markup or as an emoji's name.
var active = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[*~`]|^\\s*>|(^|[^[:alnum:]])_|_($|[^[:alnum:]])|:[[:word:]+'-]+:")
})

// mrkdwn writes a line for the places that take no rich text. Slack has no escape for its markup,
// so this reports false for a line that holds any, or an agent's address. Italics are dropped.
func mrkdwn(line card.Line) (string, bool) {
	// A message's size is reckoned before escaping, and has this much to spare for a line.
	const maxGrowth = 16
	var words strings.Builder
	var runs []run
	for i, span := range line {
		if span.Struck || span.Kind == card.Address {
			return "", false
		}
		text := slackutilsx.EscapeMessage(span.Text)
		switch span.Kind {
		case card.Link:
			text = "<" + slackutilsx.EscapeMessage(span.URL) + "|" + text + ">"
		case card.Time:
			text = fmt.Sprintf("<!date^%d^%s|%s>", span.At.Unix(), dateFormat, text)
			span.Text = " "
		case card.Literal:
			if !standsApart(line, i) {
				return "", false
			}
			text = "`" + text + "`"
		}
		words.WriteString(span.Text)
		if last := len(runs) - 1; last >= 0 && runs[last].bold == span.Bold {
			runs[last].text += text
		} else {
			runs = append(runs, run{text, span.Bold})
		}
	}
	return joinRuns(runs), !active().MatchString(words.String()) && storedSize(words.String())-words.Len() <= maxGrowth
}

// standsApart reports whether Slack would take backticks around a span as marks.
func standsApart(line card.Line, i int) bool {
	return line[i].Text == strings.TrimSpace(line[i].Text) &&
		(i == 0 || strings.HasSuffix(line[i-1].Text, " ")) &&
		(i == len(line)-1 || strings.IndexAny(line[i+1].Text, " .,") == 0)
}

type run struct {
	text string
	bold bool
}

// joinRuns marks a run bold only between spaces, since elsewhere Slack may show the asterisks.
func joinRuns(runs []run) string {
	var out strings.Builder
	for i, r := range runs {
		core := strings.TrimSpace(r.text)
		opens := i == 0 || strings.HasSuffix(runs[i-1].text, " ") || strings.HasPrefix(r.text, " ")
		closes := i == len(runs)-1 || strings.HasPrefix(runs[i+1].text, " ") || strings.HasSuffix(r.text, " ")
		if r.bold && core != "" && opens && closes {
			r.text = strings.Replace(r.text, core, "*"+core+"*", 1)
		}
		out.WriteString(r.text)
	}
	return out.String()
}

// mrkdwnText is verbatim, so that a bare @here or address stays text.
func mrkdwnText(source string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.MarkdownType, Text: source, Verbatim: true}
}
