package review

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// EveryField offers all of an action's fields for editing.
	EveryField = "*"
	// MaxEditable bounds the fields that one action offers.
	MaxEditable = 100

	maskMark = "__MASKED_"
)

func checkEditable(names []string, kind action.Kind) error {
	if len(names) > MaxEditable {
		return refuse.Invalid("editable has %d names, and the limit is %d. Offer fewer, or send [\"*\"] for all.", len(names), MaxEditable)
	}
	for i, name := range names {
		switch err := input.Required(input.Text(fmt.Sprintf("editable[%d]", i), name, input.MaxID)); {
		case err != nil:
			return err
		case name == EveryField || kind == action.Tool || kind == action.Shell && name == action.CommandField:
		default:
			return refuse.Invalid("editable names %q, which an action of kind %s does not have. People can edit the command of a shell action, and the top-level fields of a tool's input.", clip.Line(name, 60), kind)
		}
	}
	return nil
}

func (req ActionRequest) offers(field string) bool {
	return slices.Contains(req.Editable, EveryField) || slices.Contains(req.Editable, field)
}

// editable lists the offered fields that the action has, and that people can see whole. A null has no type to keep to.
func (s *submission) editable() (names []string) {
	if len(s.Editable) == 0 {
		return nil
	}
	shown := byField(s.masked())
	for _, v := range s.Action.Values() {
		if len(names) < MaxEditable && s.offers(v.Field) && action.TypeOf(v.JSON) != "null" && unmasked(v.JSON, shown[v.Field]) {
			names = append(names, v.Field)
		}
	}
	return names
}

// unmasked reports whether a value is shown as it is, and holds nothing that passes for a mask.
func unmasked(value, shown json.RawMessage) bool {
	return action.SameJSON(value, shown) && !bytes.Contains(value, []byte(maskMark))
}

func byField(a action.Action) form.Values {
	values := form.Values{}
	for _, v := range a.Values() {
		values[v.Field] = v.JSON
	}
	return values
}

// EditForm has a field for each value that people may change, with the value as it stands for its default. It is nil if there is none.
func (r *Review) EditForm() *form.Form {
	if r.Held == nil || len(r.Held.Editable) == 0 {
		return nil
	}
	types := map[string]form.Type{"string": form.Text, "number": form.Number, "boolean": form.Boolean, "list": form.JSON, "object": form.JSON}
	values, f := byField(r.Held.Action), &form.Form{}
	for _, name := range r.Held.Editable {
		field := form.Field{Name: name, Type: types[action.TypeOf(values[name])], Default: values[name]}
		// Only the text of a tool's input can be emptied.
		field.Required = field.Type != form.Text || r.Held.Action.Kind == action.Shell
		f.Fields = append(f.Fields, field)
	}
	return f
}

// edited is the action with a person's new values, and those that differ. Its refusal names each field that can't take its value.
func (h *Held) edited(edits form.Values) (action.Action, []action.Change, error) {
	if len(h.Editable) == 0 {
		return h.Action, nil, refuse.Invalid("This action can't be edited: its agent offered no field, or only ones that hold a secret. Send it back with feedback instead.")
	}
	now, problems := byField(h.Action), map[string]string{}
	for name, value := range edits {
		if problem := h.editProblem(name, now[name], value); problem != "" {
			problems[clip.Line(name, input.MaxID)] = problem
		}
	}
	if len(problems) > 0 {
		return h.Action, nil, errBadEdit(problems)
	}
	changes := changesTo(h.Action, edits)
	edited, err := h.Action.With(changes)
	if problem, ok := errors.AsType[*action.InvalidError](err); ok {
		return h.Action, nil, errBadEdit(map[string]string{problem.Field: "It " + problem.Problem + "."})
	} else if err != nil {
		return h.Action, nil, err
	}
	// What is approved has to be stored and shown as it will run, which a secret can't be.
	masked := byField(mask.Action(edited))
	for _, change := range changes {
		if !unmasked(change.To, masked[change.Field]) {
			problems[change.Field] = "It seems to hold a secret, which can't be stored. Leave that out."
		}
	}
	if len(problems) > 0 {
		return h.Action, nil, errBadEdit(problems)
	}
	return edited, changes, nil
}

func (h *Held) editProblem(name string, now, value json.RawMessage) string {
	switch offered := slices.Contains(h.Editable, name); {
	case !offered && bytes.Contains(now, []byte(maskMark)):
		return "It holds a masked secret, so it can't be edited."
	case !offered:
		return "It can't be edited. The agent offers " + quoted(h.Editable) + "."
	case action.TypeOf(value) != action.TypeOf(now):
		return fmt.Sprintf("It has to stay a JSON %s, and can't become a %s.", action.TypeOf(now), action.TypeOf(value))
	}
	return ""
}

func errBadEdit(problems map[string]string) error {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		all = append(all, fmt.Sprintf("%q: %s", clip.Line(name, 60), problems[name]))
	}
	refusal := refuse.Invalid("Nothing was changed. %s", clip.Line(strings.Join(all, " "), 1000))
	refusal.Fields = problems
	return refusal
}

// changesTo lists the values that differ from an action's own, in the action's order.
func changesTo(a action.Action, values form.Values) (changes []action.Change) {
	for _, v := range a.Values() {
		if to, given := values[v.Field]; given && !action.SameJSON(v.JSON, to) {
			changes = append(changes, action.Change{Field: v.Field, From: v.JSON, To: to})
		}
	}
	return changes
}
