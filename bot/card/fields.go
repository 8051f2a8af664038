package card

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/visible"
)

// What an input takes on every platform. Lengths are in UTF-16 units, since some platforms count so.
const (
	maxInputLabel = 45
	maxInputHint  = 100
	maxInputText  = 3000
)

// maxLineInput is the length beyond which a text is easier to read in a box than on one line.
const maxLineInput = 40

// The IDs of fields start with one of these.
const (
	typedPrefix  = "t"
	pickedPrefix = "p"
)

func inUTF16(text string) int { return len(utf16.Encode([]rune(text))) }

// An asked is one value of a form or an edit, with the input that asks for it.
type asked struct {
	Field
	value form.Field
	// legend has, whole, each of its texts that the input had to cut. It is empty if none was.
	legend string
}

// ask makes the input for a value, under a label that tells it from the others. The input holds nothing yet.
func ask(value form.Field, label string) asked {
	a := asked{value: value, Field: Field{Label: clip.To(label, maxInputLabel, inUTF16), Required: value.Required}}
	var legend []string
	hint := strings.Join(strings.Fields(visible.Text(value.Description)), " ")
	if rules := visible.Line(value.Rules()); rules != "" {
		hint = strings.TrimSuffix(rules+" · "+hint, " · ")
	}
	if a.Hint = clip.To(hint, maxInputHint, inUTF16); a.Hint != hint {
		legend = append(legend, hint)
	}
	a.ID, a.Input = typedPrefix, inputFor(value)
	for i, label := range distinct(a.optionLabels(), maxPlainBytes, clip.InBytes) {
		option := Option{Label: clip.To(label, maxPlainBytes, clip.InBytes), Value: strconv.Itoa(i)}
		if a.ID, a.Options = pickedPrefix, append(a.Options, option); option.Label != label {
			legend = append(legend, "– "+label)
		}
	}
	// The ID follows from the name, so that what was typed keeps its meaning when the other fields change.
	a.ID += Fingerprint(value.Name)[1:]
	if a.Input == LineInput || a.Input == TextInput {
		a.MaxLength = maxInputText
	}
	if a.Label != label || legend != nil {
		a.legend = strings.Join(append([]string{label}, legend...), "\n")
	}
	return a
}

func inputFor(value form.Field) Input {
	switch value.Type {
	case form.Number:
		return NumberInput
	case form.Integer:
		return IntegerInput
	case form.Date:
		return DateInput
	case form.Boolean, form.One:
		return OneInput
	case form.Several:
		return SeveralInput
	case form.Text:
		if value.Format != "" || value.Max != nil && *value.Max <= maxLineInput {
			return LineInput
		}
	}
	return TextInput
}

// options are what the value is picked from. There are none for one that is typed.
func (a asked) options() []form.Option {
	if a.value.Type != form.Boolean {
		return a.value.Options
	}
	return []form.Option{{Value: "true", Title: "Yes"}, {Value: "false", Title: "No"}}
}

func (a asked) optionLabels() (labels []string) {
	for _, option := range a.options() {
		labels = append(labels, visible.Line(option.Label()))
	}
	return labels
}

// distinct numbers all the labels if one is blank, will be cut, or could be taken for another or for one of ours.
func distinct(labels []string, limit int, size clip.Measure, ours ...string) []string {
	number := false
	for i := 0; i < len(labels) && !number; i++ {
		alike := func(other string) bool { return lookAlike(labels[i], other) }
		number = input.Blank(labels[i]) || size(labels[i]) > limit || slices.ContainsFunc(labels[:i], alike) || slices.ContainsFunc(ours, alike)
	}
	if !number {
		return labels
	}
	numbered := make([]string, len(labels))
	for i, label := range labels {
		numbered[i] = strings.TrimSpace(fmt.Sprintf("%d. %s", i+1, label))
	}
	return numbered
}

// plainNumber is what an input for numbers gives back as it was.
var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[0-9]{1,9}(\.[0-9]{0,5}[1-9])?$`) })

// prefill puts the value's default into the input, and reports whether an input can hold it unaltered.
func (a *asked) prefill() (fits bool) {
	if len(a.value.Default) == 0 {
		return true
	}
	typed := a.value.Typed(a.value.Default)
	if a.Options != nil {
		for i, option := range a.options() {
			if slices.Contains(typed, option.Value) {
				a.Initial = append(a.Initial, a.Options[i].Value)
			}
		}
		return true
	}
	text := strings.Join(typed, "")
	switch {
	case inUTF16(text) > maxInputText || visible.Code(text) != text:
		return false
	case text == "":
		return true
	case strings.ContainsAny(text, "\n\t"):
		a.Input, a.MaxLength = TextInput, maxInputText
	case (a.Input == NumberInput || a.Input == IntegerInput) && !plainNumber().MatchString(text):
		a.Input, a.MaxLength = LineInput, maxInputText
	}
	a.Initial = []string{text}
	return true
}

// holding is the input as it opens again after something was typed into it.
func (f Field) holding(typed []string) Field {
	f.Initial = slices.DeleteFunc(slices.Clone(typed), func(text string) bool { return text == "" })
	// An input for numbers or dates would refuse to open with what was refused.
	if len(f.Initial) > 0 && (f.Input == NumberInput && !plainNumber().MatchString(f.Initial[0]) ||
		f.Input == IntegerInput && !isInteger(f.Initial[0]) || f.Input == DateInput && !isDate(f.Initial[0])) {
		f.Input, f.MaxLength = LineInput, maxInputText
	}
	return f
}

func isInteger(text string) bool {
	return plainNumber().MatchString(text) && !strings.Contains(text, ".")
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}
