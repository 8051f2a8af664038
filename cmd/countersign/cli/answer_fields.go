package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/visible"
)

// typedValues reads NAME=VALUE pairs as their fields' types. A name may hold "=", so the longest one that fits decides.
// An optional field that is given empty has a nil value.
func typedValues(flag string, pairs []string, fields []form.Field) (client.Values, error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	typed := map[string][]string{}
	for _, pair := range pairs {
		name, value, ok := cutPair(pair, names)
		if !ok || !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s %q is not NAME=VALUE with one of the fields: %s", flag, pair, strings.Join(names, ", "))
		}
		typed[name] = append(typed[name], value)
	}
	values := client.Values{}
	var problems form.Problems
	for _, field := range fields {
		texts := typed[field.Name]
		if len(texts) == 0 {
			continue
		}
		if len(texts) > 1 && field.Type != form.Several {
			return nil, fmt.Errorf("%s is given twice for %q: keep one", flag, field.Name)
		}
		switch value, err := field.Read(texts); {
		case err != nil:
			problems.Add(field.Name, err.Error())
		case value == nil && field.Required:
			problems.Add(field.Name, "This can't be empty.")
		default:
			values[field.Name] = value
		}
	}
	return values, problems.Refusal()
}

// formValues types the --value flags by the review's form. A field that is not given keeps its default, as in chat.
func (c *answerCmd) formValues(ctx context.Context, api *client.Client) (*client.Values, error) {
	r, err := api.Get(ctx, c.ID, 0)
	if err != nil {
		return nil, err
	}
	switch {
	case len(c.Value) == 0 && (r.Form == nil || !r.Open()):
		return nil, nil
	case len(c.Value) == 0:
		return nil, fmt.Errorf("%s has a form: fill it in with --value NAME=VALUE. `countersign get %[1]s` lists its fields", c.ID)
	case r.Form == nil:
		return nil, fmt.Errorf("%s has no form, so leave out --value. To change a field of an action, use --edit", c.ID)
	}
	asked, err := form.Parse(r.Form)
	if err != nil {
		return nil, err
	}
	values, err := typedValues("--value", c.Value, asked.Fields)
	if err != nil {
		return nil, err
	}
	for _, field := range asked.Fields {
		if _, given := values[field.Name]; !given {
			values[field.Name] = field.Default
		}
	}
	maps.DeleteFunc(values, func(_ string, value json.RawMessage) bool { return value == nil })
	return &values, nil
}

// confirmEdit shows the action and what the --edit flags change in it, and puts them in the answer.
func (c *answerCmd) confirmEdit(ctx context.Context, api *client.Client, answer *client.Answer) error {
	if c.Choice != review.ChoiceApprove {
		return errors.New("--edit goes with approve alone: countersign answer ID approve --edit NAME=VALUE")
	}
	shown, err := api.Sheet(ctx, c.ID)
	if err != nil {
		return err
	}
	if len(shown.Editable) == 0 {
		return fmt.Errorf("nothing of %s can be edited. Its agent has to offer fields, and it has to be open. To ask for a change, answer with feedback and --comment", c.ID)
	}
	fields := make([]form.Field, len(shown.Editable))
	for i, field := range shown.Editable {
		fields[i] = form.Field{Name: field.Name, Type: form.Type(field.Type), Default: field.Value, Required: true}
	}
	edits, err := typedValues("--edit", c.Edit, fields)
	if err != nil {
		return err
	}
	answer.Edits, answer.Version = &edits, c.versionRead(shown)
	preview, err := api.PreviewEdit(ctx, c.ID, client.EditProposal{Edits: edits, Version: answer.Version})
	if err != nil {
		return err
	}
	if preview.Version == shown.Version {
		c.Edit = nil // The result is then worded as a plain approval.
		fmt.Fprintln(os.Stderr, describe(shown)+"\nIt has these values already.\n")
		return c.confirm(ctx, "Approve it as it stands?")
	}
	var difference layout
	difference.edit(preview.Hold)
	if len(preview.Votes) > 0 {
		difference.WriteString("Earlier approvals will no longer count.\n")
	}
	fmt.Fprintln(os.Stderr, describe(shown)+difference.String())
	return c.confirm(ctx, "Approve it with these changes?")
}

// edit draws how an edited action differs from the one that its agent sent, and whom it then needs.
func (s *layout) edit(hold *client.Hold) {
	if hold == nil || hold.Edit == nil || len(hold.Edit.Changes) == 0 {
		s.WriteString("\nYour edit leaves the action as its agent sent it.\n")
		return
	}
	s.WriteString("\nWith your edit, it differs from what its agent sent:\n")
	for _, change := range hold.Edit.Changes {
		s.line("Field", change.Field)
		s.add("  was", visible.Code(visible.CompactJSON(change.From)))
		s.add("  becomes", visible.Code(visible.CompactJSON(change.To)))
	}
	s.line("Held because", hold.Reason)
	s.line("Warning", hold.Boundary)
	for _, needed := range hold.Approvers {
		s.approvers(needed.Count, needed.Teams(), needed.SelfApproval)
	}
	if hold.WebOnly {
		s.WriteString(webOnly + "\n")
	}
}
