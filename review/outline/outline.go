// Package outline gives a plan that was written in Markdown alone the fields that programs read.
package outline

import (
	"regexp"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review"
)

var (
	headingLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(#{1,6})\s+(\S.*)$`) })
	itemMarker  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[-*+]|\d{1,3}[.)])\s+`) })
	ruleLine    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[-*_] *){3,}$`) })
)

// Of is the plan for programs that read its fields. One written in Markdown alone gets them from its
// headings and lists. People are shown the Markdown, never the outline.
func Of(p *review.Plan) *review.Plan {
	if p == nil || p.Markdown == "" || len(p.Steps)+len(p.Targets) > 0 || p.Validation+p.Rollout+p.Rollback != "" {
		return p
	}
	outline := &review.Plan{Markdown: p.Markdown}
	prose := map[string][]string{}
	part, partLevel := "steps", 0
	for i, b := range splitBlocks(p.Markdown) {
		switch {
		case i == 0 && (b.level == 1 || b.level > 1 && planPart(b.item) == ""): // The title.
		case b.level > 0 && planPart(b.item) != "":
			part, partLevel = planPart(b.item), b.level
		case b.level > 0 && (partLevel == 0 || b.level <= partLevel):
			part, partLevel = "", 0
		case part == "targets" && b.listed:
			outline.Targets = append(outline.Targets, b.item)
		case part == "steps" && (b.listed || b.level > 0), part == "" && b.numbered:
			outline.Steps = append(outline.Steps, b.item)
		default:
			prose[part] = append(prose[part], b.text)
		}
	}
	outline.Validation, outline.Rollout = strings.Join(prose["validation"], "\n"), strings.Join(prose["rollout"], "\n")
	outline.Rollback = strings.Join(prose["rollback"], "\n")
	return outline
}

// planBlock is a heading, a paragraph, or a list item with all that is nested in it.
type planBlock struct {
	// text is as written, and item the same without the marker of a heading or a list.
	text, item string
	// level is that of a heading, or 0.
	level            int
	listed, numbered bool
}

func splitBlocks(markdown string) []planBlock {
	var blocks [][]string
	openFence, open := "", false
	for line := range strings.Lines(markdown) {
		line = strings.TrimRight(line, " \t\r\n")
		fenced, fence := openFence != "", fenceOf(line)
		switch {
		case !fenced && (line == "" || ruleLine().MatchString(line)):
			open = false
			continue
		case len(blocks) == 0, !fenced && (headingLine().MatchString(line) || itemMarker().MatchString(line)),
			len(blocks[len(blocks)-1]) == 1 && headingLine().MatchString(blocks[len(blocks)-1][0]),
			!fenced && !open && fence == "" && line[0] != ' ' && line[0] != '\t':
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], line)
		if open = true; !fenced {
			openFence = fence
		} else if strings.HasPrefix(fence, openFence) {
			openFence = ""
		}
	}
	parsed := make([]planBlock, len(blocks))
	for i, lines := range blocks {
		text := strings.Join(lines, "\n")
		marker := itemMarker().FindString(text)
		parsed[i] = planBlock{text: text, item: text[len(marker):], listed: marker != "", numbered: strings.ContainsAny(marker, ".)")}
		if match := headingLine().FindStringSubmatch(text); match != nil {
			parsed[i].level, parsed[i].item = len(match[1]), match[2]
		}
	}
	return parsed
}

// fenceOf is the run of backticks or tildes with which a line opens or closes a block of code, if it does.
func fenceOf(line string) string {
	line = strings.TrimSpace(line)
	rest := strings.TrimLeft(line, "`~")
	if len(line)-len(rest) < 3 || strings.Contains(rest, "`") {
		return ""
	}
	return line[:len(line)-len(rest)]
}

// planPart names the field of a plan that a heading stands for, or "aside" if what follows is no work to be done.
// Only a whole heading counts, so that "Test the backup, then drop the table" is no validation.
func planPart(heading string) string {
	switch strings.ToLower(strings.Trim(heading, " :*#.0123456789")) {
	case "targets", "files", "critical files", "files to modify", "files to change", "affected files":
		return "targets"
	case "steps", "plan", "implementation", "implementation steps":
		return "steps"
	case "validation", "verification", "testing", "tests", "test plan":
		return "validation"
	case "rollout", "deployment":
		return "rollout"
	case "rollback":
		return "rollback"
	case "out of scope", "not in scope", "non-goals", "context", "background", "assumptions", "risks", "alternatives",
		"alternatives considered", "open questions", "notes", "future work", "follow-ups":
		return "aside"
	}
	return ""
}
