package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/visible"
)

// layout is labelled text for a terminal. Our labels alone stand at the left edge, so that no text can imitate one.
type layout struct{ strings.Builder }

const (
	labelWidth = 13
	webOnly    = "Approval must be given on the signed-in web page."
)

func (s *layout) add(label, safeText string) {
	if safeText == "" {
		return
	}
	indented := strings.ReplaceAll(strings.TrimSuffix(safeText, "\n"), "\n", "\n"+strings.Repeat(" ", labelWidth-2)+"| ")
	if !strings.HasPrefix(indented, "\n") {
		label = fmt.Sprintf("%-*s ", labelWidth-1, label)
	}
	s.WriteString(label + indented + "\n")
}

func (s *layout) line(label, text string) { s.add(label, visible.Line(text)) }

// describe draws a review's sheet for a terminal.
func describe(shown *client.Sheet) string {
	var s layout
	s.line("Review", fmt.Sprintf("%s (version %d)", shown.ID, shown.Version))
	s.line("Status", shown.State+": "+shown.Headline)
	s.entries(shown.Entries)
	s.WriteString("\n")
	for _, choice := range shown.Choices {
		s.line("Choice", choice.Label+" ("+cmp.Or(choice.Outcome, "neutral")+")")
		s.add("  then", visible.Text(choice.Note))
	}
	if shown.Grants != nil {
		s.line("To grant", grantFlags(shown.Grants))
	}
	for _, field := range shown.Editable {
		s.line("To change", "--edit "+usage(field))
	}
	for _, field := range shown.FormFields {
		text := "--value " + usage(field)
		if field.Value != nil {
			text += ", by default " + visible.CompactJSON(field.Value)
		}
		s.line("To fill in", text)
	}
	s.line("Page", shown.URL)
	return s.String()
}

func usage(field client.SheetField) string {
	words := map[form.Type]string{form.One: "one of the options", form.Several: "any of the options", form.Boolean: "yes or no"}
	return field.Name + "=<" + cmp.Or(field.Rules, words[form.Type(field.Type)], field.Type) + ">"
}

// entries leaves a blank line before each part.
func (s *layout) entries(entries []client.SheetEntry) {
	for i, e := range entries {
		if i == 0 || e.Part != entries[i-1].Part {
			s.WriteString("\n")
		}
		if e.Form != "field" {
			s.entry(e)
			continue
		}
		if i == 0 || entries[i-1].Form != e.Form || entries[i-1].Label != e.Label {
			s.WriteString(e.Label + "\n")
		}
		s.field(e.Name, e.Text)
	}
}

// field is indented under its group's label, since an agent chose its name.
func (s *layout) field(name, value string) {
	if value = visible.Code(value); strings.Contains(value, "\n") {
		value = strings.ReplaceAll("\n"+value, "\n", "\n    | ")
	} else {
		value = " " + value
	}
	s.WriteString("  " + visible.Line(visible.Code(name)) + ":" + value + "\n")
}

func (s *layout) entry(e client.SheetEntry) {
	label, text := e.Label, visible.Code(e.Text)
	if e.Name != "" {
		label = fmt.Sprintf(`"%s" %s`, visible.Line(e.Name), label)
	}
	switch e.Form {
	case "note":
		words := []string{label, visible.Line(e.Text), e.URL}
		if !e.At.IsZero() {
			words = append(words, "at "+localTime(e.At))
		}
		if e.Tone == "bad" || e.Tone == "warning" {
			s.WriteString("! ")
		}
		s.WriteString(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ") + "\n")
		return
	case "fact":
		text = visible.Line(text)
	case "prose", "markdown", "steps":
		text = visible.Text(e.Text)
	}
	if len(label) >= labelWidth && e.Form != "fact" {
		text = "\n" + text
	}
	s.add(label, text)
}

func (s *layout) approvers(count int, teams []string, selfApproval bool) {
	text := fmt.Sprintf("%d of %s", count, cmp.Or(phrase.Either(teams), "the registered people"))
	if !selfApproval {
		text += ", not counting whoever started the agent"
	}
	s.line("Approvers", text)
}
