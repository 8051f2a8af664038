package web

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// An input is named after its field. Beside it, another holds a hash of what it held at first.
	inputPrefix   = "field-"
	initialPrefix = "initial-"
	// mostRadios is the number of options above which one is picked from a menu.
	mostRadios = 6
)

// inputView is a field of a form or an edit, with what its input holds.
type inputView struct {
	form.Field
	// Key is the field's name as it survives the trip through a browser.
	Key     string
	Initial string
	Typed   []string
	Problem string
	// Draft names what is kept of it in the browser's tab, if anything is.
	Draft string
	// Exact is for an action's own values: in a fixed font, and with no help with spelling.
	Exact bool
}

// inputs gives each field what was typed into it. One that nobody touched has its default as that is now, which another's edit may have changed.
func (v *visit) inputs(f *form.Form) []inputView {
	var views []inputView
	for _, field := range f.Fields {
		in := inputView{Field: field, Key: url.QueryEscape(field.Name), Typed: field.Typed(field.Default)}
		in.Initial = fingerprint(in.Typed)
		if posted, was := v.r.PostForm[inputPrefix+in.Key], v.posted(initialPrefix+in.Key); was != "" && was != fingerprint(posted) {
			in.Typed = posted
		}
		views = append(views, in)
	}
	return views
}

// markProblems puts each problem at its input. If all have one, the refusal above the form only points to them.
func (v *visit) markProblems(inputs []inputView) {
	if v.refused == nil || len(v.refused.Fields) == 0 {
		return
	}
	marked := 0
	for i, in := range inputs {
		if inputs[i].Problem = v.refused.Fields[in.Name]; inputs[i].Problem != "" {
			marked++
		}
	}
	if marked == len(v.refused.Fields) {
		v.refused = refuse.With(v.refused.Code, "Nothing was sent. Check the %s.", strings.TrimPrefix(plural.Count(marked, "marked field"), "1 "))
	}
}

// fingerprint overlooks what a browser does to a text by itself.
func fingerprint(typed []string) string {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD").Replace(strings.Join(typed, "\n"))
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// readInputs gives the values that fit, and the problems with the rest. An input that was left empty has neither.
func readInputs(inputs []inputView) (form.Values, form.Problems) {
	values := form.Values{}
	var problems form.Problems
	for _, in := range inputs {
		switch value, err := in.Read(in.Typed); {
		case err != nil:
			problems.Add(in.Name, err.Error())
		case value != nil:
			values[in.Name] = value
		case in.Required:
			problems.Add(in.Name, "This is required.")
		}
	}
	return values, problems
}

// typedInputs is what was changed in a form's inputs, for handing back when the form itself is gone.
func (v *visit) typedInputs() (all []typedText) {
	for name, typed := range v.r.PostForm {
		if key, ok := strings.CutPrefix(name, inputPrefix); ok && fingerprint(typed) != v.posted(initialPrefix+key) {
			label, _ := url.QueryUnescape(key)
			all = append(all, typedText{visible.Line(label), strings.ReplaceAll(strings.Join(typed, ", "), "\r\n", "\n")})
		}
	}
	slices.SortFunc(all, func(a, b typedText) int { return strings.Compare(a.Label, b.Label) })
	return all
}

// Control is the element that takes the field's value: radio, checkbox, select, textarea, or an input's type.
func (in inputView) Control() string {
	switch {
	case in.Type == form.Several:
		return "checkbox"
	case in.Type == form.One && len(in.Options) > mostRadios:
		return "select"
	case in.Type == form.One, in.Type == form.Boolean:
		return "radio"
	case in.Type == form.Date:
		return "date"
	case in.Format == form.Email:
		return "email"
	case in.Format == form.URI:
		return "url"
	case in.Type == form.JSON, in.Type == form.Text && in.Format == "":
		return "textarea"
	}
	// A browser's number input would guess what 1,000 means, and its time input knows no zone.
	return "text"
}

// Keyboard is the input mode. A phone's number pads have no minus sign.
func (in inputView) Keyboard() string {
	unsigned := in.Min != nil && *in.Min >= 0
	switch {
	case in.Type == form.Integer && unsigned:
		return "numeric"
	case in.Type == form.Number && unsigned:
		return "decimal"
	}
	return "text"
}

// Picks are the options to choose from.
func (in inputView) Picks() []form.Option {
	switch {
	case in.Type == form.Boolean && in.Exact:
		return []form.Option{{Value: "true"}, {Value: "false"}}
	case in.Type == form.Boolean:
		return []form.Option{{Value: "true", Title: "Yes"}, {Value: "false", Title: "No"}}
	}
	return in.Options
}

func (in inputView) Picked(value string) bool { return slices.Contains(in.Typed, value) }

func (in inputView) Text() string { return strings.Join(in.Typed, "\n") }

// Rows is the height of a text area where the browser can't fit that to its text.
func (in inputView) Rows() int { return min(strings.Count(in.Text(), "\n")+1, 15) }

// Hides reports whether the text has characters that an input does not show.
func (in inputView) Hides() bool {
	text := strings.ReplaceAll(in.Text(), "\r\n", "\n")
	return visible.Text(text) != text
}
