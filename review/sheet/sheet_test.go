package sheet_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/sheet"
)

// eachLeaf visits every plain value beneath v. It first gives empty pointers, lists and maps one element.
func eachLeaf(v reflect.Value, path string, visit func(path string, leaf reflect.Value)) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time](), v.Type() == reflect.TypeFor[json.RawMessage](), v.Kind() == reflect.Map:
		visit(path, v)
	case path != "" && v.Type() == reflect.TypeFor[*review.Review]():
		// A claimed delivery points back to its review.
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		eachLeaf(v.Elem(), path, visit)
	case v.Kind() == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		eachLeaf(v.Index(0), path, visit)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				eachLeaf(v.Field(i), strings.TrimPrefix(path+"."+field.Name, "."), visit)
			}
		}
	default:
		visit(path, v)
	}
}

func alter(_ string, leaf reflect.Value) {
	switch value := leaf.Addr().Interface().(type) {
	case *time.Time:
		*value = value.Add(time.Hour)
	case *json.RawMessage:
		*value = append(*value, '1')
	case *map[string]string:
		*value = map[string]string{"name": (*value)["name"] + "x"}
	case *form.Values:
		*value = form.Values{"x": append((*value)["x"], '1')}
	case *platform.IDs:
		*value = value.With("name", (*value)["name"]+"x")
	case *float64:
		*value++
	case *bool:
		*value = !*value
	default:
		if leaf.Kind() == reflect.String {
			leaf.SetString(leaf.String() + "x")
		} else {
			leaf.SetInt(leaf.Int() + 1)
		}
	}
}

// filled is an open review with a value in every field.
func filled(kind review.Kind, of action.Kind) *review.Review {
	r := &review.Review{}
	eachLeaf(reflect.ValueOf(r), "", alter)
	r.Kind, r.Status, r.Answer, r.Held.Action.Kind, r.Held.TestBy = kind, review.StatusOpen, nil, of, ""
	return r
}

func TestAVotesHashCoversEveryFactOnTheSheet(t *testing.T) {
	// These say how far a review has come, and each change to them is an event of its own. Link.Digest stands for the linked text.
	progress := []string{
		"ID", "Status", "Paused", "CreatedAt", "Votes", "Answer", "Deliveries", "Link.Body", "Link.Lost", "Held.StillNeeded", "Held.Waiters", "Held.MoreWaiters",
		"Held.KeyMakers", "Held.GrantNote", "Held.GrantEnded", "Held.RanUnapprovedAt", "Held.HostRefusedAt", "ReleasedOthers",
	}
	shownFields := map[string]bool{}
	for _, shape := range []struct {
		kind review.Kind
		of   action.Kind
	}{
		{review.KindAction, action.Shell}, {review.KindAction, action.HTTP}, {review.KindAction, action.Tool}, {review.KindAction, action.Edit},
		{review.KindQuestion, ""}, {review.KindPlan, ""}, {review.KindAdminChange, ""},
	} {
		trimmed := func(r *review.Review) *review.Review {
			if r.Answer = nil; shape.kind != review.KindAction {
				r.Held = nil
			}
			if shape.kind != review.KindAdminChange {
				r.Change = nil
			}
			return r
		}
		base := trimmed(filled(shape.kind, shape.of))
		eachLeaf(reflect.ValueOf(filled(shape.kind, shape.of)), "", func(field string, _ reflect.Value) {
			if slices.ContainsFunc(progress, func(name string) bool { return field == name || strings.HasPrefix(field, name+".") }) {
				return
			}
			changed := filled(shape.kind, shape.of)
			eachLeaf(reflect.ValueOf(changed), "", func(path string, leaf reflect.Value) {
				if path == field {
					alter(path, leaf)
				}
			})
			before, after := sheet.Of(base, nil), sheet.Of(trimmed(changed), nil)
			if text(before) == text(after) {
				return
			}
			if shownFields[field] = true; base.Shown() == changed.Shown() {
				t.Errorf("%s %s: %s changes the sheet, and not the hash", shape.kind, shape.of, field)
			}
		})
	}
	for _, field := range []string{"Session.Device", "Held.Boundary", "Link.Version", "Choices.Preview", "Held.Action.Disk.Links.File", "Change.Diff",
		"Form.Fields.Title", "Attachments.Name", "Held.Title.Text", "Held.Edit.Changes.From"} {
		if !shownFields[field] {
			t.Errorf("%s never changed the sheet", field)
		}
	}
}

func text(s sheet.Sheet) string {
	var all strings.Builder
	fmt.Fprintln(&all, s.Headline, s.Choices)
	for _, e := range s.Entries {
		fmt.Fprintln(&all, e.Name, e.Label, e.Text, e.At.Unix())
	}
	return all.String()
}

func held(a action.Action) *review.Review {
	return &review.Review{Kind: review.KindAction, Status: review.StatusOpen, Held: &review.Held{Action: a}}
}

func TestJSONShowsItsCharactersAndKeepsItsNumbers(t *testing.T) {
	const sent = `{"z":"a \u003e 5 \u0026\u0026 b \u003c\u003e 2 \u00e9\/","a":12345678901234567891.50,"escape":"\\u003e"}`
	const want = "{\n  \"z\": \"a > 5 && b <> 2 é/\",\n  \"a\": 12345678901234567891.50,\n  \"escape\": \"\\\\u003e\"\n}"
	if got := text(sheet.Of(held(tool(sent)), nil)); !strings.Contains(got, want) {
		t.Errorf("the input shows\n%s", got)
	}
	if got := text(sheet.Of(held(tool(`["\u003e","`+strings.Repeat("x", 100_000)+`"]`)), nil)); !strings.Contains(got, `[">","xx`) {
		t.Errorf("a large input shows %.100s", got)
	}
}

func TestAVoidVoteIsMarkedAndNamedAsNoApprover(t *testing.T) {
	r := held(action.Action{Kind: action.Shell, Command: "pay"})
	r.Votes = []review.Vote{
		{By: identity.PersonRef{Name: "Ben"}, Outcome: review.Approved, Void: "They are not on the team finance."},
		{By: identity.PersonRef{Name: "Cy"}, Outcome: review.Approved},
	}
	r.Status, r.Answer = review.StatusAnswered, &review.Answer{By: "Cy", Outcome: review.Approved}
	got := text(sheet.Of(r, nil))
	if !strings.Contains(got, "Ben gave an approval that is now void. They are not on the team finance.") ||
		strings.Contains(got, "Ben approved") || sheet.Deciders(r) != "Cy" {
		t.Errorf("decided by %q, and the sheet is\n%s", sheet.Deciders(r), got)
	}
}
