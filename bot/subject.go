package bot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

// maxIndented bounds the JSON that is laid out for reading, since indentation can multiply its size.
const maxIndented = 64 << 10

// subjectOf is what people decide on. Whoever approves must have been shown all of it.
func subjectOf(r *review.Review) sheet {
	var s sheet
	switch {
	case r.Held != nil:
		s.action(r.Held.Action)
	case r.Change != nil:
		s.change(r.Change)
	default:
		s.text(Quote, whole, r.Question)
		s.text(Quote, whole, r.Context, bold(words("Context")))
		s.plan(r.Plan)
	}
	return s
}

func (s *sheet) action(a action.Action) {
	switch a.Kind {
	case action.Shell:
		s.text(Code, large, a.Command)
	case action.HTTP:
		s.request(a)
	case action.Tool:
		s.fact("Tool", a.Tool)
		s.fact("From the server", a.Server)
		s.text(Code, large, indented(a.Input), words("Input"))
	case action.Edit:
		s.fact("File", a.Path)
		if diff := a.Diff(); diff != "" {
			s.text(Diff, large, diff)
		} else {
			s.add(paragraph(words("No change shows. If there is one, it lies within a masked secret.")))
		}
	}
	s.fact("In the folder", a.Cwd)
	s.fact("Target version", a.TargetVersion)
	s.fact("Says that it needs", strings.Join(a.Needs, ", "))
}

func (s *sheet) request(a action.Action) {
	// The host stands apart, since a URL's user part can pose as one.
	if parsed, err := url.Parse(a.URL); err == nil {
		s.fact("Host", parsed.Host)
	}
	s.text(Code, medium, a.Method+" "+a.URL)
	var headers []string
	for _, header := range slices.Sorted(maps.Keys(a.Headers)) {
		headers = append(headers, oneLine(header+": "+a.Headers[header]))
	}
	s.text(Code, room{1000, 20}, strings.Join(headers, "\n"), words("Headers"))
	if a.BodyEncoding != "" {
		s.text(Code, medium, a.Body, words("Body, as "), name(a.BodyEncoding))
	} else {
		s.text(Code, large, a.Body, words("Body"))
	}
}

// indented changes only the space between tokens, so that numbers and escapes stay as they were sent.
func indented(input json.RawMessage) string {
	var out bytes.Buffer
	if len(input) > maxIndented || json.Indent(&out, input, "", "  ") != nil {
		return string(input)
	}
	return out.String()
}

func (s *sheet) plan(p *review.Plan) {
	if p == nil {
		return
	}
	var targets, steps []string
	for _, target := range p.Targets {
		targets = append(targets, oneLine(target))
	}
	for i, step := range p.Steps {
		steps = append(steps, fmt.Sprintf("%d. %s", i+1, strings.ReplaceAll(step, "\n", "\n    ")))
	}
	s.text(Code, medium, strings.Join(targets, "\n"), bold(words("Targets")))
	s.text(Quote, room{MaxBlockText, 40}, strings.Join(steps, "\n"), bold(words("Steps")))
	s.text(Quote, medium, p.Validation, bold(words("Validation")))
	s.text(Quote, medium, p.Rollout, bold(words("Rollout")))
	s.text(Quote, medium, p.Rollback, bold(words("Rollback")))
}

func (s *sheet) change(c *review.Change) {
	s.text(Quote, medium, c.Summary)
	s.text(Diff, large, c.Diff)
	s.text(Quote, medium, c.Impact, bold(words("What the new rules would have done")))
	s.text(Quote, medium, strings.Join(c.Warnings, "\n"), bold(words("Warnings")))
}
